package probe

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	// Servers tell probes from traffic by these, to keep them out of logs and redirects.
	probeAgent = "kube-probe/1.34"
	hookAgent  = "kube-lifecycle/1.34"

	maxBody      = 10 << 10
	maxHeaders   = 1 << 20
	maxRedirects = 10
)

// client uses no proxy, and a new connection for each try, since accepting one is part of being healthy.
var client = &http.Client{
	Transport: &http.Transport{
		TLSClientConfig:        &tls.Config{InsecureSkipVerify: true}, // no authority vouches for a pod's address
		DisableKeepAlives:      true,
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxHeaders,
	},
	CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if next.URL.Hostname() != earlier[0].URL.Hostname() {
			return http.ErrUseLastResponse // the container answered, and must not steer the node elsewhere
		}
		if len(earlier) >= maxRedirects {
			return fmt.Errorf("stopped after %d redirects", maxRedirects)
		}
		return nil
	},
}

func tryHTTP(ctx context.Context, action *corev1.HTTPGetAction, t Target) error {
	request, err := newRequest(ctx, action, t, probeAgent)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnknown, err)
	}
	status, err := send(request)
	if err != nil {
		return steady(err)
	}
	if status < http.StatusOK || status >= http.StatusBadRequest {
		return fmt.Errorf("HTTP probe failed with statuscode: %d", status)
	}
	return nil
}

func newRequest(ctx context.Context, action *corev1.HTTPGetAction, t Target, agent string) (*http.Request, error) {
	address, err := t.address(action.Host, action.Port)
	if err != nil {
		return nil, err
	}
	target, err := url.Parse(action.Path) // it may hold a query
	if err != nil {
		target = &url.URL{Path: action.Path}
	}
	target.Scheme, target.Host, target.Opaque = strings.ToLower(string(cmp.Or(action.Scheme, corev1.URISchemeHTTP))), address, ""
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	for _, header := range action.HTTPHeaders {
		request.Header.Add(header.Name, header.Value)
	}
	for name, value := range map[string]string{"User-Agent": agent, "Accept": "*/*"} {
		if _, given := request.Header[name]; !given {
			request.Header.Set(name, value)
		}
	}
	if request.Header.Get("Accept") == "" {
		request.Header.Del("Accept")
	}
	request.Host = request.Header.Get("Host")
	return request, nil
}

// send gives the status of the answer, once its body has ended or reached maxBody.
func send(request *http.Request) (int, error) {
	response, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	if _, err := io.Copy(io.Discard, io.LimitReader(response.Body, maxBody)); err != nil {
		return 0, fmt.Errorf("reading the answer from %s: %w", request.URL, err)
	}
	return response.StatusCode, nil
}
