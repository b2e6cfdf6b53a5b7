package volumes

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
)

// Tokens issues service-account tokens that are bound to a pod.
type Tokens interface {
	Token(ctx context.Context, pod *corev1.Pod, spec authenticationv1.TokenRequestSpec) (authenticationv1.TokenRequestStatus, error)
}

const (
	// A token is renewed after four fifths of its life, or at maxTokenAge if that is sooner.
	maxTokenAge = 24 * time.Hour
	// tokenRetry is the pause after a renewal that failed, and tokenTimeout how long one may hold up the pod.
	tokenRetry   = 10 * time.Second
	tokenTimeout = 10 * time.Second
)

type token struct {
	value          string
	renew, expires time.Time
}

func newToken(value string, issued, expires time.Time) token {
	return token{value: value, renew: issued.Add(min(expires.Sub(issued)/5*4, maxTokenAge)), expires: expires}
}

// adoptToken reads the times out of a JWT that an earlier agent wrote. Anything else gives a token long expired.
func adoptToken(jwt string) token {
	_, rest, _ := strings.Cut(jwt, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	payload, err := base64.RawURLEncoding.DecodeString(encoded)
	var claims struct {
		Issued  int64 `json:"iat"`
		Expires int64 `json:"exp"`
	}
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return token{}
	}
	return newToken(jwt, time.Unix(claims.Issued, 0), time.Unix(claims.Expires, 0))
}

// tokenCache holds one token for each file that the pod's spec asks for.
type tokenCache struct {
	issuer Tokens
	byFile map[string]token
}

func newTokenCache(issuer Tokens) *tokenCache {
	return &tokenCache{issuer: issuer, byFile: map[string]token{}}
}

// get gives the token for a file that now holds written. While the cluster cannot renew it, a valid one stays in use.
func (c *tokenCache) get(
	ctx context.Context, file string, pod *corev1.Pod, source *corev1.ServiceAccountTokenProjection, written []byte,
) (string, error) {
	held, ok := c.byFile[file]
	if !ok {
		held = adoptToken(string(written))
	}
	if now := time.Now(); !now.Before(held.renew) {
		fresh, err := c.request(ctx, pod, source)
		switch {
		case err == nil:
			held = fresh
		case now.Before(held.expires):
			slog.WarnContext(ctx, "cannot renew a token yet", "namespace", pod.Namespace, "pod", pod.Name, "file", file, "error", err)
			held.renew = now.Add(tokenRetry)
		default:
			c.byFile[file] = held
			return "", fmt.Errorf("failed to fetch token: %w", err)
		}
	}
	c.byFile[file] = held
	return held.value, nil
}

func (c *tokenCache) request(ctx context.Context, pod *corev1.Pod, source *corev1.ServiceAccountTokenProjection) (token, error) {
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	spec := authenticationv1.TokenRequestSpec{ExpirationSeconds: source.ExpirationSeconds}
	if source.Audience != "" {
		spec.Audiences = []string{source.Audience}
	}
	issued := time.Now()
	status, err := c.issuer.Token(ctx, pod, spec)
	if err != nil {
		return token{}, err
	}
	return newToken(status.Token, issued, status.ExpirationTimestamp.Time), nil
}

// nextRenewal is when a token is next due, or zero if there are none. It is always after now.
func (c *tokenCache) nextRenewal(now time.Time) time.Time {
	var next time.Time
	for _, held := range c.byFile {
		due := held.renew
		if !due.After(now) {
			due = now.Add(tokenRetry)
		}
		if next.IsZero() || due.Before(next) {
			next = due
		}
	}
	return next
}
