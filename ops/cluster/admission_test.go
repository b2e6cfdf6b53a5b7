package cluster_test

import (
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/ops/client"
	"wake/ops/cluster/clustertest"
	"wake/schemas/event"
	"wake/schemas/report"
)

type (
	review  = admissionv1.AdmissionRequest
	verdict = admissionv1.AdmissionResponse
)

// reviewer is an admission webhook, which remembers what it was asked.
type reviewer struct {
	registration.WebhookClientConfig
	judge func(*review) verdict

	mu    sync.Mutex
	asked []*review
}

func newReviewer(t *testing.T, judge func(*review) verdict) *reviewer {
	r := &reviewer{judge: judge}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var exchange admissionv1.AdmissionReview
		if json.NewDecoder(request.Body).Decode(&exchange) != nil {
			return
		}
		r.mu.Lock()
		r.asked = append(r.asked, exchange.Request)
		r.mu.Unlock()
		answer := judge(exchange.Request)
		answer.UID = exchange.Request.UID
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: exchange.TypeMeta, Response: &answer}) // the caller may have given up
	}))
	t.Cleanup(server.Close)
	r.URL, r.CABundle = &server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return r
}

func (r *reviewer) reviews() []*review {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.asked)
}

func approve(*review) verdict { return verdict{Allowed: true} }

func patching(patch string) verdict {
	return verdict{Allowed: true, Patch: []byte(patch), PatchType: new(admissionv1.PatchTypeJSONPatch)}
}

// hook is a webhook NAME.example.com for every operation on some resources.
func (r *reviewer) hook(name string, resources ...string) registration.ValidatingWebhook {
	return registration.ValidatingWebhook{
		Name: name + ".example.com", ClientConfig: r.WebhookClientConfig, TimeoutSeconds: new(int32(30)),
		AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registration.SideEffectClassNoneOnDryRun),
		Rules: []registration.RuleWithOperations{{
			Operations: []registration.OperationType{"*"},
			Rule:       registration.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: resources},
		}},
	}
}

func when(hook registration.ValidatingWebhook, condition string) registration.ValidatingWebhook {
	hook.MatchConditions = []registration.MatchCondition{{Name: "only", Expression: condition}}
	return hook
}

func (s *server) validateWith(name string, hooks ...registration.ValidatingWebhook) {
	get(s.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(s.t.Context(),
		&registration.ValidatingWebhookConfiguration{ObjectMeta: named(name), Webhooks: hooks}, metav1.CreateOptions{}))
}

func (s *server) mutateWith(name string, hooks ...registration.ValidatingWebhook) {
	configuration := &registration.MutatingWebhookConfiguration{ObjectMeta: named(name)}
	get(0, json.Unmarshal(get(json.Marshal(hooks)), &configuration.Webhooks))
	get(s.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(s.t.Context(), configuration, metav1.CreateOptions{}))
}

func upWithNode(t *testing.T) *server { return &server{clustertest.UpWithNode(t), t} }

func (s *server) launch(name string, replicas int32) {
	get(s.AppsV1().Deployments("default").Create(s.t.Context(), clustertest.Deployment(name, "web:1", replicas), metav1.CreateOptions{}))
}

func (s *server) podsOfApp(app string) []corev1.Pod {
	return get(s.CoreV1().Pods("default").List(s.t.Context(), metav1.ListOptions{LabelSelector: "app=" + app})).Items
}

func (s *server) tryConfigMap(name string, data map[string]string) error {
	return errorOf(s.CoreV1().ConfigMaps("default").Create(s.t.Context(), &corev1.ConfigMap{ObjectMeta: named(name), Data: data}, metav1.CreateOptions{}))
}

// admissionOf is what the last event on an object records of admission, as JSON.
func (s *server) admissionOf(subject string) string {
	for _, ev := range slices.Backward(wholeLog(s.t, s.Server)) {
		if ev.Subject.String() == subject {
			return string(get(event.Marshal(ev.Data.Admission)))
		}
	}
	return "no event"
}

func (s *server) wantNoDecisionToDiffer() {
	s.t.Helper()
	get(0, s.Client("", "").CheckLog(s.t.Context(), "", func(v report.Verdict) error {
		if !v.Same && v.Reactor != "assumed" { // which stands in for the agents here
			s.t.Errorf("a decision differs: %+v", v)
		}
		return nil
	}))
}

