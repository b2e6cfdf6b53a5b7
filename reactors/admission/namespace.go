package admission

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
)

// namespaceLifecycle lets objects be created only in a namespace that exists and is not being deleted, and keeps the
// namespaces that the cluster cannot do without.
type namespaceLifecycle struct {
	*admission.Handler
	cluster Cluster
}

// Admit refuses early, so that a missing namespace is the error, rather than something else missing from it.
func (l namespaceLifecycle) Admit(_ context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	if a.GetOperation() == admission.Delete && isNamespace(a) && isPermanent(a.GetName()) {
		return admission.NewForbidden(a, errors.New("this namespace may not be deleted"))
	}
	if !addsContent(a) {
		return nil
	}
	_, err := l.open(a)
	return err
}

// Validate runs inside the commit, and ties it to the namespace: no object slips in after the deletion has begun.
func (l namespaceLifecycle) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	if !addsContent(a) {
		return nil
	}
	guard, err := l.open(a)
	if err == nil {
		l.cluster.Guard(ctx, guard)
	}
	return err
}

// open finds the version at which the request's namespace takes new objects.
func (l namespaceLifecycle) open(a admission.Attributes) (event.Guard, error) {
	name := a.GetNamespace()
	ns, ok := view.Get(l.cluster.View(), core.Namespaces, "", name)
	if !ok {
		return event.Guard{}, apierrors.NewNotFound(core.Namespaces.GVR().GroupResource(), name)
	}
	if ns.Object.DeletionTimestamp != nil {
		return event.Guard{}, terminating(a)
	}
	return event.Guard{Subject: ns.Subject, Version: ns.Version}, nil
}

// terminating carries the cause by which controllers know to stop trying.
func terminating(a admission.Attributes) error {
	err := admission.NewForbidden(a, fmt.Errorf("unable to create new content in namespace %s because it is being terminated", a.GetNamespace()))
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		status.ErrStatus.Details.Causes = []metav1.StatusCause{{
			Type: corev1.NamespaceTerminatingCause, Field: "metadata.namespace",
			Message: fmt.Sprintf("namespace %s is being terminated", a.GetNamespace()),
		}}
	}
	return err
}

// addsContent leaves out bindings and tokens, which are "created" but add no object.
func addsContent(a admission.Attributes) bool {
	_, binding := a.GetObject().(*corev1.Binding)
	return a.GetOperation() == admission.Create && a.GetNamespace() != "" && a.GetSubresource() == "" && !binding && !isNamespace(a)
}

func isNamespace(a admission.Attributes) bool { return a.GetResource() == core.Namespaces.GVR() }

func isPermanent(namespace string) bool {
	return namespace == metav1.NamespaceDefault || namespace == metav1.NamespaceSystem || namespace == metav1.NamespacePublic
}
