package endpointslice

import (
	"math/rand/v2"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/discovery"
)

// maxEndpoints is the most that one slice holds, which bounds what a change to one pod rewrites.
const maxEndpoints = 100

// drafts are a Service's slices as the decision has left them so far.
type drafts struct {
	service *corev1.Service
	random  *rand.Rand
	all     []*draft
}

// draft is one slice. It shares the view's object, or the last one written, until edit is called.
type draft struct {
	*discoveryv1.EndpointSlice
	// unwritten explains the edits since the last write.
	unwritten []explanation
}

func newDrafts(service *corev1.Service, own []sliceEntry, random *rand.Rand) *drafts {
	ds := &drafts{service: service, random: random}
	for _, slice := range own {
		ds.all = append(ds.all, &draft{EndpointSlice: slice.Object})
	}
	return ds
}

func (d *draft) empty() bool  { return len(d.Endpoints) == 0 }
func (d *draft) edited() bool { return len(d.unwritten) > 0 }
func (d *draft) stored() bool { return d.UID != "" }

// edit makes the slice safe to change.
func (d *draft) edit(why explanation) {
	if !d.edited() {
		d.EndpointSlice = d.DeepCopy()
	}
	if !slices.Contains(d.unwritten, why) {
		d.unwritten = append(d.unwritten, why)
	}
}

// apply makes the edits of one cause, and gives the writes that they come to.
// All removals come first, so that additions can take the room that they leave.
func (ds *drafts) apply(edits []edit) []loop.Change {
	var homeless []edit
	for _, e := range edits {
		if e.slice != nil {
			ds.alter(e)
		}
		if e.want != nil && !e.inPlace() {
			homeless = append(homeless, e)
		}
	}
	for _, e := range homeless {
		d := ds.roomFor(e.want.ports)
		d.edit(e.explanation)
		d.Ports, d.Endpoints = e.want.ports, append(d.Endpoints, e.want.endpoint)
	}
	deletions := ds.dropEmpty(edits[0].explanation)
	return append(ds.flush(), deletions...)
}

// alter makes the part of an edit that is in its slice.
func (ds *drafts) alter(e edit) {
	d := e.slice
	if !slices.Contains(ds.all, d) {
		return // it was to be relabelled, and an earlier cause has emptied it
	}
	d.edit(e.explanation)
	if e.have == nil {
		d.Labels = labelsFor(ds.service)
		return
	}
	i := slices.IndexFunc(d.Endpoints, func(other discoveryv1.Endpoint) bool {
		return uidOf(&other) == uidOf(e.have) && reflect.DeepEqual(&other, e.have)
	})
	if e.inPlace() {
		d.Endpoints[i] = e.want.endpoint
	} else {
		d.Endpoints = slices.Delete(d.Endpoints, i, i+1)
	}
}

// roomFor picks the slice for a new endpoint: one that is being written anyway, else the fullest, else a new one.
func (ds *drafts) roomFor(ports []discoveryv1.EndpointPort) *draft {
	var best *draft
	merit := func(d *draft) int {
		if d.edited() {
			return maxEndpoints + len(d.Endpoints)
		}
		return len(d.Endpoints)
	}
	for _, d := range ds.all {
		hasRoom := d.empty() || len(d.Endpoints) < maxEndpoints && samePorts(d.Ports, ports)
		if hasRoom && (best == nil || merit(d) > merit(best)) {
			best = d
		}
	}
	if best == nil {
		return ds.add()
	}
	return best
}

func (ds *drafts) add() *draft {
	prefix := ds.service.Name + "-"
	d := &draft{EndpointSlice: &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: ds.service.Namespace, Name: loop.GenerateName(ds.random, prefix), GenerateName: prefix,
			Labels:          labelsFor(ds.service),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(ds.service, core.Services.GVK)},
		},
		AddressType: discoveryv1.AddressTypeIPv4,
	}}
	ds.all = append(ds.all, d)
	return d
}

// dropEmpty deletes the slices without endpoints. A Service without any keeps one slice, with no ports either:
// the placeholder, which tells a reader that there is nothing to wait for.
func (ds *drafts) dropEmpty(why explanation) (deletions []loop.Change) {
	if len(ds.all) == 0 {
		ds.add().edit(why)
	}
	var kept []*draft
	for i, d := range ds.all {
		placeholder := d.empty() && len(kept) == 0 && i == len(ds.all)-1
		switch {
		case placeholder && len(d.Ports) > 0:
			if !d.edited() {
				d.edit(why)
			}
			d.Ports = nil
		case d.empty() && !placeholder:
			said := why
			if d.edited() {
				said = summarize(d.unwritten)
			}
			deletions = append(deletions, loop.Delete(discovery.EndpointSlices.Kind, d.EndpointSlice).CausedBy(why.cause).Because("%s", said.reason))
			continue
		}
		kept = append(kept, d)
	}
	ds.all = kept
	return deletions
}

// flush writes the slices that were edited.
func (ds *drafts) flush() (writes []loop.Change) {
	for _, d := range ds.all {
		if !d.edited() {
			continue
		}
		why := summarize(d.unwritten)
		d.unwritten = nil
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, answeredAnnotation, why.cause.String())
		write := loop.Update(discovery.EndpointSlices, d.EndpointSlice)
		if !d.stored() {
			write = loop.Create(discovery.EndpointSlices, d.EndpointSlice)
		}
		writes = append(writes, write.As(why.eventType).CausedBy(why.cause).Because("%s", why.reason))
	}
	return writes
}

// labelsFor gives a slice's labels: the Service's own, under those that are reserved.
func labelsFor(service *corev1.Service) map[string]string {
	set := labels.Merge(service.Labels, labels.Set{discoveryv1.LabelServiceName: service.Name, discoveryv1.LabelManagedBy: managedBy})
	delete(set, corev1.IsHeadlessService)
	if service.Spec.ClusterIP == corev1.ClusterIPNone {
		set[corev1.IsHeadlessService] = ""
	}
	return set
}
