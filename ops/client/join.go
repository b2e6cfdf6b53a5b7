package client

import (
	"context"
	"crypto/tls"
	"net/http"
	"net/url"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/member"
	"wake/schemas/report"
)

// CreateToken makes a token with which one machine can join.
func (c *Client) CreateToken(ctx context.Context, role member.Role, ttl time.Duration) (*report.Token, error) {
	return post[report.Token](ctx, c, report.TokensRoute, report.TokenRequest{Role: role, TTL: metav1.Duration{Duration: ttl}})
}

// RemoveNode revokes a machine and deletes its Node.
func (c *Client) RemoveNode(ctx context.Context, name string) (*report.Removal, error) {
	removal := &report.Removal{}
	return removal, c.decode(ctx, http.MethodDelete, report.MembersRoute, url.Values{"name": {name}}, nil, removal)
}

// Join asks for a node's certificate, as a machine that has no kubeconfig.
func Join(ctx context.Context, server *url.URL, trust *tls.Config, request report.JoinRequest) (*report.Welcome, error) {
	c := &Client{server: server, http: &http.Client{
		Transport: &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true},
		// The request may hold a secret, which is for this server alone.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	return post[report.Welcome](ctx, c, report.JoinRoute, request)
}
