package discovery

import (
	"cmp"
	"slices"
	"strings"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/reactors/apiserver/resources"
)

type group struct {
	name string
	// versions starts with the preferred one.
	versions []*version
}

type version struct {
	schema.GroupVersion
	resources []resources.Resource
}

// byGroup keeps the order in which groups and versions first appear.
func byGroup(served []resources.Resource) []*group {
	var groups []*group
	for _, r := range served {
		gv := r.GVR.GroupVersion()
		i := slices.IndexFunc(groups, func(g *group) bool { return g.name == gv.Group })
		if i < 0 {
			i, groups = len(groups), append(groups, &group{name: gv.Group})
		}
		g := groups[i]
		j := slices.IndexFunc(g.versions, func(v *version) bool { return v.GroupVersion == gv })
		if j < 0 {
			j, g.versions = len(g.versions), append(g.versions, &version{GroupVersion: gv})
		}
		g.versions[j].resources = append(g.versions[j].resources, r)
	}
	for _, g := range groups {
		for _, v := range g.versions {
			slices.SortFunc(v.resources, func(a, b resources.Resource) int {
				return slices.Compare([]string{a.GVR.Resource, a.Subresource}, []string{b.GVR.Resource, b.Subresource})
			})
		}
	}
	return groups
}

func (g *group) summary() metav1.APIGroup {
	summary := metav1.APIGroup{Name: g.name}
	for _, v := range g.versions {
		summary.Versions = append(summary.Versions, metav1.GroupVersionForDiscovery{GroupVersion: v.String(), Version: v.Version})
	}
	summary.PreferredVersion = summary.Versions[0]
	return summary
}

func (v *version) resourceList() *metav1.APIResourceList {
	list := &metav1.APIResourceList{GroupVersion: v.String()}
	for _, r := range v.resources {
		list.APIResources = append(list.APIResources, describe(r))
	}
	return list
}

func describe(r resources.Resource) metav1.APIResource {
	described := metav1.APIResource{Name: r.Name(), Namespaced: r.Namespaced, Kind: r.GVK.Kind, Verbs: r.Verbs}
	if r.GVK.GroupVersion() != r.GVR.GroupVersion() {
		described.Group, described.Version = r.GVK.Group, r.GVK.Version
	}
	if r.Subresource == "" {
		described.SingularName = strings.ToLower(r.GVK.Kind)
	}
	if r.IsCollection() {
		described.ShortNames, described.Categories = r.Stored.ShortNames, r.Stored.Categories
		described.SingularName = cmp.Or(r.Stored.Singular, described.SingularName)
	}
	return described
}

func (g *group) aggregated() apidiscoveryv2.APIGroupDiscovery {
	whole := apidiscoveryv2.APIGroupDiscovery{ObjectMeta: metav1.ObjectMeta{Name: g.name}}
	for _, v := range g.versions {
		whole.Versions = append(whole.Versions, apidiscoveryv2.APIVersionDiscovery{
			Version: v.Version, Resources: v.aggregated(), Freshness: apidiscoveryv2.DiscoveryFreshnessCurrent,
		})
	}
	return whole
}

// aggregated nests each subresource in its parent, which the order of resources puts just before it.
func (v *version) aggregated() []apidiscoveryv2.APIResourceDiscovery {
	var all []apidiscoveryv2.APIResourceDiscovery
	for _, r := range v.resources {
		response := new(metav1.GroupVersionKind(r.GVK))
		if r.Subresource != "" {
			parent := &all[len(all)-1]
			parent.Subresources = append(parent.Subresources, apidiscoveryv2.APISubresourceDiscovery{
				Subresource: r.Subresource, ResponseKind: response, Verbs: r.Verbs,
			})
			continue
		}
		scope, described := apidiscoveryv2.ScopeCluster, describe(r)
		if r.Namespaced {
			scope = apidiscoveryv2.ScopeNamespace
		}
		all = append(all, apidiscoveryv2.APIResourceDiscovery{
			Resource: r.GVR.Resource, ResponseKind: response, Scope: scope, Verbs: r.Verbs,
			SingularResource: described.SingularName, ShortNames: described.ShortNames, Categories: described.Categories,
		})
	}
	return all
}
