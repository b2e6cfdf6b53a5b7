package node

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// rangeBits is the prefix length of a node's range, unless the cluster's own is longer.
const rangeBits = 24

// ranges hands out, lowest first, the ranges that no node in a view holds.
type ranges struct {
	view    *view.View
	cluster netip.Prefix
	next    netip.Prefix
	// irregular are ranges of another size, set by hand. A claim guards only against an equal range.
	irregular []netip.Prefix
}

func newRanges(v *view.View, cluster netip.Prefix) *ranges {
	r := &ranges{view: v, cluster: cluster, next: netip.PrefixFrom(cluster.Masked().Addr(), max(rangeBits, cluster.Bits()))}
	for node := range view.List(v, core.Nodes, "") {
		for _, cidr := range node.Object.Spec.PodCIDRs {
			if held, err := netip.ParsePrefix(cidr); err == nil && (held.Bits() != r.next.Bits() || held != held.Masked()) {
				r.irregular = append(r.irregular, held)
			}
		}
	}
	return r
}

// assign gives node the next free range, or says once that there is none.
func (r *ranges) assign(node *corev1.Node, facts *view.Facts, now time.Time) []loop.Change {
	cidr, ok := r.take()
	if ok {
		node = node.DeepCopy()
		node.Spec.PodCIDR, node.Spec.PodCIDRs = cidr.String(), []string{cidr.String()}
		return []loop.Change{loop.Update(core.Nodes, node).CausedBy(facts.Marks.Created).Because("its pods get their addresses from %s", cidr)}
	}
	notice := event.Notice{
		Warning: true, Reason: "CIDRNotAvailable",
		Message: fmt.Sprintf("other nodes hold every range in %s; delete one of them, or widen --pod-cidr", r.cluster),
	}
	// The loop would drop a repeat, but only after it had taken the place of another node's change.
	if facts.Repeats(notice.Reason, notice.Message, now) {
		return nil
	}
	return []loop.Change{loop.Note(core.Nodes.Kind, node, notice).CausedBy(facts.Marks.Created)}
}

func (r *ranges) take() (netip.Prefix, bool) {
	for r.next.Addr().Is4() && r.cluster.Contains(r.next.Addr()) {
		candidate := r.next
		r.next = following(candidate)
		if r.view.Holder(core.PodCIDRClaim(candidate.String())) == nil && !slices.ContainsFunc(r.irregular, candidate.Overlaps) {
			return candidate, true
		}
	}
	return netip.Prefix{}, false
}

// following is the next IPv4 range of the same size, or the zero Prefix after the last.
func following(p netip.Prefix) netip.Prefix {
	bytes := p.Addr().As4()
	start := binary.BigEndian.Uint32(bytes[:]) + 1<<(32-p.Bits())
	if start == 0 {
		return netip.Prefix{}
	}
	binary.BigEndian.PutUint32(bytes[:], start)
	return netip.PrefixFrom(netip.AddrFrom4(bytes), p.Bits())
}
