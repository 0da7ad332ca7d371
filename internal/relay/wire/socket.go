package wire

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/coder/websocket"
)

// Limits of the embedded relay, within which the client stays everywhere. The
// first two are also Buzz's.
const (
	MaxFrame   = 512 << 10 // bytes that a client may send at once
	MaxPage    = 1000      // stored events for one filter
	MaxFilters = 16        // in one subscription
)

const writeTimeout = 15 * time.Second

// ErrTooLarge is Read's answer to a frame over its limit.
var ErrTooLarge = errors.New("the frame is too large")

// Read returns the next frame. A frame over limit is discarded as it arrives, and
// the socket stays usable. Ending ctx closes the socket.
func Read(ctx context.Context, ws *websocket.Conn, limit int) ([]byte, error) {
	ws.SetReadLimit(-1) // the library's own limit closes the socket
	_, r, err := ws.Reader(ctx)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil || len(data) <= limit {
		return data, err
	}
	if _, err := io.Copy(io.Discard, r); err != nil {
		return nil, err
	}
	return nil, ErrTooLarge
}

// Write sends a frame. It takes no context because an interrupted write closes
// the socket, and one caller must not close the socket for all the others.
func Write(ws *websocket.Conn, frame []byte) error {
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	return ws.Write(ctx, websocket.MessageText, frame)
}

// KeepAlive pings until ctx ends or a pong takes longer than the interval.
// Pongs arrive only while another goroutine is in Read.
func KeepAlive(ctx context.Context, ws *websocket.Conn, interval time.Duration) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(interval):
		}
		ping, cancel := context.WithTimeout(ctx, interval)
		err := ws.Ping(ping)
		cancel()
		if err != nil {
			return err
		}
	}
}
