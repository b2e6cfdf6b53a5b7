package core

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/podspec"
	"wake/schemas/table"
)

// LimitRanges is the LimitRange kind.
var LimitRanges = kind.Define[corev1.LimitRangeList](kind.Definition[*corev1.LimitRange]{
	Names: kind.Names{
		GVK: corev1.SchemeGroupVersion.WithKind("LimitRange"), Plural: "limitranges", Namespaced: true,
		ShortNames: []string{"limits"},
	},
	Traits: kind.Traits{CreateOnUpdate: true},
	Rules: kind.Rules[*corev1.LimitRange]{
		Default:  defaultLimitRange,
		Validate: validateLimitRange,
		ValidateUpdate: func(r, old *corev1.LimitRange) field.ErrorList {
			return check.Update(&r.ObjectMeta, &old.ObjectMeta, validateLimitRange(r)...).Faults()
		},
		Cells: func(r *corev1.LimitRange, _ time.Time) []any {
			return []any{r.Name, r.CreationTimestamp.UTC().Format(time.RFC3339)}
		},
		Facets: func(r *corev1.LimitRange) kind.Facets { return kind.Facets{Spec: &r.Spec} },
	},
	Columns: []table.Column{table.Name, {Name: "Created At", Type: "date", Description: "When the object was created."}},
})

func defaultLimitRange(r *corev1.LimitRange) {
	for i := range r.Spec.Limits {
		item := &r.Spec.Limits[i]
		podspec.RoundUp(item.Max, item.Min, item.Default, item.DefaultRequest, item.MaxLimitRequestRatio)
		if item.Type == corev1.LimitTypeContainer {
			podspec.Supplement(&item.Default, item.Max)
			podspec.Supplement(&item.DefaultRequest, item.Default)
			podspec.Supplement(&item.DefaultRequest, item.Min)
		}
	}
}

func validateLimitRange(r *corev1.LimitRange) field.ErrorList {
	root, types := check.Namespaced(&r.ObjectMeta, apivalidation.NameIsDNSSubdomain), sets.New[corev1.LimitType]()
	for i, item := range r.Spec.Limits {
		f := root.Child("spec", "limits").Index(i)
		checkLimitType(f.Child("type"), item.Type)
		check.Unique(f.Child("type"), types, item.Type)
		switch item.Type {
		case corev1.LimitTypePod:
			const containersOnly = "may not be set when `type` is Pod"
			f.Child("default").ForbiddenIf(len(item.Default) > 0, containersOnly)
			f.Child("defaultRequest").ForbiddenIf(len(item.DefaultRequest) > 0, containersOnly)
			item.Default, item.DefaultRequest = nil, nil
		case corev1.LimitTypePersistentVolumeClaim:
			_, least := item.Min[corev1.ResourceStorage]
			if _, most := item.Max[corev1.ResourceStorage]; !least && !most {
				f.Child("limits").Required("a minimum or a maximum of storage") // path as in Kubernetes
			}
		case corev1.LimitTypeContainer:
		}
		checkLimitNames(f, &item)
		checkLimitOrder(f, &item)
		checkLimitRatios(f.Child("maxLimitRequestRatio"), &item)
	}
	return root.Faults()
}

func checkLimitType(f check.Field, t corev1.LimitType) {
	standard := []corev1.LimitType{corev1.LimitTypePod, corev1.LimitTypeContainer, corev1.LimitTypePersistentVolumeClaim}
	if f.Is(string(t), validation.IsQualifiedName) && !strings.Contains(string(t), "/") && !slices.Contains(standard, t) {
		f.Invalid(t, "must be Container, Pod, PersistentVolumeClaim, or a name with a domain")
	}
}

// bound is one of an item's lists of amounts.
type bound struct {
	field   string
	amounts corev1.ResourceList
}

func boundsOf(item *corev1.LimitRangeItem) (least, request, limit, most bound) {
	return bound{"min", item.Min}, bound{"defaultRequest", item.DefaultRequest}, bound{"default", item.Default}, bound{"max", item.Max}
}

func checkLimitNames(item check.Field, limits *corev1.LimitRangeItem) {
	least, request, limit, most := boundsOf(limits)
	for _, b := range []bound{least, request, limit, most, {"maxLimitRequestRatio", limits.MaxLimitRequestRatio}} {
		for _, name := range check.Keys(b.amounts) {
			switch f := item.Child(b.field).Key(string(name)); {
			case limits.Type == corev1.LimitTypePod || limits.Type == corev1.LimitTypeContainer:
				podspec.CheckContainerResourceName(f, name)
			case name != corev1.ResourceStorage:
				checkQuotaResourceName(f, name)
			}
		}
	}
}

func checkLimitOrder(f check.Field, item *corev1.LimitRangeItem) {
	least, request, limit, most := boundsOf(item)
	for _, pair := range []struct{ low, high, blamed bound }{
		{least, most, least},
		{least, request, request}, {request, most, request}, {request, limit, request},
		{least, limit, limit}, {limit, most, limit},
	} {
		for _, name := range check.Keys(pair.low.amounts) {
			low, blamed := pair.low.amounts[name], pair.blamed.amounts[name]
			if high, ok := pair.high.amounts[name]; ok && low.Cmp(high) > 0 {
				f.Child(pair.blamed.field).Key(string(name)).Invalid(blamed.String(),
					fmt.Sprintf("%s value %s is greater than %s value %s", pair.low.field, &low, pair.high.field, &high))
			}
		}
	}
	for _, name := range check.Keys(request.amounts) {
		amount := request.amounts[name]
		if whole, ok := limit.amounts[name]; ok && podspec.IsExclusive(name) && amount.Cmp(whole) != 0 {
			f.Child(request.field).Key(string(name)).Invalid(amount.String(), fmt.Sprintf("must equal the default of %s, as %s cannot be overcommitted", &whole, name))
		}
	}
}

func checkLimitRatios(f check.Field, item *corev1.LimitRangeItem) {
	for _, name := range check.Keys(item.MaxLimitRequestRatio) {
		ratio := item.MaxLimitRequestRatio[name]
		if ratio.CmpInt64(1) < 0 {
			f.Key(string(name)).Invalid(ratio.String(), "must be at least 1")
		}
		least, hasLeast := item.Min[name]
		if most, hasMost := item.Max[name]; hasLeast && hasMost && podspec.CompareRatio(most, least, ratio) < 0 {
			f.Key(string(name)).Invalid(ratio.String(), fmt.Sprintf("is greater than max/min, which is %s/%s", &most, &least))
		}
	}
}
