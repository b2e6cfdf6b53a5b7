package apiextensions

import (
	"context"
	"fmt"
	"slices"

	internal "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	schemavalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// The checks of a schema, its defaults and the cost of its rules are the library's, which works on a type of its own.
// Their context serves only to interrupt a rule, and the rules' budget bounds them already.

func internalize(d *Definition) (*internal.CustomResourceDefinition, field.ErrorList) {
	out := &internal.CustomResourceDefinition{}
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(d.DeepCopy(), out, nil); err != nil {
		return nil, field.ErrorList{field.Invalid(field.NewPath("spec"), field.OmitValueType{}, err.Error())}
	}
	return out, nil
}

func validate(d *Definition) field.ErrorList {
	converted, faults := internalize(d)
	if faults != nil {
		return faults
	}
	if isBuiltinGroup(d.Spec.Group) {
		faults = append(faults, field.Invalid(field.NewPath("spec", "group"), d.Spec.Group, "is the group of built-in kinds"))
	}
	return append(faults, validation.ValidateCustomResourceDefinition(context.Background(), converted)...)
}

func validateUpdate(d, old *Definition) field.ErrorList {
	return validatePair(d, old, validation.ValidateCustomResourceDefinitionUpdate)
}

func validateStatus(d, old *Definition) field.ErrorList {
	return validatePair(d, old, validation.ValidateUpdateCustomResourceDefinitionStatus)
}

func validatePair(d, old *Definition, check func(_ context.Context, d, old *internal.CustomResourceDefinition) field.ErrorList) field.ErrorList {
	after, afterFaults := internalize(d)
	before, beforeFaults := internalize(old)
	if faults := slices.Concat(afterFaults, beforeFaults); len(faults) > 0 {
		return faults
	}
	return check(context.Background(), after, before)
}

// warn names the formats that no value is checked against.
func warn(d *Definition) (warnings []string) {
	converted, faults := internalize(d)
	if faults != nil {
		return nil
	}
	validation.HasSchemaWith(&converted.Spec, func(s *internal.JSONSchemaProps) bool {
		if s.Format != "" {
			typed := &spec.Schema{SchemaProps: spec.SchemaProps{Type: []string{s.Type}, Format: s.Format}}
			for _, format := range schemavalidation.GetUnrecognizedFormats(typed, environment.DefaultCompatibilityVersion()) {
				warnings = append(warnings, fmt.Sprintf("unrecognized format %q", format))
			}
		}
		return false
	})
	slices.Sort(warnings)
	return slices.Compact(warnings)
}
