package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"

	"wake/ops/client"
	"wake/ops/cluster/clustertest"
	"wake/schemas/report"
)

func checkRestoration(t *testing.T, r *report.Restoration, applied bool, want ...string) {
	t.Helper()
	told := strings.Join(describeWrites(r.Writes), "; ") + fmt.Sprint(r.Caveats)
	for _, part := range want {
		if !strings.Contains(told, part) || r.Applied != applied {
			t.Errorf("applied: %v, want %v and %q in %s", r.Applied, applied, part, told)
		}
	}
}

func TestARestoreBringsBackAWorkloadWithItsConfiguration(t *testing.T) {
	s, ctx := clustertest.UpWithNode(t), t.Context()
	deployments, secrets := s.AppsV1().Deployments("default"), s.CoreV1().Secrets("default")
	putConfig(t, s, "settings", "red")
	password := get(secrets.Create(ctx, &corev1.Secret{ObjectMeta: named("password"), StringData: map[string]string{"p": "old"}}, metav1.CreateOptions{}))
	web := clustertest.Deployment("web", "web:1", 2)
	web.Spec.Template.Spec.Volumes = []corev1.Volume{
		{Name: "a", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "settings"}}}},
		{Name: "b", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "password"}}},
		{Name: "scratch"},
	}
	get(deployments.Create(ctx, web, metav1.CreateOptions{}))
	good := s.RolledOut("default", "web").ResourceVersion
	putConfig(t, s, "settings", "blue")
	get(0, secrets.Delete(ctx, "password", metav1.DeleteOptions{}))
	get(deployments.Patch(ctx, "web", types.StrategicMergePatchType, []byte(`{"spec":{"template":{"spec":{"volumes":null}}}}`), metav1.PatchOptions{}))
	s.RolledOut("default", "web")
	bindRole(t, s, "view", "vera")
	ada, head, q := s.Client("ada", "", "system:masters"), s.Settle(), client.RestoreQuery{Target: "deploy/web", To: good, DryRun: true}

	checkRestoration(t, get(ada.Restore(ctx, q)), false, "configmaps/default/settings it has been changed", `volume "scratch"`)
	q.WithConfig = true
	checkRestoration(t, get(ada.Restore(ctx, q)), false, "update settings data.colour: blue → red; create password; update web spec.template.spec.volumes")
	q.DryRun = false
	if _, err := s.Client("vera", "").Restore(ctx, q); !apierrors.IsForbidden(err) {
		t.Errorf("who may not read the Secret gets %v", err)
	}
	checkRestoration(t, get(s.Client("vera", "").Restore(ctx, client.RestoreQuery{Target: "cm/settings", To: good})), false, `"vera" cannot update`)
	if s.Head() != head {
		t.Fatal("a dry run or a refusal wrote something")
	}

	done := get(ada.Restore(ctx, q))
	checkRestoration(t, done, true, "update settings")
	restored, secret := s.RolledOut("default", "web"), get(secrets.Get(ctx, "password", metav1.GetOptions{}))
	if len(restored.Spec.Template.Spec.Volumes) != 3 || restored.Annotations["deployment.kubernetes.io/revision"] != "3" ||
		string(secret.Data["p"]) != "old" || secret.UID == password.UID {
		t.Errorf("got %v and %v", restored, secret)
	}
	if ev := wholeLog(t, s)[done.Writes[2].Event-1]; ev.Actor != "ada" || ev.Data.Request.Verb != "restore" || !strings.HasSuffix(ev.Data.Reason, good) {
		t.Errorf("the event is %+v", ev)
	}
	checkRestoration(t, get(ada.Restore(ctx, q)), true, "unchanged settings; unchanged password; unchanged web")
	if again := get(ada.Restore(ctx, client.RestoreQuery{Target: "deploy/web", To: good})); strings.Contains(fmt.Sprint(again.Caveats), "has been changed") {
		t.Errorf("configuration that is as it was is warned of: %v", again.Caveats)
	}

	pod := get(s.CoreV1().Pods("default").List(ctx, metav1.ListOptions{})).Items[0].Name
	for want, q := range map[string]client.RestoreQuery{
		"made by ReplicaSet": {Target: "pod/" + pod, To: s.Head()}, "did not exist at event 1": {Target: "deploy/web", To: "1"}, "future": {Target: "deploy/web", To: "99999"},
	} {
		if _, err := ada.Restore(ctx, q); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%+v gives %v, want %s", q, err, want)
		}
	}
}

