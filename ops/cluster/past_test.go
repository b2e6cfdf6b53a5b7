package cluster_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"wake/ops/cluster/clustertest"
)

// at is a user's client of the cluster as it was, made from the kubeconfig that `wake at` gives its command.
func at(t *testing.T, s *clustertest.Server, user, when string) *kubernetes.Clientset {
	past := get(s.Client(user, "").Revisit(t.Context(), when))
	t.Cleanup(func() { get(0, past.Close()) })
	config := get(clientcmd.BuildConfigFromFlags("", past.Kubeconfig()))
	config.QPS = -1
	return get(kubernetes.NewForConfig(config))
}

func putConfig(t *testing.T, s *clustertest.Server, name, colour string) string {
	cm, all := &corev1.ConfigMap{ObjectMeta: named(name), Data: map[string]string{"colour": colour}}, s.CoreV1().ConfigMaps("default")
	if updated, err := all.Update(t.Context(), cm, metav1.UpdateOptions{}); err == nil {
		return updated.ResourceVersion
	}
	return get(all.Create(t.Context(), cm, metav1.CreateOptions{})).ResourceVersion
}

func bindRole(t *testing.T, s *clustertest.Server, role, user string) {
	get(s.RbacV1().RoleBindings("default").Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: named(user), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, Subjects: []rbacv1.Subject{{Kind: "User", Name: user}},
	}, metav1.CreateOptions{}))
	s.Until("the role's rules", func() bool {
		return len(get(s.RbacV1().ClusterRoles().Get(t.Context(), role, metav1.GetOptions{})).Rules) > 0
	})
}

func TestThePastIsServedAsItWas(t *testing.T) {
	s, ctx := clustertest.Up(t), t.Context()
	first := putConfig(t, s, "a", "red")
	putConfig(t, s, "b", "red")
	then, clock := putConfig(t, s, "a", "green"), time.Now()
	putConfig(t, s, "a", "blue")
	get(0, s.CoreV1().ConfigMaps("default").Delete(ctx, "b", metav1.DeleteOptions{}))
	later := putConfig(t, s, "c", "red")

	for _, when := range []string{then, clock.Format(time.RFC3339Nano)} {
		past, seen := at(t, s, "", when).CoreV1().ConfigMaps("default"), ""
		for page := (metav1.ListOptions{Limit: 1}); ; {
			list := get(past.List(ctx, page))
			if seen += list.Items[0].Name + "=" + list.Items[0].Data["colour"] + " "; list.Continue == "" {
				break
			}
			page.Continue = list.Continue
		}
		if seen != "a=green b=red kube-root-ca.crt= " {
			t.Errorf("at %s the pages hold %s", when, seen)
		}
		if _, err := past.Get(ctx, "c", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			t.Errorf("what was made later gives %v", err)
		}
	}
	beyond := s.CoreV1().RESTClient().Get().AbsPath("at", then, "api/v1/configmaps").Param("resourceVersion", later).MaxRetries(0)
	if err := beyond.Do(ctx).Error(); !apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge) {
		t.Errorf("a list from after the moment gives %v", err)
	}

	for from, want := range map[string]string{"": "ADDED a green, ADDED b red, ADDED kube-root-ca.crt , ", first: "ADDED b red, MODIFIED a green, "} {
		past, seen := at(t, s, "", then).CoreV1().ConfigMaps("default"), ""
		s.Until("a watch that its timeout did not cut short", func() bool {
			seen = ""
			for e := range get(past.Watch(ctx, metav1.ListOptions{ResourceVersion: from, TimeoutSeconds: new(int64(1))})).ResultChan() {
				if cm, ok := e.Object.(*corev1.ConfigMap); ok && e.Type != watch.Bookmark {
					seen += fmt.Sprintf("%s %s %s, ", e.Type, cm.Name, cm.Data["colour"])
				}
			}
			return seen == want || !strings.HasPrefix(want, seen)
		})
		if seen != want {
			t.Errorf("a watch from %q sees %s", from, seen)
		}
	}
}

func TestThePastIsReadOnlyAndUnderTodaysRoles(t *testing.T) {
	s, ctx := clustertest.Up(t), t.Context()
	bindRole(t, s, "view", "former")
	then := putConfig(t, s, "a", "red")
	get(0, s.RbacV1().RoleBindings("default").Delete(ctx, "former", metav1.DeleteOptions{}))
	bindRole(t, s, "view", "present")
	if _, err := at(t, s, "former", then).CoreV1().ConfigMaps("default").Get(ctx, "a", metav1.GetOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("who could read it then gets %v", err)
	}
	get(at(t, s, "present", then).CoreV1().ConfigMaps("default").Get(ctx, "a", metav1.GetOptions{}))

	past, head := at(t, s, "", then), s.Head()
	pods := past.CoreV1().RESTClient().Get().Namespace("default").Resource("pods").Name("web")
	for what, err := range map[string]error{
		"a deletion":       past.CoreV1().ConfigMaps("default").Delete(ctx, "a", metav1.DeleteOptions{}),
		"a token":          past.CoreV1().RESTClient().Post().AbsPath("/api/v1/namespaces/default/serviceaccounts/default/token").Body([]byte("{}")).Do(ctx).Error(),
		"an exec by a GET": pods.SubResource("exec").Do(ctx).Error(),
	} {
		if !apierrors.IsMethodNotSupported(err) || !strings.Contains(err.Error(), "read-only") {
			t.Errorf("%s gives %v", what, err)
		}
	}
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: "list", Resource: "pods"}
	if !get(past.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})).Status.Allowed || s.Head() != head {
		t.Error("a review was refused, or something was written")
	}

	for when, want := range map[string]string{"999999": "future: the log has events 1 to " + head, "24h": "before the log begins", "soon": "is not a sequence"} {
		_, viaClient := s.Client("", "").Revisit(ctx, when)
		viaURL := s.CoreV1().RESTClient().Get().AbsPath("/at", when, "api/v1/pods").Do(ctx).Error()
		if !strings.Contains(fmt.Sprint(viaClient), want) || !strings.Contains(fmt.Sprint(viaURL), want) {
			t.Errorf("%s gives %v and %v, want %s", when, viaClient, viaURL, want)
		}
	}
}

func TestAVisitToThePastLeavesNoCredentials(t *testing.T) {
	past := get(clustertest.Up(t).Client("", "").Revisit(t.Context(), "1"))
	if mode := get(os.Stat(past.Kubeconfig())).Mode(); mode != 0o600 {
		t.Errorf("the kubeconfig has mode %v", mode)
	}
	get(0, past.Close())
	if _, err := os.Stat(past.Kubeconfig()); !os.IsNotExist(err) {
		t.Errorf("afterwards: %v", err)
	}
}
