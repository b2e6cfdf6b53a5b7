package custom_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// rename is a conversion webhook. What is spec.keep in v1 is spec.copies in v2beta1.
func rename(w http.ResponseWriter, r *http.Request) {
	var review apiextensionsv1.ConversionReview
	must(0, json.NewDecoder(r.Body).Decode(&review))
	from, to := "keep", "copies"
	if review.Request.DesiredAPIVersion == "example.com/v1" {
		from, to = to, from
	}
	review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, raw := range review.Request.Objects {
		var obj map[string]any
		must(0, json.Unmarshal(raw.Raw, &obj))
		obj["apiVersion"] = review.Request.DesiredAPIVersion
		if spec, _ := obj["spec"].(map[string]any); spec[from] != nil {
			spec[to] = spec[from]
			delete(spec, from)
		}
		review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Raw: must(json.Marshal(obj))})
	}
	w.Header().Set("Content-Type", "application/json")
	must(0, json.NewEncoder(w).Encode(review))
}

func (c cluster) convertByWebhook() *httptest.Server {
	hook := httptest.NewTLSServer(http.HandlerFunc(rename))
	c.t.Cleanup(hook.Close)
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw}))
	c.merge(definition, fmt.Sprintf("spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: %q, caBundle: %s}}}}", hook.URL, ca)).ok()
	return hook
}

const betaNightly = "{apiVersion: example.com/v2beta1, kind: Backup, metadata: {name: nightly}, spec: {source: db, copies: 3}}"

func TestWithoutAWebhookVersionsDifferOnlyByPruning(t *testing.T) {
	c := up(t)
	c.create(betaBackups, betaNightly).is("apiVersion", "example.com/v2beta1").is("spec", "{source:db}")
	c.get(nightly).is("apiVersion", "example.com/v1").is("spec", "{keep:7,source:db}")
	c.create(backups, betaNightly).refused("does not match the expected API version")
}

func TestAWebhookConvertsBetweenVersions(t *testing.T) {
	c := up(t)
	hook := c.convertByWebhook()
	c.send("PATCH", betaBackups+"/nightly?fieldManager=alice", string(types.ApplyYAMLPatchType), betaNightly).is("spec.copies", "3")
	c.get(nightly).is("spec", "{keep:3,source:db}")
	c.send("PATCH", nightly+"?fieldManager=bob", string(types.ApplyYAMLPatchType), backup("name: nightly", "keep: 4")).refused(`conflict with "alice"`)
	c.get(betaBackups).has("items", "spec:{copies:3,source:db}")
	then := "/at/" + c.Head()

	c.redefine("[{op: replace, path: /spec/versions/0/storage, value: false}, {op: replace, path: /spec/versions/1/storage, value: true}]").
		is("status.storedVersions", "[v1,v2beta1]")
	c.redefine("[{op: remove, path: /spec/versions/0}]").refused("status.storedVersions[0]")
	c.merge(nightly, "spec: {keep: 5}").is("spec.keep", "5")

	hook.Close()
	c.get(nightly).refused("conversion webhook")
	c.get(betaBackups+"/nightly").is("spec.copies", "5")
	c.get(then+nightly).is("spec.keep", "3")
	c.get(then+"/apis/example.com").is("versions", "[{groupVersion:example.com/v1,version:v1}]")
	c.delete(definition).ok()
	c.awaitGone(definition)
}
