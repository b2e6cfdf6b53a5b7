package apiserver_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"wake/schemas/event"
)

const configMaps = "/api/v1/namespaces/" + ns + "/configmaps"

func TestAnObjectLivesThroughEachEncoding(t *testing.T) {
	c := start(t)
	for _, encoding := range []string{runtime.ContentTypeJSON, runtime.ContentTypeYAML, runtime.ContentTypeProtobuf} {
		config := rest.CopyConfig(c.admin)
		config.ContentType = encoding
		ctx, deployments := t.Context(), c.client(config).AppsV1().Deployments(ns)

		created := must(deployments.Create(ctx, newDeployment(), create))(t)
		equal(t, "the version", created.ResourceVersion, c.seq().String())
		equal(t, "the default replicas", *created.Spec.Replicas, 1)
		refused(t, failure(deployments.Create(ctx, newDeployment(), create)), metav1.StatusReasonAlreadyExists, `"web"`)

		created.Spec.Paused = true
		equal(t, "the generation", must(deployments.Update(ctx, created, update))(t).Generation, 2)
		refused(t, failure(deployments.Update(ctx, created, update)), metav1.StatusReasonConflict, "modified")
		equal(t, "paused", must(deployments.List(ctx, metav1.ListOptions{}))(t).Items[0].Spec.Paused, true)

		check(t, deployments.Delete(ctx, "web", remove))
		refused(t, failure(deployments.Get(ctx, "web", get)), metav1.StatusReasonNotFound, "deployments.apps")
	}
}

func TestEachPatchTypeApplies(t *testing.T) {
	c := start(t)
	deployments := c.AppsV1().Deployments(ns)
	must(deployments.Create(t.Context(), newDeployment(), create))(t)
	const containers = `{"spec":{"template":{"spec":{"containers":[{"name":%q,"image":"redis:7"}]}}}}`
	for _, step := range []struct {
		how        types.PatchType
		body, want string
	}{
		{types.StrategicMergePatchType, fmt.Sprintf(containers, "cache"), "cache web"},
		{types.MergePatchType, fmt.Sprintf(containers, "only"), "only"},
		{types.JSONPatchType, `[{"op":"replace","path":"/spec/template/spec/containers/0/name","value":"last"}]`, "last"},
	} {
		var names []string
		for _, container := range must(deployments.Patch(t.Context(), "web", step.how, []byte(step.body), patch))(t).Spec.Template.Spec.Containers {
			names = append(names, container.Name)
			equal(t, "the default pull policy", container.ImagePullPolicy, corev1.PullIfNotPresent)
		}
		equal(t, string(step.how), strings.Join(names, " "), step.want)
	}
}

