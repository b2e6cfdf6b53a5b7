// Package feature names what Wake has built in, and Kubernetes leaves to add-ons.
package feature

import (
	"fmt"
	"slices"
)

// Name is a feature's, as --disable takes it.
type Name string

// The features.
const (
	LoadBalancer  Name = "load-balancer"
	Ingress       Name = "ingress"
	Gateway       Name = "gateway"
	NetworkPolicy Name = "network-policy"
	LocalStorage  Name = "local-storage"
	CSI           Name = "csi"
	Metrics       Name = "metrics"
	Autoscaling   Name = "autoscaling"
)

// All lists every feature.
var All = []Name{LoadBalancer, Ingress, Gateway, NetworkPolicy, LocalStorage, CSI, Metrics, Autoscaling}

// Set says which features are on. In the zero Set, all are.
type Set struct{ off []Name }

// Without is every feature but the named ones.
func Without(names ...string) (s Set, err error) {
	for _, name := range names {
		if !slices.Contains(All, Name(name)) {
			return Set{}, fmt.Errorf("%q is not among %v", name, All)
		}
		s.off = append(s.off, Name(name))
	}
	return s, nil
}

// Has reports whether the feature is on.
func (s Set) Has(name Name) bool { return !slices.Contains(s.off, name) }
