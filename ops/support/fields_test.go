// Package support_test holds Wake to its word that no field of a Pod or a Service is ignored in silence.
package support_test

import (
	"go/ast"
	"go/types"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
	"k8s.io/apimachinery/pkg/util/sets"

	"wake/schemas/core"
	"wake/schemas/kind"
)

const coreAPI = "k8s.io/api/core/v1"

// excused are the fields, as Type.Field, that Wake's code neither reads nor warns of. Each covers the fields below it.
var excused = map[string]string{
	"PreferredSchedulingTerm.Preference":       "component-helpers reads it",
	"PreferredSchedulingTerm.Weight":           "component-helpers reads it",
	"Toleration.Operator":                      "ToleratesTaint reads it",
	"Toleration.Value":                         "ToleratesTaint reads it",
	"PodAffinityTerm.MatchLabelKeys":           "it is merged into the selector when the pod is made",
	"PodAffinityTerm.MismatchLabelKeys":        "it is merged into the selector when the pod is made",
	"TopologySpreadConstraint.MatchLabelKeys":  "it is merged into the selector when the pod is made",
	"ObjectFieldSelector.APIVersion":           "only v1 is valid",
	"PersistentVolumeClaimTemplate.ObjectMeta": "its labels and annotations are the claim's, and the rest is refused",
	"PodSchedulingGate.Name":                   "any gate holds the pod",
	"ResourceRequirements.Claims":              "it is valid only beside resourceClaims, which is warned of",
	"VolumeResourceRequirements.Limits":        "it is warned of once it has an entry, which fill gives no map",
	"SecurityContext.ProcMount":                "Unmasked, its only value but the default, is warned of",
}

func TestEveryFieldIsActedOnOrWarnedOf(t *testing.T) {
	read, needed := fieldsReadBy(t, "wake/agent/...", "wake/reactors/..."), sets.New[string]()
	for _, k := range []*kind.Kind{core.Pods.Kind, core.Services.Kind} {
		for _, f := range silentFields(k, read) {
			if needed.Insert(f.name); excused[f.name] == "" {
				t.Errorf("a %s's %s (%s) is neither acted on nor warned of", k.GVK.Kind, f.path, f.name)
			}
		}
	}
	for name := range excused {
		if !needed.Has(name) {
			t.Errorf("%s needs its excuse no more", name)
		}
	}

	read.Delete("Container.WorkingDir")
	if !slices.Contains(silentFields(core.Pods.Kind, read), field{"Container.WorkingDir", "spec.containers[0].workingDir"}) {
		t.Error("a field that is no longer read goes unnoticed")
	}
}

type field struct{ name, path string }

// silentFields lists the topmost fields of a kind's spec that are not among those read, and get no warning when they are set.
func silentFields(k *kind.Kind, read sets.Set[string]) (silent []field) {
	obj := k.New()
	var walk func(v reflect.Value, path string)
	walk = func(v reflect.Value, path string) {
		owner := v.Type().Name()
		if owner == "EphemeralContainerCommon" { // the agent converts it
			owner = "Container"
		}
		for f, value := range v.Fields() {
			tag, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			here := field{owner + "." + f.Name, strings.TrimSuffix(path+"."+tag, ".")}
			inner, index := open(value)
			switch {
			case f.Anonymous && f.Type.PkgPath() == coreAPI:
				walk(inner, here.path)
			case warned(k, obj, inner, here.path):
			case !read.Has(here.name):
				silent = append(silent, here)
			case inner.Kind() == reflect.Struct && inner.Type().PkgPath() == coreAPI:
				walk(inner, here.path+index)
			}
			value.SetZero()
		}
	}
	walk(reflect.ValueOf(obj).Elem().FieldByName("Spec"), "spec")
	return silent
}

// open gives a pointer something to point to, and a list one item, and returns that and what it adds to a path.
func open(v reflect.Value) (inner reflect.Value, index string) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return v.Elem(), ""
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		return v.Index(0), "[0]"
	default:
		return v, ""
	}
}

// warned reports whether obj gets a warning about path, or what holds it, while v is empty or once it is full.
func warned(k *kind.Kind, obj kind.Object, v reflect.Value, path string) bool {
	about := func(warning string) bool {
		named, _, _ := strings.Cut(warning, ": ")
		return strings.HasPrefix(path+".", named+".")
	}
	if slices.ContainsFunc(k.Warn(obj), about) {
		return true
	}
	fill(v)
	defer v.SetZero()
	return slices.ContainsFunc(k.Warn(obj), about)
}

func fill(v reflect.Value) {
	switch v, _ = open(v); {
	case !v.CanSet():
	case v.Kind() == reflect.String:
		v.SetString("x")
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(1)
	case v.Kind() == reflect.Struct && v.Type().PkgPath() == coreAPI:
		for _, value := range v.Fields() {
			fill(value)
		}
	}
}

// mereRule matches the functions that look at a field without acting on it.
var mereRule = regexp.MustCompile(`^(?i:validate|default|warn)`)

// fieldsReadBy gives the fields of the core API, as Type.Field, that some packages read, themselves or through the functions
// in schemas that they name.
func fieldsReadBy(t *testing.T, patterns ...string) sets.Set[string] {
	mode := packages.NeedName | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo
	loaded, err := packages.Load(&packages.Config{Mode: mode}, append(patterns, "wake/schemas/...")...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("cannot load the source: %v", err)
	}
	type source struct {
		ast.Node
		info *types.Info
	}
	var pending []source
	helpers := map[string]source{}
	for _, pkg := range loaded {
		for _, file := range pkg.Syntax {
			if !strings.HasPrefix(pkg.PkgPath, "wake/schemas") {
				pending = append(pending, source{file, pkg.TypesInfo})
				continue
			}
			for _, declaration := range file.Decls {
				if function, ok := declaration.(*ast.FuncDecl); ok && !mereRule.MatchString(function.Name.Name) {
					helpers[pkg.TypesInfo.Defs[function.Name].(*types.Func).FullName()] = source{function, pkg.TypesInfo}
				}
			}
		}
	}
	read := sets.New[string]()
	for i := 0; i < len(pending); i++ {
		for node := range ast.Preorder(pending[i].Node) {
			switch info := pending[i].info; node := node.(type) {
			case *ast.SelectorExpr:
				read.Insert(selected(info.Selections[node]))
			case *ast.Ident:
				if function, ok := info.Uses[node].(*types.Func); ok {
					if helper, ok := helpers[function.Origin().FullName()]; ok {
						pending = append(pending, helper)
						delete(helpers, function.Origin().FullName())
					}
				}
			}
		}
	}
	return read
}

// selected names a field of the core API by the struct that declares it, and anything else "".
func selected(s *types.Selection) string {
	if s == nil || s.Kind() != types.FieldVal || s.Obj().Pkg().Path() != coreAPI {
		return ""
	}
	owner, name := s.Recv(), ""
	for _, index := range s.Index() {
		if pointer, ok := owner.Underlying().(*types.Pointer); ok {
			owner = pointer.Elem()
		}
		f := owner.Underlying().(*types.Struct).Field(index)
		if named, ok := types.Unalias(owner).(*types.Named); ok {
			name = named.Obj().Name() + "." + f.Name()
		}
		owner = f.Type()
	}
	return name
}
