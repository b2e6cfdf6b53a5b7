package registry

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	"wake/reactors/apiserver/resources"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/kind"
)

// ReactorUser is who admission sees behind a reactor's change. Whoever submitted the change has authorized it already.
var ReactorUser user.Info = &user.DefaultInfo{
	Name: "system:wake", Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated},
}

func byReactor(ctx context.Context) bool {
	who, _ := request.UserFrom(ctx)
	return who == ReactorUser
}

// Admission is a chain with both phases.
type Admission interface {
	admission.MutationInterface
	admission.ValidationInterface
}

// Applier makes reactors' changes to one kind. They take a request's path from the point where it has been decoded,
// but own no fields.
type Applier struct {
	*Collection
	status, finalizers *Part
	chain              Admission
	objects            admission.ObjectInterfaces
	user               user.Info
}

// Applier passes changes through an admission chain to the collection.
func (c *Collection) Applier(chain Admission, objects admission.ObjectInterfaces) *Applier {
	a := &Applier{Collection: c, chain: chain, objects: objects, user: ReactorUser}
	if c.kind.PrepareStatus != nil {
		a.status = c.Status()
	}
	if c.kind == core.Namespaces.Kind {
		a.finalizers = c.Finalizers()
	}
	return a
}

// As gives an applier whose changes admission sees as that user's.
func (a *Applier) As(who user.Info) *Applier {
	other := *a
	other.user = who
	return &other
}

// Apply makes one change, inside the caller's Atomically. If the object has changed or gone, the error is a Conflict.
func (a *Applier) Apply(ctx context.Context, c loop.Change) error {
	// The context may descend from a request for something else, whose names must not show in errors.
	ctx = request.WithRequestInfo(ctx, &request.RequestInfo{APIGroup: a.kind.GVK.Group, Resource: a.kind.Plural})
	ctx = request.WithNamespace(request.WithUser(ctx, a.user), c.Object.GetNamespace())
	if c.Verb == loop.VerbCreate {
		return a.create(ctx, c.Object)
	}
	err := a.change(ctx, c)
	if apierrors.IsNotFound(err) {
		return a.conflict(c.Object.GetName(), "it has been deleted")
	}
	return err
}

func (a *Applier) change(ctx context.Context, c loop.Change) error {
	switch {
	case c.Verb == loop.VerbUpdate:
		return a.update(ctx, a.Collection, "", c.Object, a.replacing)
	case c.Verb == loop.VerbUpdateMetadata:
		return a.update(ctx, a.Collection, "", c.Object, replacingMetadata)
	case c.Verb == loop.VerbUpdateStatus && a.status != nil:
		return a.update(ctx, a.status.whole, resources.Status, c.Object, a.replacing)
	case c.Verb == loop.VerbFinalize && a.finalizers != nil:
		return a.update(ctx, a.finalizers.whole, resources.Finalize, c.Object, a.replacing)
	case c.Verb == loop.VerbBind && a.kind == core.Pods.Kind:
		return a.bind(ctx, c.Object.(*corev1.Pod))
	case c.Verb == loop.VerbDelete:
		return a.delete(ctx, c.Object, c.Options)
	default:
		return apierrors.NewMethodNotSupported(a.DefaultQualifiedResource, string(c.Verb))
	}
}

func (a *Applier) create(ctx context.Context, wanted kind.Object) error {
	obj, options := wanted.DeepCopyObject().(kind.Object), &metav1.CreateOptions{}
	rest.WipeObjectMetaSystemFields(obj)
	a.kind.Default(obj)
	attributes := a.attributes(admission.Create, "", obj, obj, nil, options)
	if err := a.chain.Admit(ctx, attributes, a.objects); err != nil {
		return err
	}
	_, err := a.Store.Create(ctx, obj, rest.AdmissionToValidateObjectFunc(a.chain, attributes, a.objects), options)
	return err
}

