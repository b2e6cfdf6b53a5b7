package configured

import (
	"context"
	"sync"

	v1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/cel/environment"

	"wake/schemas/admissionregistration"
)

// onDemand is a policy that is compiled when a request first matches it, so that no other request waits for that.
type onDemand func() validating.Validator

func compileOnDemand(policy *v1.ValidatingAdmissionPolicy) onDemand {
	return sync.OnceValue(func() validating.Validator { return compile(policy) })
}

func (compiled onDemand) CompileError() error { return compiled().CompileError() }

func (compiled onDemand) Validate(
	ctx context.Context, resource schema.GroupVersionResource, a *admission.VersionedAttributes, parameter runtime.Object,
	namespace *corev1.Namespace, budget int64, authz authorizer.UnconditionalAuthorizer,
) validating.ValidateResult {
	return compiled().Validate(ctx, resource, a, parameter, namespace, budget, authz)
}

func compile(policy *v1.ValidatingAdmissionPolicy) validating.Validator {
	spec := &policy.Spec
	compiler, err := plugincel.NewCompositedCompiler(admissionregistration.Environment())
	if err != nil {
		return validating.NewValidator(nil, nil, nil, nil, spec.FailurePolicy, err)
	}
	scope := plugincel.OptionalVariableDeclarations{HasParams: spec.ParamKind != nil, HasAuthorizer: true}
	for _, v := range spec.Variables {
		compiler.CompileAndStoreVariable(&validating.Variable{Name: v.Name, Expression: v.Expression}, scope, environment.StoredExpressions)
	}
	var conditions, rules, messages, annotations []plugincel.ExpressionAccessor
	for i := range spec.MatchConditions {
		conditions = append(conditions, (*matchconditions.MatchCondition)(&spec.MatchConditions[i]))
	}
	for i, rule := range spec.Validations {
		rules = append(rules, &validating.ValidationCondition{Expression: rule.Expression, Message: rule.Message, Reason: rule.Reason})
		if messages = append(messages, nil); rule.MessageExpression != "" {
			messages[i] = &validating.MessageExpressionCondition{MessageExpression: rule.MessageExpression}
		}
	}
	for _, a := range spec.AuditAnnotations {
		annotations = append(annotations, &validating.AuditAnnotationCondition{Key: a.Key, ValueExpression: a.ValueExpression})
	}

	all := func(expressions []plugincel.ExpressionAccessor) plugincel.ConditionEvaluator {
		return compiler.CompileCondition(expressions, scope, environment.StoredExpressions)
	}
	var matcher matchconditions.Matcher
	if conditions != nil {
		matcher = matchconditions.NewMatcher(all(conditions), spec.FailurePolicy, "policy", "validate", policy.Name)
	}
	// A message may not ask the authorizer.
	wording := compiler.CompileCondition(messages, plugincel.OptionalVariableDeclarations{HasParams: scope.HasParams}, environment.StoredExpressions)
	return validating.NewValidator(all(rules), matcher, all(annotations), wording, spec.FailurePolicy, nil)
}
