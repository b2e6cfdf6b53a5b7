package ui

import (
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
)

// needsToken is the reason of the refusal that the page answers by asking for a new URL.
const needsToken = "NeedsToken"

// handover is the cookie in which the key reaches page/key.js, which deletes it at once. A browser sends a host's cookies
// to all of its ports, so a lasting one would go to every other server on loopback, and to any pod behind a port-forward.
const handover = "wake-ui-key"

// gate trades one-time tokens for a key, and keeps other sites' pages out.
type gate struct {
	// name is the host that --listen gave, and origin is where invitations lead.
	name, origin string
	key          string
	invite       func(url string, again bool)

	mu    sync.Mutex
	token string
}

func newGate(name string, address *net.TCPAddr, invite func(string, bool)) *gate {
	host, port := name, strconv.Itoa(address.Port)
	if name == "" || address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	g := &gate{name: name, origin: "http://" + net.JoinHostPort(host, port), key: rand.Text(), invite: invite}
	g.renew(false)
	return g
}

func (g *gate) renew(again bool) {
	g.token = rand.Text()
	g.invite(g.origin+"/?token="+g.token, again)
}

func (g *gate) spend(token string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	good := same(token, g.token)
	if good {
		g.renew(true)
	}
	return good
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// checkHost stops a site that has pointed a name of its own at this address. Any port will do, as a tunnel may change it.
func (g *gate) checkHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		ip, reached := net.ParseIP(host), r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		if ip.IsLoopback() || reached.IP.Equal(ip) || strings.EqualFold(host, "localhost") || (g.name != "" && strings.EqualFold(host, g.name)) {
			next.ServeHTTP(w, r)
			return
		}
		http.Error(w, "wake ui does not answer to this host name; use the URL that it printed", http.StatusForbidden)
	})
}

// welcome takes a token out of the address bar, and gives the key for it. The page itself is no secret, and needs neither.
func (g *gate) welcome(page http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case !query.Has("token"):
			page.ServeHTTP(w, r)
		case r.Method == http.MethodGet && g.spend(query.Get("token")):
			http.SetCookie(w, &http.Cookie{Name: handover, Value: g.key, Path: "/", SameSite: http.SameSiteLaxMode})
			http.Redirect(w, r, "/", http.StatusSeeOther)
		default:
			w.Header().Set("Refresh", "0; url=/") // only the page can tell whether this browser has the key already
			http.Error(w, "This token has been used, or is not of this run. Open the last URL that `wake ui` printed.", http.StatusUnauthorized)
		}
	})
}

// admit passes the requests that bear the key, which no other origin's page can read or have sent for it.
func (g *gate) admit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !same(r.Header.Get("Authorization"), "Bearer "+g.key) {
			refuse(w, http.StatusUnauthorized, needsToken, "open the last URL that `wake ui` printed")
			return
		}
		next.ServeHTTP(w, r)
	})
}
