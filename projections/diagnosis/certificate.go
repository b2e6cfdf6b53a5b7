package diagnosis

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"

	"wake/projections/routes"
	"wake/projections/view"
	"wake/schemas/event"
	"wake/schemas/report"
)

// certificate checks the Secret with which an Ingress or a Gateway answers for some hosts.
func (w *walk) certificate(owner *view.Any, secret event.Subject, hosts []string) {
	w.hop(secret, "the certificate for "+describeHosts(hosts), func() {
		if !w.admits(secret) {
			return
		}
		f := stuck(*owner, report.StageCertificate)
		f.Source = secret
		f.Next = fmt.Sprintf("put a certificate in its place with `kubectl create secret tls %s -n %s --cert=FILE --key=FILE`; it is used at once",
			shellWord(secret.Name), secret.Namespace)
		if f.Cause = w.certificateFault(secret, hosts); f.Cause != "" {
			w.add(f)
		}
	})
}

func (w *walk) certificateFault(s event.Subject, hosts []string) string {
	if fault := routes.SecretFault(w.View, s); fault != nil {
		return fault.Message
	}
	if w.Unseal == nil {
		return ""
	}
	secret := w.Unseal(w.View.Lookup(s).Facts)
	if secret == nil {
		return ""
	}
	pair, err := routes.KeyPair(secret)
	if err != nil {
		return err.Error()
	}
	leaf, what := pair.Leaf, "the certificate in the Secret "+s.Name
	switch uncovered := slices.IndexFunc(hosts, func(host string) bool { return !covers(leaf, host) }); {
	case w.Now.After(leaf.NotAfter):
		return what + " expired at " + leaf.NotAfter.UTC().Format(time.RFC3339)
	case w.Now.Before(leaf.NotBefore):
		return what + " is not valid until " + leaf.NotBefore.UTC().Format(time.RFC3339)
	case uncovered >= 0:
		return fmt.Sprintf("%s is not for %s; its names are [%s]", what, hosts[uncovered], few(leaf.DNSNames, " "))
	}
	return ""
}

// covers reports whether a certificate is good for a host or, if that is a wildcard, for some host under it.
func covers(leaf *x509.Certificate, host string) bool {
	if suffix, wild := strings.CutPrefix(host, "*"); wild {
		return slices.ContainsFunc(leaf.DNSNames, func(name string) bool { return strings.HasSuffix(name, suffix) })
	}
	return leaf.VerifyHostname(host) == nil
}

func describeHosts(hosts []string) string {
	if len(hosts) == 0 {
		return "any host"
	}
	return few(hosts, ", ")
}