// merge makes the next version of an object from what a reactor wants and what is stored. It changes neither.
type merge func(wanted, stored kind.Object) kind.Object

func (a *Applier) replacing(wanted, stored kind.Object) kind.Object {
	obj := wanted.DeepCopyObject().(kind.Object)
	if obj.GetManagedFields() == nil { // as in every view
		obj.SetManagedFields(stored.GetManagedFields())
	}
	a.kind.Default(obj)
	return obj
}

func replacingMetadata(wanted, stored kind.Object) kind.Object {
	obj := stored.DeepCopyObject().(kind.Object)
	metadata := (&metav1.ObjectMeta{
		Labels: wanted.GetLabels(), OwnerReferences: wanted.GetOwnerReferences(), Finalizers: wanted.GetFinalizers(),
	}).DeepCopy()
	obj.SetLabels(metadata.Labels)
	obj.SetOwnerReferences(metadata.OwnerReferences)
	obj.SetFinalizers(metadata.Finalizers)
	return obj
}

func (a *Applier) update(ctx context.Context, target *Collection, subresource string, wanted kind.Object, next merge) error {
	options := &metav1.UpdateOptions{}
	info := conditional{identity(wanted), func(ctx context.Context, old runtime.Object) (runtime.Object, error) {
		obj := next(wanted, old.(kind.Object))
		return obj, a.chain.Admit(ctx, a.attributes(admission.Update, subresource, wanted, obj, old, options), a.objects)
	}}
	validate := rest.AdmissionToValidateObjectUpdateFunc(a.chain, a.attributes(admission.Update, subresource, wanted, nil, nil, options), a.objects)
	refuseCreation := func(context.Context, runtime.Object) error {
		return apierrors.NewNotFound(a.DefaultQualifiedResource, wanted.GetName())
	}
	_, _, err := target.Store.Update(ctx, wanted.GetName(), info, refuseCreation, validate, false, options)
	return err
}

func (a *Applier) bind(ctx context.Context, pod *corev1.Pod) error {
	options := &metav1.CreateOptions{}
	binding := &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion},
		Target:     corev1.ObjectReference{Kind: "Node", Name: pod.Spec.NodeName},
	}
	attributes := admission.NewAttributesRecord(binding, nil, corev1.SchemeGroupVersion.WithKind("Binding"),
		pod.Namespace, pod.Name, a.kind.GVR(), resources.Binding, admission.Create, options, false, a.user)
	if err := a.chain.Admit(ctx, attributes, a.objects); err != nil {
		return err
	}
	_, err := a.Bindings().Create(ctx, pod.Name, binding, rest.AdmissionToValidateObjectFunc(a.chain, attributes, a.objects), options)
	return err
}

func (a *Applier) delete(ctx context.Context, obj kind.Object, options metav1.DeleteOptions) error {
	options.Preconditions = identity(obj)
	if options.PropagationPolicy == nil {
		options.PropagationPolicy = new(metav1.DeletePropagationBackground)
	}
	validate := rest.AdmissionToValidateObjectDeleteFunc(a.chain, a.attributes(admission.Delete, "", obj, nil, nil, &options), a.objects)
	_, _, err := a.Delete(ctx, obj.GetName(), validate, &options)
	return err
}

func (a *Applier) attributes(operation admission.Operation, subresource string, named metav1.Object, obj, old, options runtime.Object) admission.Attributes {
	return admission.NewAttributesRecord(obj, old, a.kind.GVK, named.GetNamespace(), named.GetName(),
		a.kind.GVR(), subresource, operation, options, false, a.user)
}

// conditional is an update that applies only to one version of an object.
type conditional struct {
	only   *metav1.Preconditions
	update func(ctx context.Context, old runtime.Object) (runtime.Object, error)
}

func (c conditional) Preconditions() *metav1.Preconditions { return c.only }

func (c conditional) UpdatedObject(ctx context.Context, old runtime.Object) (runtime.Object, error) {
	return c.update(ctx, old)
}
