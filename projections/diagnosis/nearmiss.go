package diagnosis

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/agnivade/levenshtein"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"wake/projections/view"
	"wake/schemas/core"
)

// maxComparisons bounds the search for a near miss, which is the product of a selector's size and a namespace's labels.
const maxComparisons = 20_000

// nearest finds the pod whose labels take the fewest keystrokes to match a Service's selector, and the labels that it
// has in the selector's place. Those are nil if no pod is like it at all.
func (w *walk) nearest(s service) (best pod, has labels.Set) {
	selector, least, comparisons := s.Object.Spec.Selector, 0, 0
	keys, tried := slices.Sorted(maps.Keys(selector)), map[string]bool{}
	for p := range view.List(w.View, core.Pods, s.Subject.Namespace) {
		own := labels.Set(p.Object.Labels)
		if core.PodFinished(p.Object) || tried[own.String()] {
			continue
		}
		if tried[own.String()], comparisons = true, comparisons+len(keys)*len(own); comparisons > maxComparisons {
			break
		}
		like, total := labels.Set{}, 0
		for _, key := range keys {
			near, distance := nearestLabel(key, selector[key], own)
			if total += distance; near != "" {
				like[near] = own[near]
			}
		}
		if len(like) > 0 && (has == nil || total < least) {
			best, has, least = p, like, total
		}
	}
	return best, has
}

// nearestLabel finds the key of the label that is most like a wanted one. If half of it would have to be typed again,
// there is none, and the distance is its whole length.
func nearestLabel(key, value string, have labels.Set) (nearest string, distance int) {
	wanted := key + "=" + value
	distance = len(wanted)
	for _, other := range slices.Sorted(maps.Keys(have)) {
		d := levenshtein.ComputeDistance(wanted, other+"="+have[other])
		if have[other] == value {
			d = min(d, 1) // the right value under another key, as app and app.kubernetes.io/name
		}
		if d < distance && 2*d < len(wanted) {
			nearest, distance = other, d
		}
	}
	return nearest, distance
}

// sortByNearness puts first the port that a target was most likely meant to be.
func sortByNearness(ports []corev1.ContainerPort, target intstr.IntOrString) {
	distance := func(port corev1.ContainerPort) int {
		if target.Type == intstr.String {
			return levenshtein.ComputeDistance(target.StrVal, port.Name)
		}
		return levenshtein.ComputeDistance(target.String(), strconv.Itoa(int(port.ContainerPort)))
	}
	slices.SortStableFunc(ports, func(a, b corev1.ContainerPort) int { return cmp.Compare(distance(a), distance(b)) })
}
