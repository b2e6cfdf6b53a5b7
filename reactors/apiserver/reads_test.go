package apiserver_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/websocket"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/openapi3"
	"k8s.io/client-go/rest"

	"wake/schemas"
)

func TestListsSelectAndPage(t *testing.T) {
	c := start(t)
	ctx, pods := t.Context(), c.CoreV1().Pods(ns)
	for name, node := range map[string]string{"a": "n1", "b": "n2", "c": "n1", "d": "n1"} {
		must(pods.Create(ctx, newPod(name, node), create))(t)
	}
	options := metav1.ListOptions{FieldSelector: "spec.nodeName=n1", Limit: 2}
	first := must(pods.List(ctx, options))(t)
	check(t, pods.Delete(ctx, "d", *metav1.NewDeleteOptions(0)))
	options.Continue = first.Continue
	var names string
	for _, pod := range slices.Concat(first.Items, must(pods.List(ctx, options))(t).Items) {
		names += pod.Name
	}
	equal(t, "the pages of one moment", names, "acd")
}

func TestListsComeAsTablesOrAsMetadata(t *testing.T) {
	c := start(t)
	must(c.CoreV1().ConfigMaps(ns).Create(t.Context(), newConfigMap("settings"), create))(t)
	c.send(c.admin, "GET "+configMaps, "", "Accept", "application/json;as=Table;g=meta.k8s.io;v=v1").
		is(t, http.StatusOK, `"name":"Data"`, `"cells":["settings",1,`, `"kind":"PartialObjectMetadata"`)
	partial := c.send(c.admin, "GET "+configMaps, "", "Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")
	partial.is(t, http.StatusOK, `"name":"settings"`)
	equal(t, "data among the metadata", strings.Contains(partial.body, `"red"`), false)
}

func TestAWatchStartsWithWhatExistsAndFollows(t *testing.T) {
	c := start(t)
	ctx, maps := t.Context(), c.CoreV1().ConfigMaps(ns)
	must(maps.Create(ctx, newConfigMap("old"), create))(t)
	w := must(maps.Watch(ctx, metav1.ListOptions{
		SendInitialEvents: new(true), AllowWatchBookmarks: true, ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan,
	}))(t)
	defer w.Stop()
	next := func() string {
		change := <-w.ResultChan()
		obj := change.Object.(*corev1.ConfigMap)
		return fmt.Sprint(change.Type, " ", obj.Name, obj.Annotations[metav1.InitialEventsAnnotationKey])
	}
	equal(t, "the first event", next(), "ADDED old")
	equal(t, "the end of the initial events", next(), "BOOKMARK true")
	check(t, maps.Delete(ctx, "old", remove))
	equal(t, "the next event", next(), "DELETED old")
}

func TestAWatchRunsOverAWebSocket(t *testing.T) {
	c := start(t)
	must(c.CoreV1().ConfigMaps(ns).Create(t.Context(), newConfigMap("old"), create))(t)
	config := must(websocket.NewConfig(strings.Replace(c.front.URL, "https", "wss", 1)+configMaps+"?watch=true", c.front.URL))(t)
	config.TlsConfig = must(rest.TLSConfigFor(c.admin))(t)
	socket := must(config.DialContext(t.Context()))(t)
	var change metav1.WatchEvent
	check(t, websocket.JSON.Receive(socket, &change))
	equal(t, "the event", change.Type, string(watch.Added))
	check(t, socket.Close())
}

