package custom_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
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

func (c cluster) convertBy(handler http.HandlerFunc) *httptest.Server {
	hook := httptest.NewTLSServer(handler)
	c.t.Cleanup(hook.Close)
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw}))
	c.merge(definition, fmt.Sprintf("spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: %q, caBundle: %s}}}}", hook.URL, ca)).ok()
	return hook
}

const (
	betaNightly = "{apiVersion: example.com/v2beta1, kind: Backup, metadata: {name: nightly}, spec: {source: db, copies: 3}}"
	storeAsBeta = "[{op: replace, path: /spec/versions/0/storage, value: false}, {op: replace, path: /spec/versions/1/storage, value: true}]"
)

func TestWithoutAWebhookVersionsDifferOnlyByPruning(t *testing.T) {
	c := up(t)
	c.create(betaBackups, betaNightly).is("apiVersion", "example.com/v2beta1").is("spec", "{source:db}")
	c.get(nightly).is("apiVersion", "example.com/v1").is("spec", "{keep:7,source:db}")
	c.create(backups, betaNightly).refused("does not match the expected API version")
}

func TestAWebhookConvertsBetweenVersions(t *testing.T) {
	c := up(t)
	hook := c.convertBy(rename)
	c.send("PATCH", betaBackups+"/nightly?fieldManager=alice", string(types.ApplyYAMLPatchType), betaNightly).is("spec.copies", "3")
	c.get(nightly).is("spec", "{keep:3,source:db}")
	c.send("PATCH", nightly+"?fieldManager=bob", string(types.ApplyYAMLPatchType), backup("name: nightly", "keep: 4")).refused(`conflict with "alice"`)
	c.get(betaBackups).has("items", "spec:{copies:3,source:db}")
	then := "/at/" + c.Head()

	c.redefine(storeAsBeta).is("status.storedVersions", "[v1,v2beta1]")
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

func TestAStalledConversionHoldsUpNoOtherDeletion(t *testing.T) {
	const shop = "/api/v1/namespaces/shop"
	c, released := up(t), make(chan struct{})
	letGo := sync.OnceFunc(func() { close(released) })
	defer letGo()
	var called atomic.Bool
	c.convertBy(func(w http.ResponseWriter, r *http.Request) {
		called.Store(true)
		<-released
		rename(w, r)
	})
	c.create("/api/v1/namespaces", "{metadata: {name: shop}}").ok()
	c.create(shop+"/configmaps", "{metadata: {name: settings}}").ok()
	c.create("/apis/example.com/v1/namespaces/shop/backups", backup("name: nightly", "source: db")).ok()
	c.redefine(storeAsBeta).ok()

	c.delete(shop).ok()
	c.Until("a call", called.Load)
	c.awaitGone(shop + "/configmaps/settings")
	c.get("/api/v1/events?fieldSelector=reason=FailedDelete").is("items", "[]") // so the call has not timed out
	letGo()
	c.awaitGone(shop)
}

func TestAWatchResumesPastAChangeThatCouldNotBeConverted(t *testing.T) {
	c := up(t)
	var down atomic.Bool
	c.convertBy(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			http.Error(w, "restarting", http.StatusBadGateway)
			return
		}
		rename(w, r)
	})
	target := betaBackups + "?watch=true&resourceVersion=" + c.Head()
	first := func() string {
		stream := must(c.request("GET", target).Stream(t.Context()))
		defer stream.Close()
		var change metav1.WatchEvent
		must(0, json.NewDecoder(stream).Decode(&change))
		return change.Type + " " + string(change.Object.Raw)
	}
	c.create(backups, backup("name: nightly", "source: db, keep: 3")).ok()
	down.Store(true)
	contains(t, first(), "ERROR", "conversion webhook")
	down.Store(false)
	contains(t, first(), "ADDED", `"copies":3`)
}

func TestAFailedConversionIsNeverTheRequestsFault(t *testing.T) {
	c := up(t)
	var calls, failing atomic.Int32
	c.convertBy(func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == failing.Load() {
			http.Error(w, "restarting", http.StatusBadGateway)
			return
		}
		rename(w, r)
	})
	for failing.Store(1); ; failing.Add(1) {
		calls.Store(0)
		err := c.create(betaBackups, betaNightly).err
		if err == nil {
			return
		} else if !apierrors.IsInternalError(err) {
			t.Fatalf("when call %d fails, the error is a %s: %v", failing.Load(), apierrors.ReasonForError(err), err)
		}
	}
}
