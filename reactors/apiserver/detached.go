package apiserver

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	"wake/reactors/apiserver/resources"
	"wake/reactors/apiserver/scheme"
	"wake/schemas/core"
)

// Detached is a server's write path without its routes, for a simulation.
type Detached struct {
	*Writer
	objects admission.ObjectInterfaces
}

// NewDetached needs only the Store, Catalog and ServiceCIDR of a configuration.
func NewDetached(config Config) (*Detached, error) {
	types, err := scheme.New(config.Catalog)
	if err != nil {
		return nil, err
	}
	w, err := (&Server{config: config, scheme: types}).WriterOn(config.Store)
	return &Detached{w, admission.NewObjectInterfacesFromScheme(types.Scheme)}, err
}

// Evict is a request to a pod's eviction subresource.
func (d *Detached) Evict(ctx context.Context, who user.Info, pod *corev1.Pod) error {
	eviction, options := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}, &metav1.CreateOptions{}
	attributes := admission.NewAttributesRecord(eviction, nil, policyv1.SchemeGroupVersion.WithKind("Eviction"),
		pod.Namespace, pod.Name, core.Pods.GVR(), resources.Eviction, admission.Create, options, false, who)
	validate := rest.AdmissionToValidateObjectFunc(d.admission, attributes, d.objects)
	ctx = request.WithNamespace(request.WithUser(ctx, who), pod.Namespace)
	_, err := d.collection(core.Pods.Kind).Evictions().Create(ctx, pod.Name, eviction, validate, options)
	return err
}
