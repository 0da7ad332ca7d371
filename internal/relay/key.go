package relay

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"
	"unique"

	"github.com/btcsuite/btcd/btcec/v2"
	"github.com/btcsuite/btcd/btcec/v2/schnorr"
	"github.com/nbd-wtf/go-nostr"
	"github.com/nbd-wtf/go-nostr/nip19"
)

// Key is a valid secret key. It prints as its npub; only Nsec and Hex reveal
// the secret. Keys compare with ==, and the zero Key signs nothing.
type Key struct {
	// A handle prints as an address even where fmt cannot call String, as in
	// another type's unexported field.
	secret unique.Handle[string]
	public string
}

// Identity is who speaks on a socket.
type Identity struct {
	Name string
	Key  Key
	// AuthTag is a whole owner-signed NIP-OA tag, "auth" first, to send at sign-in.
	AuthTag []string
}

// NewKey returns a random key.
func NewKey() Key {
	for {
		secret := make([]byte, btcec.PrivKeyBytesLen)
		rand.Read(secret)
		if key, err := keyFrom(secret); err == nil {
			return key
		}
	}
}

// ParseKey reads an nsec or 64 hex digits. Its errors never quote the input.
func ParseKey(s string) (Key, error) {
	s = strings.ToLower(strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(s), "\ufeff")))
	switch {
	case strings.HasPrefix(s, "npub1"):
		return Key{}, errors.New("this is a public key (npub); the secret key starts with nsec1")
	case strings.HasPrefix(s, "nsec1"):
		prefix, value, err := nip19.Decode(s)
		if err != nil || prefix != "nsec" {
			return Key{}, errors.New("the nsec is mistyped or cut short")
		}
		s, _ = value.(string)
	}
	secret, err := hex.DecodeString(s)
	if err != nil || len(secret) != btcec.PrivKeyBytesLen {
		return Key{}, errors.New("a secret key is an nsec or 64 hex digits")
	}
	return keyFrom(secret)
}

func keyFrom(secret []byte) (Key, error) {
	var private btcec.PrivateKey
	if overflow := private.Key.SetByteSlice(secret); overflow || private.Key.IsZero() {
		return Key{}, errors.New("the secret key is outside the range of secp256k1")
	}
	// PubKey would wait for the table that Prepare builds.
	var generator, public btcec.JacobianPoint
	generator.X.SetByteSlice(btcec.Params().Gx.Bytes())
	generator.Y.SetByteSlice(btcec.Params().Gy.Bytes())
	generator.Z.SetInt(1)
	btcec.ScalarMultNonConst(&private.Key, &generator, &public)
	public.ToAffine()
	return Key{secret: unique.Make(string(secret)), public: hex.EncodeToString(public.X.Bytes()[:])}, nil
}

// Prepare builds the curve's table, which would otherwise hold up the first signature by 10 ms.
func Prepare() {
	btcec.ScalarBaseMultNonConst(new(btcec.ModNScalar).SetInt(1), new(btcec.JacobianPoint))
}

// Public returns the public key in hex, as events carry it.
func (k Key) Public() string { return k.public }

// Npub returns the public key as people exchange it.
func (k Key) Npub() string {
	npub, _ := nip19.EncodePublicKey(k.public) // fails only on bad hex
	return npub
}

// Nsec returns the secret key as Nostr clients import it.
func (k Key) Nsec() string {
	nsec, _ := nip19.EncodePrivateKey(k.Hex()) // fails only on bad hex
	return nsec
}

// Hex returns the secret key in hex.
func (k Key) Hex() string {
	if k == (Key{}) {
		return ""
	}
	return hex.EncodeToString([]byte(k.secret.Value()))
}

// String returns the npub.
func (k Key) String() string { return k.Npub() }

// Sign sets the event's public key, id and signature. It refuses invalid UTF-8,
// which JSON would rewrite on the way and so break the signature.
func (k Key) Sign(ev *nostr.Event) error {
	if k == (Key{}) {
		return errors.New("no key to sign with")
	}
	invalid := func(s string) bool { return !utf8.ValidString(s) }
	invalidTag := func(t nostr.Tag) bool { return slices.ContainsFunc(t, invalid) }
	if invalid(ev.Content) || slices.ContainsFunc(ev.Tags, invalidTag) {
		return errors.New("cannot sign text that is not valid UTF-8")
	}
	if ev.Tags == nil {
		ev.Tags = nostr.Tags{}
	}
	ev.PubKey = k.public
	id := sha256.Sum256(ev.Serialize())

	// Event.Sign would derive the public key again, and without FastSign every
	// signature is verified here as well as by the relay.
	var private btcec.PrivateKey
	private.Key.SetByteSlice([]byte(k.secret.Value()))
	sig, err := schnorr.Sign(&private, id[:], schnorr.FastSign())
	if err != nil {
		return err
	}
	ev.ID, ev.Sig = hex.EncodeToString(id[:]), hex.EncodeToString(sig.Serialize())
	return nil
}
