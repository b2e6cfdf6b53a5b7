package deputy

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/warning"

	"wake/projections/view"
	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/kind"
	"wake/schemas/report"
)

// revive writes past objects in order, each as a decision of its own, since admission reads what came before.
func (d *deputy) revive(ctx context.Context, catalog *kind.Catalog, objects []pastObject) (_ []report.Write, err error) {
	writes := make([]report.Write, len(objects))
	for n, past := range objects {
		writes[n], err = d.put(ctx, intent{
			kind: past.kind, subject: past.subject(), updateVerb: "update",
			version: past.GetObjectKind().GroupVersionKind().Version, lenient: true,
			next: func(ctx context.Context, current kind.Object) (kind.Object, error) {
				return revival{d.store.View(), catalog, func(text string) { warning.AddWarning(ctx, "", text) }}.of(past, current)
			},
		})
		if err != nil {
			return nil, fmt.Errorf("restoring %s, after %d others: %w", past.subject(), n, err)
		}
	}
	return writes, nil
}

// revival fits a past object into the present.
type revival struct {
	now     *view.View
	catalog *kind.Catalog
	warn    func(string)
}

// of gives the object to write over current, which may be nil, or nil if that is as it was.
// It keeps managedFields as they were, so that whoever applied the object can go on doing so without conflicts.
func (r revival) of(past pastObject, current kind.Object) (kind.Object, error) {
	if current != nil && current.GetDeletionTimestamp() != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("%s is being deleted; restore it once it is gone", past.subject()))
	}
	obj := past.DeepCopyObject().(kind.Object)
	obj.SetResourceVersion("")
	obj.SetDeletionTimestamp(nil)
	obj.SetDeletionGracePeriodSeconds(nil)
	obj.SetFinalizers(slices.DeleteFunc(obj.GetFinalizers(), func(finalizer string) bool {
		return finalizer == metav1.FinalizerDeleteDependents || finalizer == metav1.FinalizerOrphanDependents
	}))
	r.rejoinOwners(obj)
	keepRevision(obj, current)
	switch obj := obj.(type) {
	case *corev1.Pod:
		now, _ := current.(*corev1.Pod)
		unbind(obj, now)
		// An ephemeral container can be neither created with a pod nor taken from one.
		obj.Spec.EphemeralContainers = cmp.Or(now, &corev1.Pod{}).Spec.EphemeralContainers
	case *batchv1.Job:
		now, _ := current.(*batchv1.Job)
		r.reidentify(obj, now)
	case *corev1.PersistentVolumeClaim:
		now, _ := current.(*corev1.PersistentVolumeClaim)
		r.rebindClaim(obj, now)
	case *corev1.PersistentVolume:
		now, _ := current.(*corev1.PersistentVolume)
		r.rebindVolume(obj, now)
	case *appsv1.StatefulSet:
		if err := r.sparesClaims(obj, current); err != nil {
			return nil, err
		}
	case *appsv1.DaemonSet:
		if current != nil { // the server counts its templates
			copyAnnotations(&obj.ObjectMeta, current.GetAnnotations(), appsv1.DeprecatedTemplateGeneration)
		}
	case *corev1.Service:
		now, _ := current.(*corev1.Service)
		r.giveUpTaken(obj, now)
	}
	if current == nil {
		return obj, nil
	}
	obj.SetCreationTimestamp(current.GetCreationTimestamp())
	if differences, err := changes(past.kind, current, obj); len(differences) == 0 {
		return nil, err
	}
	return obj, nil
}

// rejoinOwners points at the owners of those names now. The garbage collector would take a dependent of any other.
func (r revival) rejoinOwners(obj kind.Object) {
	var owners []metav1.OwnerReference
	for _, ref := range obj.GetOwnerReferences() {
		if k := r.catalog.ByKind(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()); k != nil && !k.Unviewed {
			owner := r.now.Lookup(k.Subject(obj.GetNamespace(), ref.Name))
			if owner == nil {
				r.warn(fmt.Sprintf("its owner, %s %s, is gone, so it no longer names it", ref.Kind, ref.Name))
				continue
			}
			ref.UID = owner.Object.GetUID()
		}
		owners = append(owners, ref)
	}
	obj.SetOwnerReferences(owners)
}

// keepRevision leaves the count of rollouts to the reactor, for which a restore is one more.
func keepRevision(obj, current kind.Object) {
	annotations := obj.GetAnnotations()
	if _, counted := annotations[apps.RevisionAnnotation]; !counted {
		return
	}
	if delete(annotations, apps.RevisionAnnotation); current != nil && current.GetAnnotations()[apps.RevisionAnnotation] != "" {
		annotations[apps.RevisionAnnotation] = current.GetAnnotations()[apps.RevisionAnnotation]
	}
}

// unbind lets the scheduler place a pod anew, unless it has a node already or its author chose one.
func unbind(pod, now *corev1.Pod) {
	chosen := slices.ContainsFunc(pod.ManagedFields, func(owned metav1.ManagedFieldsEntry) bool {
		return owned.FieldsV1 != nil && bytes.Contains(owned.FieldsV1.GetRawBytes(), []byte(`"f:nodeName"`))
	})
	if now != nil {
		pod.Spec.NodeName = now.Spec.NodeName
	} else if !chosen {
		pod.Spec.NodeName = ""
	}
}

// giveUpTaken clears the address and ports that a Service cannot have again, so that it is given others.
func (r revival) giveUpTaken(svc, now *corev1.Service) {
	taken := func(claim string) bool {
		holder := r.now.Holder(claim)
		return holder != nil && holder.Subject != core.Services.SubjectOf(svc)
	}
	spec := &svc.Spec
	switch ip := spec.ClusterIP; {
	case ip == "" || ip == corev1.ClusterIPNone:
	case now != nil && now.Spec.ClusterIP != ip && now.Spec.ClusterIP != "":
		r.warn(fmt.Sprintf("it has been made anew, and keeps its present address instead of %s", ip))
		spec.ClusterIP, spec.ClusterIPs = "", nil
	case taken(core.ClusterIPClaim(ip)):
		r.warn(fmt.Sprintf("another Service has %s now, so it gets a new address", ip))
		spec.ClusterIP, spec.ClusterIPs = "", nil
	}
	ports := []*int32{&spec.HealthCheckNodePort}
	for i := range spec.Ports {
		ports = append(ports, &spec.Ports[i].NodePort)
	}
	for _, port := range ports {
		if *port != 0 && taken(core.NodePortClaim(*port)) {
			r.warn(fmt.Sprintf("another Service has node port %d now, so it gets a new one", *port))
			*port = 0
		}
	}
}