func TestConcurrentPatchesAllLand(t *testing.T) {
	c := start(t)
	maps := c.CoreV1().ConfigMaps(ns)
	must(maps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: named("tally")}, create))(t)
	var writers sync.WaitGroup
	for i := range 16 {
		writers.Go(func() {
			if _, err := maps.Patch(t.Context(), "tally", types.MergePatchType, fmt.Appendf(nil, `{"data":{"k%d":"v"}}`, i), patch); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	equal(t, "the keys", len(must(maps.Get(t.Context(), "tally", get))(t).Data), 16)
}

func TestServerSideApplyTracksOwners(t *testing.T) {
	c := start(t)
	const manifest = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, status: {replicas: 9}, spec: {replicas: 3,
  selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: nginx}]}}}}`
	apply := func(query string) reply {
		return c.send(c.admin, "PATCH /apis/apps/v1/namespaces/shop/deployments/web?fieldManager=ann"+query, manifest, "Content-Type", string(types.ApplyYAMLPatchType))
	}
	apply("").is(t, http.StatusCreated, `"f:replicas"`)
	if answer := apply(""); strings.Contains(answer.body, "f:status") {
		t.Fatalf("an apply came to own the status: %s", answer.body)
	}

	deployments := c.AppsV1().Deployments(ns)
	scale := must(deployments.GetScale(t.Context(), "web", get))(t)
	equal(t, "the scale's selector", scale.Status.Selector, "app=web")
	scale.Spec.Replicas = 5
	equal(t, "the scale's version", must(deployments.UpdateScale(t.Context(), "web", scale, metav1.UpdateOptions{FieldManager: "bob"}))(t).ResourceVersion, c.seq().String())
	refused(t, failure(deployments.UpdateScale(t.Context(), "web", scale, update)), metav1.StatusReasonConflict, "modified")
	apply("").is(t, http.StatusConflict, `bob`, "scale", ".spec.replicas")
	apply("&force=true").is(t, http.StatusOK, `"replicas":3`)
}

func TestWritesThatChangeNothingAppendNothing(t *testing.T) {
	c := start(t)
	// The stored entry is old, so that an apply which merely renewed its time would show.
	owned := newConfigMap("settings")
	owned.ManagedFields = []metav1.ManagedFieldsEntry{{
		Manager: "ann", Operation: metav1.ManagedFieldsOperationApply, APIVersion: "v1", Time: new(metav1.Unix(1e9, 0)),
		FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(`{"f:data":{"f:colour":{}}}`),
	}}
	must(c.CoreV1().ConfigMaps(ns).Create(t.Context(), newConfigMap("settings"), create))(t)
	must(c.CoreV1().ConfigMaps(ns).Update(t.Context(), owned, update))(t)
	before := c.seq()

	const same = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"settings"},"data":{"colour":"red"}}`
	c.send(c.admin, "PATCH "+configMaps+"/settings?fieldManager=ann", same, "Content-Type", string(types.ApplyYAMLPatchType)).is(t, http.StatusOK)
	c.send(c.admin, "PUT "+configMaps+"/settings", same).is(t, http.StatusOK)
	c.send(c.admin, "POST "+configMaps+"?dryRun=All", `{"metadata":{"name":"other"}}`).is(t, http.StatusCreated, `"other"`)
	c.send(c.admin, "PUT "+configMaps+"/settings?dryRun=All", strings.Replace(same, "red", "blue", 1)).is(t, http.StatusOK, "blue")
	c.send(c.admin, "DELETE "+configMaps+"/settings?dryRun=All", "").is(t, http.StatusOK)
	c.send(c.admin, "DELETE /api/v1/namespaces/shop?dryRun=All", "").is(t, http.StatusOK, "Terminating")
	equal(t, "the last event", c.seq(), before)
}

func TestBadRequestsAreRefusedAndChangeNothing(t *testing.T) {
	c := start(t)
	must(c.CoreV1().ConfigMaps(ns).Create(t.Context(), newConfigMap("settings"), create))(t)
	before := c.seq()
	for _, bad := range []struct {
		line, body string
		code       int
		text       string
	}{
		{"POST " + configMaps, `{"metadata":{"name":"Not_Valid"}}`, 422, "metadata.name"},
		{"POST " + configMaps, `{"metadata":`, 400, "ConfigMap"},
		{"POST " + configMaps, `{"kind":"Secret","apiVersion":"v1","metadata":{"name":"a"}}`, 400, "cannot be handled as a ConfigMap"},
		{"POST " + configMaps, `{"metadata":{"name":"a","namespace":"other"}}`, 400, "namespace"},
		{"POST " + configMaps + "?fieldValidation=Strict", `{"metadata":{"name":"a"},"date":{}}`, 400, `unknown field \"date\"`},
		{"POST " + configMaps, strings.Repeat(" ", 3<<20+1), 413, "limit is 3145728"},
		{"POST /api/v1/namespaces/absent/configmaps", `{"metadata":{"name":"a"}}`, 404, `namespaces \"absent\" not found`},
		{"GET " + configMaps + "?fieldSelector=data.colour=red", "", 400, "field label not supported"},
		{"GET /api/v1/configmaps/settings", "", 404, ""},
		{"GET /api/v1/namespaces/shop/nodes", "", 404, ""},
		{"GET /api/v1/namespaces/shop/namespaces/default", "", 404, ""},
		{"GET " + configMaps + "/settings/status", "", 404, ""},
		{"GET /apis/apps/v9/deployments", "", 404, ""},
		{"POST " + configMaps + "/settings", "{}", 405, ""},
		{"PUT " + configMaps, "{}", 405, ""},
		{"DELETE /api/v1/configmaps", "", 405, ""},
		{"DELETE /api/v1/namespaces", "", 405, ""},
		{"POST /version", "", 405, ""},
	} {
		if got := c.send(c.admin, bad.line, bad.body); got.code != bad.code || !strings.Contains(got.body, bad.text) {
			t.Errorf("%s: got %d %.300s, want %d with %q", bad.line, got.code, got.body, bad.code, bad.text)
		}
	}
	var doublings []string
	for i := range 40 {
		doublings = append(doublings, fmt.Sprintf(`{"op":"copy","from":"/data","path":"/data/%d"}`, i))
	}
	c.send(c.admin, "PATCH "+configMaps+"/settings", "["+strings.Join(doublings, ",")+"]", "Content-Type", string(types.JSONPatchType)).is(t, 422)
	equal(t, "the last event", c.seq(), before)
}

