package admissionregistration

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	policies "k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/cel/environment"

	"wake/schemas/check"
)

const (
	maxAuditAnnotations = 20
	maxAuditExpression  = 5 << 10 // bytes
)

var (
	identifier = regexp.MustCompile(`^[_a-zA-Z][_a-zA-Z0-9]*$`)
	reserved   = strings.Fields("as break const continue else false for function if import in let loop namespace null package return true var void while")
)

func validatePolicy(p *policy) field.ErrorList {
	spec := check.ClusterWide(&p.ObjectMeta, apivalidation.NameIsDNSSubdomain).Child("spec")
	check.NilOrOneOf(spec.Child("failurePolicy"), p.Spec.FailurePolicy, v1.Fail, v1.Ignore)
	if p.Spec.ParamKind != nil {
		validateParamKind(spec.Child("paramKind"), p.Spec.ParamKind)
	}
	if f, constraints := spec.Child("matchConstraints"), p.Spec.MatchConstraints; constraints == nil {
		f.Required("")
	} else if validateMatch(f, constraints); len(constraints.ResourceRules) == 0 {
		f.Child("resourceRules").Required("")
	}
	if len(p.Spec.Validations) == 0 && len(p.Spec.AuditAnnotations) == 0 {
		const detail = "a policy needs at least one of validations and auditAnnotations"
		spec.Child("validations").Required(detail)
		spec.Child("auditAnnotations").Required(detail)
	}

	compiler, err := plugincel.NewCompositedCompiler(Environment())
	if err != nil {
		return append(spec.Faults(), field.InternalError(spec.Path(), err))
	}
	e := expressions{compiler, plugincel.OptionalVariableDeclarations{HasParams: p.Spec.ParamKind != nil, HasAuthorizer: true}}
	validateConditions(spec.Child("matchConditions"), p.Spec.MatchConditions, e.scope)
	for i, variable := range p.Spec.Variables {
		e.declare(spec.Child("variables").Index(i), variable)
	}
	for i, rule := range p.Spec.Validations {
		e.validateRule(spec.Child("validations").Index(i), rule)
	}
	e.validateAuditAnnotations(spec.Child("auditAnnotations"), p)
	return spec.Faults()
}

func validateParamKind(f check.Field, k *v1.ParamKind) {
	if at := f.Child("apiVersion"); at.Need(k.APIVersion) {
		if gv, err := schema.ParseGroupVersion(k.APIVersion); err != nil {
			at.Invalid(k.APIVersion, err.Error())
		} else {
			at.May(gv.Group, validation.IsDNS1123Subdomain)
			at.Is(gv.Version, validation.IsDNS1035Label)
		}
	}
	f.Child("kind").Must(k.Kind, func(name string) []string { return validation.IsDNS1035Label(strings.ToLower(name)) })
}

// expressions checks those of one policy, each of which may use the variables before it.
type expressions struct {
	compiler *plugincel.CompositedCompiler
	scope    plugincel.OptionalVariableDeclarations
}

func (e expressions) declare(f check.Field, v v1.Variable) {
	switch {
	case blank(v.Name):
		f.Child("name").Required("")
	case !identifier.MatchString(v.Name) || slices.Contains(reserved, v.Name):
		f.Child("name").Invalid(v.Name, "must be a CEL identifier")
	}
	if blank(v.Expression) {
		f.Child("expression").Required("")
		return
	}
	variable := &policies.Variable{Name: v.Name, Expression: v.Expression}
	reportCompilation(f.Child("expression"), variable, e.compiler.CompileAndStoreVariable(variable, e.scope, environment.NewExpressions))
}

func (e expressions) validateRule(f check.Field, rule v1.Validation) {
	validateExpression(f.Child("expression"), e.compiler, &policies.ValidationCondition{Expression: rule.Expression}, e.scope)
	switch at := f.Child("messageExpression"); {
	case rule.MessageExpression == "":
	case blank(rule.MessageExpression):
		at.Invalid(rule.MessageExpression, "must not be blank")
	default:
		validateExpression(at, e.compiler, &policies.MessageExpressionCondition{MessageExpression: rule.MessageExpression},
			plugincel.OptionalVariableDeclarations{HasParams: e.scope.HasParams})
	}
	if rule.Message != "" && blank(rule.Message) || strings.ContainsAny(strings.TrimSpace(rule.Message), "\r\n") {
		f.Child("message").Invalid(rule.Message, "must be one line, and not blank")
	}
	check.NilOrOneOf(f.Child("reason"), rule.Reason,
		metav1.StatusReasonForbidden, metav1.StatusReasonInvalid, metav1.StatusReasonRequestEntityTooLarge)
}

func (e expressions) validateAuditAnnotations(f check.Field, p *policy) {
	if n := len(p.Spec.AuditAnnotations); n > maxAuditAnnotations {
		f.Invalid(n, fmt.Sprintf("must have at most %d items", maxAuditAnnotations))
	}
	seen := sets.New[string]()
	for i, a := range p.Spec.AuditAnnotations {
		key, value := f.Index(i).Child("key"), f.Index(i).Child("valueExpression")
		key.Is(p.Name+"/"+a.Key, validation.IsQualifiedName)
		check.Unique(key, seen, a.Key)
		if len(strings.TrimSpace(a.ValueExpression)) > maxAuditExpression {
			value.Required(fmt.Sprintf("must have at most %d bytes", maxAuditExpression))
		} else {
			validateExpression(value, e.compiler, &policies.AuditAnnotationCondition{ValueExpression: a.ValueExpression}, e.scope)
		}
	}
}