func TestEventsAreServedInBothGroups(t *testing.T) {
	c := start(t)
	ctx, group := t.Context(), c.EventsV1().Events(ns)
	regarding := metav1.ListOptions{FieldSelector: "regarding.name=web"}
	w := must(group.Watch(ctx, regarding))(t)
	defer w.Stop()
	must(group.Create(ctx, &eventsv1.Event{
		ObjectMeta: named("web.1"), EventTime: metav1.NowMicro(), Type: "Normal", Action: "Test", Reason: "Tested", Note: "fine",
		ReportingController: "example.com/tester", ReportingInstance: "one",
		Regarding: corev1.ObjectReference{Kind: "Pod", Namespace: ns, Name: "web"},
	}, create))(t)
	equal(t, "the watched note", (<-w.ResultChan()).Object.(*eventsv1.Event).Note, "fine")

	series := fmt.Appendf(nil, `{"series":{"count":2,"lastObservedTime":%s}}`, must(metav1.NowMicro().MarshalJSON())(t))
	must(group.Patch(ctx, "web.1", types.StrategicMergePatchType, series, patch))(t)
	stored := must(c.CoreV1().Events(ns).Get(ctx, "web.1", get))(t)
	equal(t, "the core group's view", fmt.Sprint(stored.Message, " ", stored.InvolvedObject.Name, " ", stored.Series.Count), "fine web 2")
	equal(t, "the listed events", len(must(group.List(ctx, regarding))(t).Items), 1)
	check(t, group.Delete(ctx, "web.1", remove))
}

func TestBothFormsOfDiscoveryAgree(t *testing.T) {
	c := start(t)
	discover := func(legacy bool) (lines []string) {
		client := must(discovery.NewDiscoveryClientForConfig(c.admin))(t)
		client.UseLegacyDiscovery = legacy
		_, lists, err := client.ServerGroupsAndResources()
		check(t, err)
		for _, list := range lists {
			for _, r := range list.APIResources {
				lines = append(lines, fmt.Sprint(list.GroupVersion, " ", r.Name, " ", r.Kind, " ", r.Namespaced, " ", r.ShortNames, r.Verbs))
			}
		}
		return slices.Sorted(slices.Values(lines))
	}
	aggregated := discover(false)
	equal(t, "legacy discovery", strings.Join(discover(true), "\n"), strings.Join(aggregated, "\n"))
	equal(t, "the scale subresource is listed", slices.Contains(aggregated, "apps/v1 deployments/scale Scale true [] [get patch update]"), true)

	const accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
	first := c.send(c.admin, "GET /apis", "", "Accept", accept)
	first.is(t, http.StatusOK, `"kind":"APIGroupDiscoveryList"`)
	c.send(c.admin, "GET /apis", "", "Accept", accept, "If-None-Match", first.header.Get("ETag")).is(t, http.StatusNotModified)
}

func TestOpenAPILetsKubectlLeaveValidationToTheServer(t *testing.T) {
	c := start(t)
	client, documents := must(dynamic.NewForConfig(c.admin))(t), c.Discovery()
	for name, verifier := range map[string]resource.Verifier{
		"v2": resource.NewQueryParamVerifier(client, documents, resource.QueryParamFieldValidation),
		"v3": resource.NewQueryParamVerifierV3(client, documents.OpenAPIV3(), resource.QueryParamFieldValidation),
	} {
		for _, k := range schemas.Builtin.All() {
			if err := verifier.HasSupport(k.GVK); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	apps := must(openapi3.NewRoot(documents.OpenAPIV3()).GVSpec(schema.GroupVersion{Group: "apps", Version: "v1"}))(t)
	equal(t, "what a Deployment requires", fmt.Sprint(apps.Components.Schemas["io.k8s.api.apps.v1.DeploymentSpec"].Required), "[selector template]")

	plain := c.send(c.admin, "GET /openapi/v2", "", "Accept-Encoding", "identity")
	plain.is(t, http.StatusOK, `"swagger":"2.0"`)
	c.send(c.admin, "GET /openapi/v2", "", "If-None-Match", plain.header.Get("ETag")).is(t, http.StatusNotModified)
}

func TestHealthAndVersionNeedNoCredentials(t *testing.T) {
	c := start(t)
	c.send(c.anonymous(), "GET /livez", "").is(t, http.StatusOK, "ok")
	c.send(c.anonymous(), "GET /readyz", "").is(t, http.StatusServiceUnavailable, "still starting")
	c.ready.Store(true)
	c.send(c.anonymous(), "GET /readyz", "").is(t, http.StatusOK, "ok")

	reported := must(version.ParseSemantic(must(c.client(c.anonymous()).ServerVersion())(t).GitVersion))(t)
	equal(t, "the version", fmt.Sprint(reported.Minor(), " ", reported.PreRelease(), reported.BuildMetadata()), "34 wake.1.2.3")
}