func TestASidecarIsInjectedIntoAReactorsPodsAndWhyNamesTheWebhook(t *testing.T) {
	s := upWithNode(t)
	const creating = "request.operation == 'CREATE'"
	labeller := newReviewer(t, func(*review) verdict {
		return patching(`[{"op": "add", "path": "/metadata/labels/mesh", "value": "sidecar"}]`)
	})
	idler := newReviewer(t, func(*review) verdict {
		return patching(`[{"op": "replace", "path": "/metadata/labels/app", "value": "web"}]`)
	})
	injector := newReviewer(t, func(*review) verdict {
		return patching(`[{"op": "add", "path": "/spec/containers/-", "value": {"name": "sidecar", "image": "proxy:1"}}]`)
	})
	s.mutateWith("mesh", when(labeller.hook("label", "pods"), creating), when(idler.hook("idle", "pods"), creating), when(injector.hook("inject", "pods"), creating))
	s.launch("web", 7)
	s.RolledOut("default", "web")

	for _, pod := range s.podsOfApp("web") {
		if c := pod.Spec.Containers; len(c) != 2 || c[1].ImagePullPolicy != corev1.PullIfNotPresent || len(c[1].VolumeMounts) != 1 {
			t.Fatalf("%s has the containers %+v, want a sidecar with its defaults and its token", pod.Name, c)
		}
	}
	if who := injector.reviews()[0].UserInfo; who.Username != "system:serviceaccount:kube-system:replicaset-controller" ||
		slices.Contains(who.Groups, "system:masters") || who.Extra["wake/actor"][0] != "wake:replicaset" {
		t.Errorf("the webhook saw the user %+v", who)
	}
	text := s.wantWhy("", "pod/"+s.podsOfApp("web")[0].Name,
		"webhook label.example.com of mutatingwebhookconfiguration/mesh changed /metadata/labels/mesh",
		"webhook inject.example.com of mutatingwebhookconfiguration/mesh injected container sidecar")
	if strings.Contains(text, "idle.example.com") {
		t.Errorf("why names a webhook that changed nothing:\n%s", text)
	}
	s.wantNoDecisionToDiffer()
}

func TestAWebhookIsInForceFromItsWriteToItsDeletion(t *testing.T) {
	s := up(t)
	judge := newReviewer(t, func(*review) verdict { return verdict{Result: &metav1.Status{Message: "not today"}} })
	for _, name := range []string{"a", "b", "c"} {
		s.validateWith("all", judge.hook(name, "*/*"))
		wantError(t, s.tryConfigMap(name, nil), `admission webhook "`+name+`.example.com" denied the request: not today`)
		get(s.AuthenticationV1().SelfSubjectReviews().Create(t.Context(), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{}))
		get(0, s.AdmissionregistrationV1().ValidatingWebhookConfigurations().Delete(t.Context(), "all", metav1.DeleteOptions{}))
		get(0, s.tryConfigMap(name, nil))
	}
}

func TestWebhooksSeeSubresourcesDeletionsAndConnections(t *testing.T) {
	s, ctx := upWithNode(t), t.Context()
	mutator, validator := newReviewer(t, approve), newReviewer(t, approve)
	s.mutateWith("all", mutator.hook("all", "*/*"))
	s.validateWith("all", validator.hook("all", "*/*"))
	s.launch("web", 1)
	s.RolledOut("default", "web")
	pod := s.podsOfApp("web")[0].Name
	_ = s.CoreV1().RESTClient().Post().Namespace("default").Resource("pods").Name(pod).SubResource("exec").Param("command", "sh").Do(ctx) // no agent answers
	get(s.CoreV1().ServiceAccounts("default").CreateToken(ctx, "default", &authenticationv1.TokenRequest{}, metav1.CreateOptions{}))
	get(0, s.CoreV1().Pods("default").EvictV1(ctx, &policyv1.Eviction{ObjectMeta: named(pod)}))
	scale := &autoscalingv1.Scale{ObjectMeta: named("web"), Spec: autoscalingv1.ScaleSpec{Replicas: 1}}
	get(s.AppsV1().Deployments("default").UpdateScale(ctx, "web", scale, metav1.UpdateOptions{}))
	get(0, s.AppsV1().Deployments("default").Delete(ctx, "web", metav1.DeleteOptions{}))
	s.Settle()

	for _, r := range []*reviewer{mutator, validator} {
		var seen strings.Builder
		for _, asked := range r.reviews() {
			var obj, old metav1.TypeMeta
			_, _ = json.Unmarshal(asked.Object.Raw, &obj), json.Unmarshal(asked.OldObject.Raw, &old) // either may be absent
			seen.WriteString(strings.Join([]string{string(asked.Operation), asked.Resource.Resource + "/" + asked.SubResource, old.Kind + ">" + obj.Kind, asked.UserInfo.Username}, " ") + "\n")
		}
		mentions(t, seen.String(),
			"CONNECT pods/exec >PodExecOptions", "CREATE serviceaccounts/token >TokenRequest", "CREATE pods/eviction >Eviction",
			"UPDATE deployments/scale Scale>Scale", "DELETE deployments/ Deployment>",
			"CREATE pods/binding >Binding system:kube-scheduler",
			"UPDATE deployments/status Deployment>Deployment system:serviceaccount:kube-system:deployment-controller",
			"DELETE replicasets/ ReplicaSet> system:serviceaccount:kube-system:generic-garbage-collector")
	}
}

