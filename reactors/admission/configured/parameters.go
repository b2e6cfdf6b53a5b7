package configured

import (
	"cmp"
	"context"
	"fmt"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/client-go/tools/cache"

	"wake/projections/view"
	"wake/schemas/kind"
)

func (c Cluster) parameterKind(ctx context.Context, wanted *v1.ParamKind) (*kind.Kind, error) {
	gvk := schema.FromAPIVersionAndKind(wanted.APIVersion, wanted.Kind)
	k, err := c.Kind(ctx, gvk)
	if k == nil && err == nil {
		err = fmt.Errorf("failed to find resource referenced by paramKind: '%s'", gvk)
	}
	return k, err
}

// parameters is an informer and a lister of a policy's parameters, for one write. It reads them in that write's
// transaction, so the write is judged again if they change before it commits.
type parameters struct {
	ctx       context.Context
	cluster   *Cluster
	kind      *kind.Kind
	namespace string
}

func (parameters) Informer() cache.SharedIndexInformer { return synced{} }
func (p parameters) Lister() cache.GenericLister       { return p }

func (p parameters) ByNamespace(namespace string) cache.GenericNamespaceLister {
	p.namespace = namespace
	return p
}

func (p parameters) Get(name string) (runtime.Object, error) {
	obj, err := p.cluster.Get(p.ctx, p.kind, p.kind.Subject(p.namespace, name))
	if obj == nil && err == nil {
		return nil, apierrors.NewNotFound(p.kind.GVR().GroupResource(), name)
	}
	return obj, err
}

func (p parameters) List(selector labels.Selector) (all []runtime.Object, _ error) {
	if p.kind.Unviewed {
		return nil, fmt.Errorf("%s can be parameters only by name", p.kind.Plural)
	}
	for entry := range view.Select(p.cluster.View(), kind.Of[kind.Object]{Kind: p.kind}, p.namespace, selector) {
		if obj, err := p.Get(entry.Subject.Name); err == nil {
			all = append(all, obj)
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return all, nil
}

// parameterAccess lets a user choose a policy's parameters only among what they may read, since its messages can quote them.
type parameterAccess struct {
	*admission.Handler
	cluster Cluster
}

func (p parameterAccess) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	switch obj := a.GetObject().(type) {
	case *v1.ValidatingAdmissionPolicy:
		old, _ := a.GetOldObject().(*v1.ValidatingAdmissionPolicy)
		if obj.Spec.ParamKind != nil && (old == nil || !equality.Semantic.DeepEqual(obj.Spec.ParamKind, old.Spec.ParamKind)) {
			return p.require(ctx, a, "paramKind", obj.Spec.ParamKind, &v1.ParamRef{})
		}
	case *v1.ValidatingAdmissionPolicyBinding:
		old, _ := a.GetOldObject().(*v1.ValidatingAdmissionPolicyBinding)
		if obj.Spec.ParamRef == nil || old != nil && obj.Spec.PolicyName == old.Spec.PolicyName && equality.Semantic.DeepEqual(obj.Spec.ParamRef, old.Spec.ParamRef) {
			return nil
		}
		var wanted *v1.ParamKind
		if policy, ok := view.Get(p.cluster.View(), policyKind, "", obj.Spec.PolicyName); ok {
			wanted = policy.Object.Spec.ParamKind
		}
		return p.require(ctx, a, "paramRef", wanted, obj.Spec.ParamRef)
	}
	return nil
}

// require takes whatever is not known yet, such as the kind for a policy that is still to be made, to be anything.
func (p parameterAccess) require(ctx context.Context, a admission.Attributes, specField string, wanted *v1.ParamKind, ref *v1.ParamRef) error {
	const anything = "*"
	read := authorizer.AttributesRecord{
		User: a.GetUserInfo(), Verb: "get", ResourceRequest: true,
		APIGroup: anything, Resource: anything, Namespace: ref.Namespace, Name: ref.Name,
	}
	if wanted != nil {
		read.APIGroup = schema.FromAPIVersionAndKind(wanted.APIVersion, wanted.Kind).Group
		if k, err := p.cluster.parameterKind(ctx, wanted); err == nil {
			read.Resource = k.Plural
		}
	}
	if decision, _, err := p.cluster.Authorizer.Authorize(ctx, read); decision == authorizer.DecisionAllow || err != nil {
		return err
	}
	return apierrors.NewInvalid(a.GetKind().GroupKind(), a.GetName(), field.ErrorList{field.Forbidden(field.NewPath("spec", specField),
		fmt.Sprintf("user %q may not get the parameters: %s %q of API group %q in namespace %q",
			read.User.GetName(), read.Resource, cmp.Or(read.Name, anything), read.APIGroup, cmp.Or(read.Namespace, anything)))})
}
