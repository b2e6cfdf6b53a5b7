package admissionregistration

import (
	"strings"
	"sync"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/cel/environment"

	"wake/schemas/check"
)

const maxConditions = 64

// Environment is the CEL that policies and match conditions are written in. It takes time and memory to build, so it
// waits for the first of them.
var Environment = sync.OnceValue(func() *environment.EnvSet {
	return environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion())
})

// plainCompiler is for expressions that have no variables.
var plainCompiler = sync.OnceValue(func() plugincel.Compiler { return plugincel.NewCompiler(Environment()) })

func blank(text string) bool { return strings.TrimSpace(text) == "" }

// validateExpression checks that there is an expression, and that it compiles to the type that its place calls for.
func validateExpression(f check.Field, compiler plugincel.Compiler, expression plugincel.ExpressionAccessor, scope plugincel.OptionalVariableDeclarations) {
	if blank(expression.GetExpression()) {
		f.Required("")
		return
	}
	reportCompilation(f, expression, compiler.CompileCELExpression(expression, scope, environment.NewExpressions))
}

func reportCompilation(f check.Field, expression plugincel.ExpressionAccessor, result plugincel.CompilationResult) {
	if result.Error != nil {
		f.Add(field.Invalid(f.Path(), expression.GetExpression(), result.Error.Detail))
	}
}

func validateConditions(f check.Field, conditions []v1.MatchCondition, scope plugincel.OptionalVariableDeclarations) {
	f.MaxItems(len(conditions), maxConditions)
	seen := sets.New[string]()
	for i, condition := range conditions {
		validateExpression(f.Index(i).Child("expression"), plainCompiler(), (*matchconditions.MatchCondition)(&condition), scope)
		if name := f.Index(i).Child("name"); name.Need(condition.Name) {
			name.Is(condition.Name, validation.IsQualifiedName)
			check.Unique(name, seen, condition.Name)
		}
	}
}
