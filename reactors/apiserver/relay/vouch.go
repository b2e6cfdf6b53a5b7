package relay

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"
)

// What a server says of the client whose request it relays. A bearer token travels as it came.
const (
	addressHeader      = "Wake-Client-Address"
	certificatesHeader = "Wake-Client-Certificates"
)

// vouch tells the leader where a request came from, and which certificates its client had the key of.
func vouch(header http.Header, r *http.Request) {
	var chain bytes.Buffer
	for _, cert := range r.TLS.PeerCertificates {
		chain.Write(cert.Raw)
	}
	header.Set(addressHeader, r.RemoteAddr)
	header.Set(certificatesHeader, base64.StdEncoding.EncodeToString(chain.Bytes()))
}

// receive makes a relayed request look as it did to the server that relayed it.
func (f *Front) receive(r *http.Request) (_ *http.Request, relayed bool, err error) {
	address := r.Header.Get(addressHeader)
	if address == "" {
		return r, false, nil
	}
	if err := f.config.VerifyPeer(r.TLS.PeerCertificates); err != nil {
		return nil, false, fmt.Errorf("only a server may send %s: %w", addressHeader, err)
	}
	state := *r.TLS
	chain, err := base64.StdEncoding.DecodeString(r.Header.Get(certificatesHeader))
	if err == nil {
		state.PeerCertificates, err = x509.ParseCertificates(chain)
	}
	if err != nil {
		return nil, false, fmt.Errorf("%s: %w", certificatesHeader, err)
	}
	r = r.WithContext(r.Context())
	r.TLS, r.RemoteAddr = &state, address
	r.Header.Del(addressHeader)
	r.Header.Del(certificatesHeader)
	return r, true, nil
}