func TestARestoreBringsBackADeletedNamespace(t *testing.T) {
	s, ctx, create := clustertest.UpWithNode(t), t.Context(), metav1.CreateOptions{}
	core, apply := s.CoreV1(), func(colour string) error {
		_, err := s.CoreV1().ConfigMaps("shop").Apply(ctx, corev1apply.ConfigMap("applied", "shop").WithData(map[string]string{"c": colour}), metav1.ApplyOptions{FieldManager: "helm"})
		return err
	}
	get(core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: named("shop")}, create))
	get(0, apply("red"))
	web := get(s.AppsV1().Deployments("shop").Create(ctx, clustertest.Deployment("web", "web:1", 2), create))
	get(core.Pods("shop").Create(ctx, &corev1.Pod{ObjectMeta: named("bare"), Spec: web.Spec.Template.Spec}, create))
	get(core.ConfigMaps("shop").Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Name: "dependent", OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "Deployment", Name: "web", UID: web.UID}},
	}}, create))
	service := func(namespace, name, ip string) *corev1.Service {
		spec := corev1.ServiceSpec{ClusterIP: ip, Ports: []corev1.ServicePort{{Port: 80}}, Selector: web.Spec.Selector.MatchLabels}
		return get(core.Services(namespace).Create(ctx, &corev1.Service{ObjectMeta: named(name), Spec: spec}, create))
	}
	kept, lost := service("shop", "kept", ""), service("shop", "lost", "")
	s.RolledOut("shop", "web")
	then := s.Settle()
	get(0, core.Namespaces().Delete(ctx, "shop", metav1.DeleteOptions{}))
	s.Until("the namespace gone", func() bool {
		_, err := core.Namespaces().Get(ctx, "shop", metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
	service("default", "usurper", lost.Spec.ClusterIP)

	done := get(s.Client("", "").Restore(ctx, client.RestoreQuery{Target: "ns/shop", To: then}))
	checkRestoration(t, done, true, "create shop; ", "create applied; create kept; create lost another Service has "+lost.Spec.ClusterIP, "create dependent")
	if len(done.Writes) != 8 {
		t.Errorf("owned objects were not left to their reactors: %v", describeWrites(done.Writes))
	}
	owner := s.RolledOut("shop", "web").UID
	if refs := get(core.ConfigMaps("shop").Get(ctx, "dependent", metav1.GetOptions{})).OwnerReferences; refs[0].UID != owner {
		t.Errorf("the dependent names %v", refs)
	}
	if ip := get(core.Services("shop").Get(ctx, "kept", metav1.GetOptions{})).Spec.ClusterIP; ip != kept.Spec.ClusterIP {
		t.Errorf("the Service moved from %s to %s", kept.Spec.ClusterIP, ip)
	}
	if err := apply("blue"); err != nil {
		t.Errorf("who applied an object no longer owns it: %v", err)
	}
	s.Until("the bare pod running", func() bool {
		return get(core.Pods("shop").Get(ctx, "bare", metav1.GetOptions{})).Status.Phase == corev1.PodRunning
	})
}

func TestARestoreIsAllOrNothingAndCannotEscalate(t *testing.T) {
	s, ctx := clustertest.Up(t), t.Context()
	bindRole(t, s, "admin", "ada")
	putConfig(t, s, "settings", "red")
	get(s.RbacV1().Roles("default").Create(ctx, &rbacv1.Role{
		ObjectMeta: named("all"), Rules: []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"*"}}},
	}, metav1.CreateOptions{}))
	then := s.Head()
	get(0, s.RbacV1().Roles("default").Delete(ctx, "all", metav1.DeleteOptions{}))
	putConfig(t, s, "later", "red")
	head := putConfig(t, s, "settings", "blue")

	refused := get(s.Client("ada", "").Restore(ctx, client.RestoreQuery{Target: "namespace/default", To: then}))
	checkRestoration(t, refused, false, "update settings", "refused all", "configmaps/default/later it was made later")
	if s.Head() != head {
		t.Error("part of it was written")
	}
}
