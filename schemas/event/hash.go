package event

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// Hash is a SHA-256 digest, in hexadecimal in JSON.
type Hash [sha256.Size]byte

// HashMessage gives a stored message's link in the chain: the SHA-256 of its NATS subject followed by its bytes.
// A subject holds no brace and a body starts with one, so the boundary is unambiguous.
func HashMessage(natsSubject string, body []byte) Hash {
	digest := sha256.New()
	digest.Write([]byte(natsSubject))
	digest.Write(body)
	return Hash(digest.Sum(nil))
}

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// MarshalText implements encoding.TextMarshaler.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return fmt.Errorf("a hash has %d hexadecimal digits, not %d", hex.EncodedLen(len(h)), len(text))
	}
	_, err := hex.Decode(h[:], text)
	return err
}
