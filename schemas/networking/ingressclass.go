package networking

import (
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/table"
)

const (
	// OwnClass is the IngressClass that every cluster has.
	OwnClass = "wake"
	// Controller is what the classes that Wake serves have in spec.controller.
	Controller = "wake/ingress"
)

// IngressClasses is the IngressClass kind.
var IngressClasses = kind.Define[networkingv1.IngressClassList](kind.Definition[*networkingv1.IngressClass]{
	Names: kind.Names{GVK: networkingv1.SchemeGroupVersion.WithKind("IngressClass"), Plural: "ingressclasses"},
	Rules: kind.Rules[*networkingv1.IngressClass]{
		Default: func(c *networkingv1.IngressClass) {
			if p := c.Spec.Parameters; p != nil && p.Scope == nil {
				p.Scope = new(networkingv1.IngressClassParametersReferenceScopeCluster)
			}
		},
		PrepareCreate: func(c *networkingv1.IngressClass) { c.Generation = 1 },
		PrepareUpdate: func(c, old *networkingv1.IngressClass) {
			if !equality.Semantic.DeepEqual(&c.Spec, &old.Spec) {
				c.Generation = old.Generation + 1
			}
		},
		Validate: validateIngressClass,
		ValidateUpdate: func(c, old *networkingv1.IngressClass) field.ErrorList {
			root := check.Update(&c.ObjectMeta, &old.ObjectMeta, validateIngressClass(c)...)
			root.Child("spec", "controller").Immutable(c.Spec.Controller, old.Spec.Controller)
			return root.Faults()
		},
		Warn: func(c *networkingv1.IngressClass) []string {
			f := check.Object().Child("spec", "parameters")
			f.Ignored(c.Spec.Controller == Controller && c.Spec.Parameters != nil, "its proxy has no parameters")
			return f.Warnings()
		},
		Cells:  ingressClassCells,
		Facets: func(c *networkingv1.IngressClass) kind.Facets { return kind.Facets{Spec: IsDefaultClass(c)} },
	},
	Columns: []table.Column{
		table.Name,
		table.Text("Controller", "What serves the Ingresses of the class."),
		table.Text("Parameters", "The object that configures the controller."),
		table.Age,
	},
})

// IsDefaultClass reports whether a class asks for the Ingresses that name none.
func IsDefaultClass(c *networkingv1.IngressClass) bool {
	return c.Annotations[networkingv1.AnnotationIsDefaultIngressClass] == "true"
}

func validateIngressClass(c *networkingv1.IngressClass) field.ErrorList {
	const longestController = 250
	spec := check.ClusterWide(&c.ObjectMeta, apivalidation.NameIsDNSSubdomain).Child("spec")
	controller := spec.Child("controller")
	controller.MaxBytes(len(c.Spec.Controller), longestController)
	spec.Add(validation.IsDomainPrefixedPath(controller.Path(), c.Spec.Controller)...)
	if p := c.Spec.Parameters; p != nil {
		checkClassParameters(spec.Child("parameters"), p)
	}
	return spec.Faults()
}

func checkClassParameters(f check.Field, p *networkingv1.IngressClassParametersReference) {
	const cluster, namespace = networkingv1.IngressClassParametersReferenceScopeCluster, networkingv1.IngressClassParametersReferenceScopeNamespace
	checkTypedReference(f, p.APIGroup, p.Kind, p.Name)
	switch {
	case p.Scope == nil:
		f.Child("scope").Required("")
	case !check.OneOf(f.Child("scope"), *p.Scope, cluster, namespace):
	case *p.Scope == cluster:
		f.Child("namespace").ForbiddenIf(p.Namespace != nil, "`parameters.scope` is set to 'Cluster'")
	case p.Namespace == nil:
		f.Child("namespace").Required("`parameters.scope` is set to 'Namespace'")
	default:
		f.Child("namespace").Is(*p.Namespace, validation.IsDNS1123Label)
	}
}

func ingressClassCells(c *networkingv1.IngressClass, now time.Time) []any {
	parameters := table.None
	if p := c.Spec.Parameters; p != nil {
		if parameters = p.Kind; p.APIGroup != nil {
			parameters += "." + *p.APIGroup
		}
		parameters += "/" + p.Name
	}
	return []any{c.Name, c.Spec.Controller, parameters, table.AgeOf(c, now)}
}