func TestAnUpdateIsToldOfEachFaultOnce(t *testing.T) {
	c := start(t)
	cm := must(c.CoreV1().ConfigMaps(ns).Create(t.Context(), newConfigMap("settings"), create))(t)
	cm.Finalizers = []string{"example.com/not valid"}
	refusal, ok := errors.AsType[*apierrors.StatusError](failure(c.CoreV1().ConfigMaps(ns).Update(t.Context(), cm, update)))
	if !ok {
		t.Fatal("the update was not refused")
	}
	var fields []string
	for _, cause := range refusal.Status().Details.Causes {
		fields = append(fields, cause.Field)
	}
	equal(t, "the faults", strings.Join(fields, " "), "metadata.finalizers")
}

func TestWarningsReachTheClient(t *testing.T) {
	c := start(t)
	got := c.send(c.admin, "POST /api/v1/namespaces/shop/services",
		`{"metadata":{"name":"web"},"colour":"red","spec":{"loadBalancerIP":"192.0.2.1","ports":[{"port":80}]}}`)
	got.is(t, http.StatusCreated)
	for _, want := range []string{"colour", "spec.loadBalancerIP"} {
		if warnings := strings.Join(got.header.Values("Warning"), "\n"); !strings.Contains(warnings, want) {
			t.Errorf("no warning names %s: %s", want, warnings)
		}
	}
}

func TestStatusIsWrittenOnlyThroughItsSubresource(t *testing.T) {
	c := start(t)
	ctx, deployments := t.Context(), c.AppsV1().Deployments(ns)
	d := must(deployments.Create(ctx, newDeployment(), create))(t)
	d.Spec.Paused, d.Status.Replicas = true, 2
	d = must(deployments.UpdateStatus(ctx, d, update))(t)
	equal(t, "after a status write", fmt.Sprint(d.Spec.Paused, d.Status.Replicas), "false 2")
	d.Spec.Paused, d.Status.Replicas = true, 7
	d = must(deployments.Update(ctx, d, update))(t)
	equal(t, "after a plain write", fmt.Sprint(d.Spec.Paused, d.Status.Replicas), "true 2")
}

func TestFinalizersAndPropagationHoldAnObject(t *testing.T) {
	c := start(t)
	ctx, maps := t.Context(), c.CoreV1().ConfigMaps(ns)
	must(maps.Create(ctx, newConfigMap("held"), create))(t)
	check(t, maps.Delete(ctx, "held", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}))
	held := must(maps.Get(ctx, "held", get))(t)
	equal(t, "the finalizers", fmt.Sprint(held.Finalizers, held.DeletionTimestamp != nil), "[foregroundDeletion] true")

	held.Finalizers = nil
	must(maps.Update(ctx, held, update))(t)
	refused(t, failure(maps.Get(ctx, "held", get)), metav1.StatusReasonNotFound, "held")
}

func TestAPodOnANodeIsDeletedGracefully(t *testing.T) {
	c := start(t)
	must(c.CoreV1().Pods(ns).Create(t.Context(), newPod("web", "n1"), create))(t)
	c.send(c.admin, "DELETE /api/v1/namespaces/shop/pods/web", "").is(t, http.StatusOK, `"kind":"Pod"`, `"deletionGracePeriodSeconds":30`)
	before := c.seq()
	c.send(c.admin, "DELETE /api/v1/namespaces/shop/pods/web?gracePeriodSeconds=0", "").is(t, http.StatusOK, `"kind":"Pod"`)
	equal(t, "the events of a forced deletion", c.seq()-before, 1)
	equal(t, "its operation", c.lastEvent().Data.Op, event.Delete)
}

func TestDeleteCollectionTakesOnlyWhatIsSelected(t *testing.T) {
	c := start(t)
	ctx, maps := t.Context(), c.CoreV1().ConfigMaps(ns)
	for name, tier := range map[string]string{"a": "old", "b": "new", "c": "old"} {
		must(maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"tier": tier}}}, create))(t)
	}
	check(t, maps.DeleteCollection(ctx, remove, metav1.ListOptions{LabelSelector: "tier=old"}))
	left := must(maps.List(ctx, metav1.ListOptions{}))(t).Items
	equal(t, "what is left", fmt.Sprint(len(left), left[0].Name), "1b")
}

