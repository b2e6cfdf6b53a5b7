package delivery

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"wake/events"
	"wake/schemas/subscription"
)

// Limits on a webhook.
const (
	maxURL = 2048
	// answerTimeout covers a whole request, from the dial to the answer's end.
	answerTimeout = 15 * time.Second
	// maxAnswer bounds an answer's headers, and how much of its body is read so that the connection can be used again.
	maxAnswer = 64 << 10
)

// newWebhook checks a URL and seals it. Its errors do not repeat the URL.
func newWebhook(text string, s secrets) (*subscription.Webhook, error) {
	if len(text) > maxURL {
		return nil, fmt.Errorf("the URL has %d bytes, and the limit is %d", len(text), maxURL)
	}
	u, err := url.Parse(text)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return nil, errors.New("it must be an http or https URL, such as https://example.com/events")
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return nil, errors.New("the URL's port must be from 1 to 65535")
	}
	sealed, err := s.sealURL(text)
	return &subscription.Webhook{Origin: u.Scheme + "://" + u.Host, SealedURL: sealed}, err
}

// callWebhook posts each event once the one before has been accepted.
func (f *feed) callWebhook(ctx context.Context) error {
	f.ready()
	target, err := f.secrets.openURL(f.Spec.Webhook.SealedURL)
	if err != nil {
		return err
	}
	r, err := newReceiver(target, f.secrets.signingSecret())
	if err != nil {
		return err
	}
	defer r.client.CloseIdleConnections()
	for {
		seq, body, err := f.next(ctx)
		if err != nil {
			return err
		}
		if err := r.post(ctx, string(f.UID)+"_"+seq.String(), body); err != nil {
			return fmt.Errorf("event %d: %w", seq, err)
		}
		f.progress.acknowledge()
	}
}

// receiver is the far end of a webhook.
type receiver struct {
	url    string
	signer *standardwebhooks.Webhook
	client *http.Client
}

func newReceiver(url, secret string) (*receiver, error) {
	signer, err := standardwebhooks.NewWebhook(secret)
	return &receiver{url, signer, &http.Client{
		Timeout:       answerTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DisableCompression: true, MaxResponseHeaderBytes: maxAnswer,
			TLSHandshakeTimeout: answerTimeout, IdleConnTimeout: time.Minute,
		},
	}}, err
}

// post sends one event, and fails unless the answer is a 2xx. No error holds any text that the receiver chose.
func (r *receiver) post(ctx context.Context, id string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	now := time.Now()
	signature, err := r.signer.Sign(id, now, body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", events.ContentType)
	request.Header.Set("User-Agent", "wake")
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)

	answer, err := r.client.Do(request)
	if err != nil {
		return r.explain(err)
	}
	defer answer.Body.Close()
	_, _ = io.CopyN(io.Discard, answer.Body, maxAnswer) // the status alone decides
	switch code := answer.StatusCode; code / 100 {
	case 2:
		return nil
	case 3:
		return fmt.Errorf("the receiver answered %d %s, and redirects are not followed", code, http.StatusText(code))
	default:
		return fmt.Errorf("the receiver answered %d %s", code, http.StatusText(code))
	}
}

// explain puts a request's failure in words that are safe to show. net/http's own quote the URL, and whatever the
// other side sent in place of HTTP, which would let a webhook read from any port that the server can reach.
func (r *receiver) explain(err error) error {
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return fmt.Errorf("no answer within %s", r.client.Timeout)
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the receiver's certificate has expired, is for another name, or is from a CA that the server does not trust")
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the receiver closed the connection without an answer")
	}
	return errors.New("the receiver's answer is malformed or too long; check the URL's scheme and port")
}
