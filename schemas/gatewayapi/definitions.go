package gatewayapi

//go:generate go run wake/ops/bundle definitions

import (
	"compress/gzip"
	"embed"
	"encoding/json"
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/gateway-api/pkg/consts"

	"wake/schemas/apiextensions"
	"wake/schemas/kind"
)

//go:embed definitions/*.json.gz
var definitions embed.FS

// bundledUID stands in for the uid that a definition on the log has.
const bundledUID types.UID = "bundled-" + consts.BundleVersion

// IsBundled tells a definition that came with the binary from one on the log.
func IsBundled(d *apiextensions.Definition) bool { return d.UID == bundledUID }

var outlines = func() map[string]*apiextensions.Definition {
	all := map[string]*apiextensions.Definition{}
	for _, k := range Kinds.All() {
		all[k.Resource()] = outline(k)
	}
	return all
}()

// Outline gives as much of a resource's bundled definition as discovery needs, or nil if it has none. Callers do not change it.
func Outline(resource string) *apiextensions.Definition { return outlines[resource] }

func outline(k *kind.Kind) *apiextensions.Definition {
	d := &apiextensions.Definition{Spec: apiextensionsv1.CustomResourceDefinitionSpec{
		Group: k.GVK.Group, Scope: apiextensionsv1.ClusterScoped,
		Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: k.Plural, Kind: k.GVK.Kind, ShortNames: k.ShortNames, Categories: k.Categories},
	}}
	if d.Name = k.Resource(); k.Namespaced {
		d.Spec.Scope = apiextensionsv1.NamespaceScoped
	}
	for _, name := range []string{"v1", "v1beta1"} {
		v := apiextensionsv1.CustomResourceDefinitionVersion{Name: name, Served: true, Storage: (name == "v1") != (k == ReferenceGrants.Kind)}
		if v.Subresources = new(apiextensionsv1.CustomResourceSubresources); k.PrepareStatus != nil {
			v.Subresources.Status = &apiextensionsv1.CustomResourceSubresourceStatus{}
		}
		d.Spec.Versions = append(d.Spec.Versions, v)
	}
	return establish(d)
}

// Bundled unpacks the whole definition of a resource that has an Outline.
func Bundled(resource string) (*apiextensions.Definition, error) {
	plural, _, _ := strings.Cut(resource, ".")
	packed, err := definitions.Open("definitions/" + plural + ".json.gz")
	if err != nil {
		return nil, err
	}
	defer packed.Close()
	d := new(apiextensions.Definition)
	text, err := gzip.NewReader(packed)
	if err == nil {
		err = json.NewDecoder(text).Decode(d)
	}
	if err != nil {
		return nil, fmt.Errorf("unpacking the definition of %s: %w", resource, err)
	}
	return establish(d), nil
}

func establish(d *apiextensions.Definition) *apiextensions.Definition {
	apiextensions.CustomResourceDefinitions.Default(d)
	d.UID, d.Status.AcceptedNames = bundledUID, d.Spec.Names
	d.Status.Conditions = []apiextensions.Condition{{Type: apiextensionsv1.Established, Status: apiextensionsv1.ConditionTrue}}
	return d
}
