package authn

import (
	"slices"
	"strings"
	"testing"
)

// The key differs in each process, so the input is an edit of a good token: some text in place of a part of it.
func FuzzNoEditMakesATokenSomeoneElses(f *testing.F) {
	f.Add(uint16(0), uint16(0), "")
	f.Add(uint16(0), uint16(60000), "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhZG1pbiJ9.")
	f.Add(uint16(0), uint16(60000), `{"payload":"e30","signatures":[]}`)
	f.Add(uint16(200), uint16(1), "A")
	f.Add(uint16(60000), uint16(0), strings.Repeat(".", 100))
	f.Fuzz(func(t *testing.T, at, cut uint16, text string) {
		_, tokens := newWorld(t)
		good, err := issue(tokens, spec{})
		if err != nil {
			t.Fatal(err)
		}
		from := min(int(at), len(good))
		edited := string(slices.Replace([]byte(good), from, min(from+int(cut), len(good)), []byte(text)...))
		response, ok, err := tokens.AuthenticateToken(t.Context(), edited)
		if ok && response.User.GetName() != "system:serviceaccount:shop:robot" || !ok && (err == nil || edited == good) {
			t.Errorf("%q gave %v, %v", edited, response, err)
		}
	})
}
