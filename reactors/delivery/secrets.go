package delivery

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
)

// secrets are one subscription's. They follow from the cluster's key and its uid, so none is stored, every server
// knows them, and a later subscription of the same name has others.
type secrets struct {
	clusterKey []byte
	uid        types.UID
}

func (s secrets) derive(purpose string) []byte {
	mac := hmac.New(sha256.New, s.clusterKey)
	mac.Write([]byte("wake subscription v1/" + string(s.uid) + "/" + purpose))
	return mac.Sum(nil)
}

func (s secrets) signingSecret() string {
	return "whsec_" + base64.StdEncoding.EncodeToString(s.derive("signing"))
}

func (s secrets) natsToken() string { return hex.EncodeToString(s.derive("nats")) }

func (s secrets) urlCipher() (cipher.AEAD, error) {
	block, err := aes.NewCipher(s.derive("url"))
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (s secrets) sealURL(url string) ([]byte, error) {
	sealer, err := s.urlCipher()
	if err != nil {
		return nil, err
	}
	return sealer.Seal(nil, nil, []byte(url), nil), nil
}

func (s secrets) openURL(sealed []byte) (string, error) {
	opener, err := s.urlCipher()
	if err != nil {
		return "", err
	}
	url, err := opener.Open(nil, nil, sealed, nil)
	if err != nil {
		return "", fmt.Errorf("the webhook's URL cannot be read; has the cluster's sealing key changed? %w", err)
	}
	return string(url), nil
}
