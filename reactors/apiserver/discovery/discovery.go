// Package discovery tells clients which groups, versions and resources the API has: in one aggregated document for
// each of /api and /apis, and in the older form of one document a group version.
package discovery

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apiserver/pkg/endpoints/discovery/aggregated"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"

	"wake/reactors/apiserver/resources"
)

// Routes gives a handler for each path of discovery. address is the host and port that clients use.
func Routes(served []resources.Resource, address string) (map[string]http.Handler, error) {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, metav1.Unversioned)
	if err := apidiscoveryv2.AddToScheme(scheme); err != nil {
		return nil, fmt.Errorf("registering the discovery types: %w", err)
	}
	w := writer{serializer.NewCodecFactory(scheme)}

	routes := map[string]http.Handler{}
	coreVersions := &metav1.APIVersions{
		ServerAddressByClientCIDRs: []metav1.ServerAddressByClientCIDR{{ClientCIDR: "0.0.0.0/0", ServerAddress: address}},
	}
	groups := &metav1.APIGroupList{}
	var core, named apidiscoveryv2.APIGroupDiscoveryList
	for _, g := range byGroup(served) {
		for _, v := range g.versions {
			routes["/"+resources.Prefix(v.GroupVersion)] = w.plain(v.resourceList())
		}
		if g.name == "" {
			coreVersions.Versions = []string{g.versions[0].Version}
			core.Items = append(core.Items, g.aggregated())
			continue
		}
		routes["/apis/"+g.name] = w.plain(new(g.summary()))
		groups.Groups = append(groups.Groups, g.summary())
		named.Items = append(named.Items, g.aggregated())
	}
	var err error
	if routes["/api"], err = w.root(coreVersions, &core); err != nil {
		return nil, err
	}
	routes["/apis"], err = w.root(groups, &named)
	return routes, err
}

// writer copies each document before it is sent, because encoding writes to an object.
type writer struct{ codecs serializer.CodecFactory }

func (d writer) plain(document runtime.Object) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		responsewriters.WriteObjectNegotiated(d.codecs, negotiation.DefaultEndpointRestrictions, schema.GroupVersion{},
			w, r, http.StatusOK, document.DeepCopyObject(), false)
	})
}

// root serves the aggregated document to a client that accepts it.
func (d writer) root(older runtime.Object, whole *apidiscoveryv2.APIGroupDiscoveryList) (http.Handler, error) {
	encoded, err := json.Marshal(whole)
	if err != nil {
		return nil, fmt.Errorf("encoding aggregated discovery: %w", err)
	}
	etag, fallback := fmt.Sprintf("%X", sha256.Sum256(encoded)), d.plain(older)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		accepted, _ := negotiation.NegotiateMediaTypeOptions(r.Header.Get("Accept"), d.codecs.SupportedMediaTypes(), aggregated.DiscoveryEndpointRestrictions)
		if !aggregated.IsAggregatedDiscoveryGVK(accepted.Convert) || accepted.Convert.GroupVersion() != apidiscoveryv2.SchemeGroupVersion {
			fallback.ServeHTTP(w, r)
			return
		}
		aggregated.ServeHTTPWithETag(whole.DeepCopy(), etag, apidiscoveryv2.SchemeGroupVersion, d.codecs, w, r)
	}), nil
}
