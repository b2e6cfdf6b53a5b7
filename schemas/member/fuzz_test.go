package member

import (
	"strings"
	"testing"
)

func FuzzAJoinTokenHasOneSpellingAndStaysOutOfErrors(f *testing.F) {
	good := Token{CA: FingerprintOf(nil), Secret: strings.Repeat("S3", 13)}.Text()
	for _, text := range []string{good, good + "\n", good[:len(good)-1], strings.ToLower(good), good + "." + good, ""} {
		f.Add(text)
	}
	_, refusal := ParseToken("")
	f.Fuzz(func(t *testing.T, text string) {
		switch token, err := ParseToken(text); {
		case err != nil && (text == good || err.Error() != refusal.Error()):
			t.Errorf("%q: %v", text, err)
		case err == nil && (token.Text() != text || len(token.CA) != 64 || len(token.Secret) < 26):
			t.Errorf("%q reads as %+v", text, token)
		}
	})
}