func TestANamespaceTerminatesUntilItIsFinalized(t *testing.T) {
	c := start(t)
	ctx, namespaces := t.Context(), c.CoreV1().Namespaces()
	check(t, namespaces.Delete(ctx, ns, remove))
	check(t, namespaces.Delete(ctx, ns, remove))
	shop := must(namespaces.Get(ctx, ns, get))(t)
	equal(t, "the phase", shop.Status.Phase, corev1.NamespaceTerminating)

	err := failure(c.CoreV1().ConfigMaps(ns).Create(ctx, newConfigMap("late"), create))
	refused(t, err, metav1.StatusReasonForbidden, "being terminated")
	equal(t, "the cause", apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause), true)

	shop.Spec.Finalizers = nil
	equal(t, "the finalizers after a plain write", len(must(namespaces.Update(ctx, shop, update))(t).Spec.Finalizers), 1)
	must(namespaces.Finalize(ctx, shop, update))(t)
	refused(t, failure(namespaces.Get(ctx, ns, get)), metav1.StatusReasonNotFound, ns)

	must(namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: named("default")}, create))(t)
	refused(t, namespaces.Delete(ctx, "default", remove), metav1.StatusReasonForbidden, "may not be deleted")
}

func TestAPodIsBoundOnce(t *testing.T) {
	c := start(t)
	ctx, pods := t.Context(), c.CoreV1().Pods(ns)
	must(pods.Create(ctx, newPod("web", ""), create))(t)
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: "web", UID: "another"}, Target: corev1.ObjectReference{Name: "n1"}}
	refused(t, pods.Bind(ctx, binding, create), metav1.StatusReasonConflict, "UID")
	binding.UID = ""
	check(t, pods.Bind(ctx, binding, create))

	pod := must(pods.Get(ctx, "web", get))(t)
	equal(t, "the placement", fmt.Sprint(pod.Spec.NodeName, " ", pod.Status.Conditions[0].Type, " ", pod.Status.Conditions[0].Status), "n1 PodScheduled True")
	c.send(c.admin, "POST /api/v1/namespaces/shop/bindings", `{"metadata":{"name":"web"},"target":{"name":"n2"}}`).is(t, http.StatusConflict, "already assigned")
}

func TestRacingServicesNeverShareAnAddress(t *testing.T) {
	c := start(t)
	// A /27 has 32 addresses, less the network's, the broadcast, the API's and that of DNS.
	const available = 28
	addresses, failures := make(chan string, available+4), make(chan error, available+4)
	var writers sync.WaitGroup
	for i := range available + 4 {
		writers.Go(func() {
			svc := &corev1.Service{ObjectMeta: named(fmt.Sprint("s", i)), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
			if svc, err := c.CoreV1().Services(ns).Create(t.Context(), svc, create); err != nil {
				failures <- err
			} else {
				addresses <- svc.Spec.ClusterIP
			}
		})
	}
	writers.Wait()
	distinct := map[string]bool{}
	for range len(addresses) {
		distinct[<-addresses] = true
	}
	equal(t, "the distinct addresses", len(distinct), available)
	equal(t, "the refusals", len(failures), 4)
	refused(t, <-failures, metav1.StatusReasonInvalid, "spec.clusterIPs")
}

func TestAServiceKeepsItsAllocationsWhenReplaced(t *testing.T) {
	c := start(t)
	ctx, services := t.Context(), c.CoreV1().Services(ns)
	manifest := &corev1.Service{ObjectMeta: named("web"), Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeNodePort, Ports: []corev1.ServicePort{{Port: 80}}}}
	first := must(services.Create(ctx, manifest, create))(t)
	equal(t, "the spec after the same manifest", must(services.Update(ctx, manifest, update))(t).Spec.String(), first.Spec.String())

	manifest.Name, manifest.Spec.Ports[0].NodePort = "rival", first.Spec.Ports[0].NodePort
	refused(t, failure(services.Create(ctx, manifest, create)), metav1.StatusReasonInvalid, "spec.ports[0].nodePort")
	must(services.Patch(ctx, "web", types.MergePatchType, []byte(`{"spec":{"type":"ClusterIP"}}`), patch))(t)
	must(services.Create(ctx, manifest, create))(t)
}
