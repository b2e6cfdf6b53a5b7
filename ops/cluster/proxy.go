package cluster

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"

	"wake/agent/proxy"
	"wake/projections/routes"
	"wake/reactors/edge"
	"wake/reactors/loop"
	"wake/schemas/core"
)

func parseTrusted(texts []string) (ranges proxy.Ranges, _ error) {
	for _, text := range texts {
		prefix, err := netip.ParsePrefix(text)
		if address, notOne := netip.ParseAddr(text); notOne == nil {
			prefix, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("%q is neither an address nor a range such as 173.245.48.0/20", text)
		}
		ranges = append(ranges, prefix.Masked())
	}
	return ranges, nil
}

// inspectCertificates unseals the TLS Secrets that an object names, to see whether they parse.
// One that cannot be read counts as sound: it has just changed, and so its objects are about to be decided on again.
func (s *server) inspectCertificates(key loop.Key) (malformed edge.Malformed) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	st, err := s.store.Await(ctx)
	if err != nil {
		return nil
	}
	v := st.View()
	entry := v.Lookup(key)
	if entry == nil {
		return nil
	}
	malformed = edge.Malformed{}
	for _, subject := range routes.SecretsNamedBy(entry.Object) {
		if routes.SecretFault(v, subject) != nil {
			continue
		}
		obj, _ := st.Get(ctx, core.Secrets.Kind, subject)
		if secret, ok := obj.(*corev1.Secret); ok {
			if _, err := routes.KeyPair(secret); err != nil {
				malformed[subject.String()] = err.Error()
			}
		}
	}
	return malformed
}
