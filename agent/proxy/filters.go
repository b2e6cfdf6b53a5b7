package proxy

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/projections/routes"
)

const schemeHTTP, schemeHTTPS = "http", "https"

var usualPorts = map[string]int32{schemeHTTP: routes.HTTPPort, schemeHTTPS: routes.HTTPSPort}

// filters apply in their order.
type filters []gatewayv1.HTTPRouteFilter

func (all filters) redirect() *gatewayv1.HTTPRequestRedirectFilter {
	for _, f := range all {
		if f.RequestRedirect != nil {
			return f.RequestRedirect
		}
	}
	return nil
}

func (all filters) sendAway(w http.ResponseWriter, r *request, m *match, to *gatewayv1.HTTPRequestRedirectFilter) {
	location := url.URL{Scheme: ptr.Deref(to.Scheme, r.scheme), RawQuery: r.URL.RawQuery}
	port := r.port
	if to.Scheme != nil {
		port = usualPorts[location.Scheme]
	}
	port = ptr.Deref(to.Port, port)
	location.Host = net.JoinHostPort(cmp.Or(string(ptr.Deref(to.Hostname, "")), r.host), strconv.Itoa(int(port)))
	if port == usualPorts[location.Scheme] {
		location.Host = location.Host[:strings.LastIndexByte(location.Host, ':')]
	}
	setPath(&location, modifiedPath(r.path, m, to.Path))
	w.Header().Set("Location", location.String())
	all.editResponse(w.Header())
	w.WriteHeader(ptr.Deref(to.StatusCode, http.StatusFound))
}

func modifiedPath(p path, m *match, modifier *gatewayv1.HTTPPathModifier) string {
	switch {
	case modifier == nil:
	case modifier.ReplaceFullPath != nil:
		return escape(*modifier.ReplaceFullPath)
	case modifier.ReplacePrefixMatch != nil:
		return p.withPrefix(m.path.text, *modifier.ReplacePrefixMatch)
	}
	return p.escaped
}

func (all filters) editRequest(out *http.Request, r *request, m *match) {
	for _, f := range all {
		editHeader(out.Header, f.RequestHeaderModifier)
		if host := out.Header.Get("Host"); host != "" { // net/http keeps that one apart
			out.Host = host
			out.Header.Del("Host")
		}
		if rewrite := f.URLRewrite; rewrite != nil {
			out.Host = cmp.Or(string(ptr.Deref(rewrite.Hostname, "")), out.Host)
			if rewrite.Path != nil {
				setPath(out.URL, modifiedPath(r.path, m, rewrite.Path))
			}
		}
	}
}

func (all filters) editResponse(header http.Header) {
	for _, f := range all {
		editHeader(header, f.ResponseHeaderModifier)
	}
}

func editHeader(header http.Header, edit *gatewayv1.HTTPHeaderFilter) {
	if edit == nil {
		return
	}
	for _, name := range edit.Remove {
		header.Del(name)
	}
	for _, h := range edit.Set {
		header.Set(string(h.Name), h.Value)
	}
	for _, h := range edit.Add {
		header.Add(string(h.Name), h.Value)
	}
}
