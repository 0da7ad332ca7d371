package store

import "testing"

func TestAPassEndsWithItsTime(t *testing.T) {
	st, err := Open(t.Context(), t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	err = st.Update(t.Context(), func(tx *Tx) error {
		pass := Pass{Digest: "d", Kind: LinkPass, Host: "hub.example", Expires: tx.Now.AddDate(0, 0, 1)}
		tx.AddPass(pass)
		for _, want := range []bool{true, false} {
			good, _ := tx.HasPass(LinkPass, "d")
			host, _ := tx.HasPassFor(pass.Host)
			if cookie, _ := tx.HasPass(CookiePass, "d"); good != want || host != want || cookie {
				t.Errorf("at %s it is good: %t, for its host: %t, as a cookie: %t", tx.Now, good, host, cookie)
			}
			tx.Now = pass.Expires
		}
		if tx.TakePass(LinkPass, "d") {
			t.Error("an expired link was taken")
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