func TestAnEventRecordsItsOwnAdmissionAndNothingOfASecret(t *testing.T) {
	s, ctx := up(t), t.Context()
	filler := newReviewer(t, func(*review) verdict {
		answer := patching(`[{"op": "add", "path": "/data/word", "value": "aHVudGVyMg=="}]`)
		answer.AuditAnnotations = map[string]string{"gave": "hunter2"}
		return answer
	})
	s.mutateWith("fill", when(filler.hook("fill", "configmaps", "secrets"), "request.operation == 'CREATE'"))
	get(0, s.tryConfigMap("open", map[string]string{"a": "b"}))
	get(s.CoreV1().Secrets("default").Create(ctx, &corev1.Secret{ObjectMeta: named("sealed"), Data: map[string][]byte{"a": {1}}}, metav1.CreateOptions{}))
	const mutation = `{"mutations":[{"configuration":"fill","webhook":"fill.example.com"`
	for subject, want := range map[string]string{
		"configmaps/default/open": mutation + `,"paths":["/data/word"]}],"annotations":{"fill.example.com/gave":"hunter2"}}`,
		"secrets/default/sealed":  mutation + `}]}`,
	} {
		if got := s.admissionOf(subject); got != want {
			t.Errorf("%s: got %s, want %s", subject, got, want)
		}
	}
	get(s.CoreV1().ConfigMaps("default").Patch(ctx, "open", types.MergePatchType, []byte(`{"data": {"a": "c"}}`), metav1.PatchOptions{}))
	if got := s.admissionOf("configmaps/default/open"); got != "null" {
		t.Errorf("an update that no webhook saw records %s", got)
	}
}

func TestPlansAndRehearsalsAreDryRunsToAWebhook(t *testing.T) {
	s, ctx := upWithNode(t), t.Context()
	get(0, s.tryConfigMap("lost", nil))
	before := s.Head()
	get(0, s.CoreV1().ConfigMaps("default").Delete(ctx, "lost", metav1.DeleteOptions{}))
	judge := newReviewer(t, func(r *review) verdict { return verdict{Allowed: r.Resource.Resource != "pods"} })
	s.validateWith("judge", judge.hook("judge", "pods", "deployments", "configmaps"))

	plan := get(planOf(t, s.Server, "", workload("web", "replicas: 2", "containers: [{name: main, image: 'web:1'}]")))
	if len(plan.Problems) != 1 || !strings.Contains(plan.Problems[0].Message, "judge.example.com") {
		t.Errorf("the plan foresees %+v, want the webhook's refusal of the pods", plan.Problems)
	}
	restoration := client.RestoreQuery{Target: "configmap/lost", To: before, DryRun: true}
	get(s.Client("", "").Restore(ctx, restoration))
	isReal := func(r *review) bool { return !*r.DryRun }
	if asked := judge.reviews(); slices.ContainsFunc(asked, isReal) || asked[len(asked)-1].Name != "lost" {
		t.Errorf("of %d reviews, some are no dry run, or the last is not of the restoration", len(asked))
	}
	restoration.DryRun = false
	get(s.Client("", "").Restore(ctx, restoration))
	if asked := judge.reviews(); !isReal(asked[len(asked)-1]) {
		t.Error("the restoration itself was shown as a dry run")
	}
}

func TestWhyNamesTheWebhookThatRefusesAPodOrDoesNotAnswer(t *testing.T) {
	s := upWithNode(t)
	judge := newReviewer(t, func(*review) verdict { return verdict{Result: &metav1.Status{Message: "over quota"}} })
	absent := when(judge.hook("absent", "pods"), "request.name.startsWith('api-')")
	absent.ClientConfig = registration.WebhookClientConfig{Service: &registration.ServiceReference{Namespace: "default", Name: "gone"}}
	s.validateWith("judge", when(judge.hook("judge", "pods"), "request.name.startsWith('web-')"), absent)
	for app, phrases := range map[string][]string{
		"web": {`admission webhook "judge.example.com" denied the request: over quota`, "change what the webhook objects to"},
		"api": {`failed calling webhook "absent.example.com"`, `service "gone" not found`, "see that the webhook runs"},
	} {
		s.launch(app, 3)
		s.wantWhy("", "deployment/"+app, phrases...)
	}
	get(0, s.AdmissionregistrationV1().ValidatingWebhookConfigurations().Delete(t.Context(), "judge", metav1.DeleteOptions{}))
	s.RolledOut("default", "web")
	s.wantNoDecisionToDiffer()
}

func TestAPodThatAWebhookTakesFromItsReplicaSetIsRefusedAndNotMadeWithoutEnd(t *testing.T) {
	for name, patch := range map[string]string{
		"labels": `[{"op": "replace", "path": "/metadata/labels/app", "value": "other"}]`,
		"owners": `[{"op": "remove", "path": "/metadata/ownerReferences"}]`,
	} {
		t.Run(name, func(t *testing.T) {
			s, thief := upWithNode(t), newReviewer(t, func(*review) verdict { return patching(patch) })
			s.mutateWith("thief", when(thief.hook("thief", "pods"), "request.operation == 'CREATE'"))
			s.launch("web", 1)
			s.wantWhy("", "deployment/web", `"thief.example.com" has changed its labels or owners`)
			if pods := get(s.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{})).Items; len(pods) > 0 {
				t.Errorf("%d pods were made", len(pods))
			}
		})
	}
}
