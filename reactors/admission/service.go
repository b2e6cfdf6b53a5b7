package admission

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/kind"
)

// Services hands out cluster IPs and node ports.
//
// It keeps no record of its own. A value is free if nothing in the view claims it; of two writers that pick the same
// one, the sequencer commits only the first, and the other is run again.
type Services struct {
	view func() *view.View
	cidr netip.Prefix
}

// NewServices allocates addresses from an IPv4 range.
func NewServices(current func() *view.View, cidr netip.Prefix) (*Services, error) {
	if !cidr.Addr().Is4() || cidr.Bits() < 8 || cidr.Bits() > 28 {
		return nil, fmt.Errorf("the Service CIDR %s is not an IPv4 range between /8 and /28", cidr)
	}
	return &Services{view: current, cidr: cidr.Masked()}, nil
}

// Allocate fills in what a Service lacks, and reports what it asks for but cannot have. old is nil for a creation.
// For an update, the kind's PrepareUpdate has carried over the values that the Service keeps.
func (s *Services) Allocate(obj, old kind.Object) field.ErrorList {
	a := allocation{svc: obj.(*corev1.Service), view: s.view(), cidr: s.cidr}
	a.lots = rand.New(rand.NewChaCha8(sha256.Sum256([]byte(obj.GetUID()))))
	if a.svc.Spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	previous, _ := old.(*corev1.Service)
	errs := a.families(previous)
	if len(errs) == 0 {
		errs = a.clusterIP(previous)
	}
	return append(errs, a.nodePorts()...)
}

// allocation is the work on one Service, against one view.
type allocation struct {
	svc  *corev1.Service
	view *view.View
	cidr netip.Prefix
	lots *rand.Rand
}

var specPath = field.NewPath("spec")

// available reports whether no other Service holds a claim.
func (a allocation) available(claim string) bool {
	holder := a.view.Holder(claim)
	return holder == nil || holder.Subject == core.Services.SubjectOf(a.svc)
}

// pick finds a free offset below size. It starts at a place drawn from the Service's uid, so that concurrent writers
// seldom collide and yet a simulation repeats. It takes one of the first few only as a last resort, because those are
// what manifests name.
func (a allocation) pick(size, few int, free func(offset int) bool) (int, bool) {
	for _, band := range [][2]int{{few, size}, {0, few}} {
		width := band[1] - band[0]
		if width == 0 {
			continue
		}
		start := a.lots.IntN(width)
		for i := range width {
			if offset := band[0] + (start+i)%width; free(offset) {
				return offset, true
			}
		}
	}
	return 0, false
}
