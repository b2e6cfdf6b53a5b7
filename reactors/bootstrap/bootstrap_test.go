package bootstrap_test

import (
	"net/netip"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"wake/projections/view"
	"wake/reactors/bootstrap"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/reactors/serviceaccount"
	"wake/schemas/core"
	"wake/schemas/discovery"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/rbac"
)

func config(address string) bootstrap.Config {
	return bootstrap.Config{ServiceCIDR: netip.MustParsePrefix("10.96.0.0/16"), APIAddress: netip.MustParseAddrPort(address)}
}

func booted(t *testing.T) *looptest.World {
	w := looptest.New(t, bootstrap.New(config("192.168.1.5:6443")), bootstrap.Aggregation(), serviceaccount.New([]byte("PEM")))
	w.Settle()
	return w
}

// get gives a copy of an object, in the default namespace if its kind has namespaces.
func get[T kind.Object](w *looptest.World, k kind.Of[T], name string) T {
	entry, _ := view.Get(w.View, k, "default", name)
	return entry.Object.DeepCopyObject().(T)
}

func may(w *looptest.World, role, verb, group, resource string) bool {
	asked := []rbacv1.PolicyRule{{Verbs: []string{verb}, APIGroups: []string{group}, Resources: []string{resource}}}
	covered, _ := validation.Covers(get(w, rbac.ClusterRoles, role).Rules, asked)
	return covered
}

func TestAnEmptyClusterIsSetUpInTwoDecisions(t *testing.T) {
	w := looptest.New(t, bootstrap.New(config("192.168.1.5:6443")))
	w.Step(0)
	if i := slices.IndexFunc(w.Log, func(ev *event.Event) bool { return ev.Subject.Namespace != "" }); i >= 0 {
		t.Errorf("%s is created with its namespace, which admission cannot see yet", w.Log[i].Subject)
	}
	w.Step(0)
	second := w.View.Seq()
	w.Settle()
	if w.View.Seq() != second {
		t.Errorf("a third decision wrote %s", w.Event(second+1).Subject)
	}
	if spec := get(w, core.Services, "kubernetes").Spec; spec.ClusterIP != "10.96.0.1" || spec.Ports[0].Port != 443 {
		t.Errorf("the Service is at %s:%d", spec.ClusterIP, spec.Ports[0].Port)
	}
	for entry := range w.View.All() {
		if errs := entry.Kind.Validate(entry.Object); len(errs) > 0 {
			t.Errorf("%s is invalid: %v", entry.Subject, errs)
		}
	}
}

func TestDoneComesWithTheLastThingThatAUserNeeds(t *testing.T) {
	w := looptest.New(t, bootstrap.New(config("192.168.1.5:6443")), bootstrap.Aggregation(), serviceaccount.New([]byte("PEM")))
	for !bootstrap.Done(w.View) {
		w.Step(0)
	}
	if get(w, core.ServiceAccounts, "default") == nil || get(w, discovery.EndpointSlices, "kubernetes") == nil || !may(w, "admin", "get", "", "pods") {
		t.Error("done too early")
	}
}

func TestTheStandardRolesMeanWhatIsDocumented(t *testing.T) {
	w := booted(t)
	ladder := []string{"view", "edit", "admin", "cluster-admin"}
	for _, tc := range []struct{ verb, group, resource, from string }{
		{"list", "", "pods", "view"},
		{"get", "", "pods/log", "view"},
		{"watch", "apps", "deployments/status", "view"},
		{"get", "", "secrets", "edit"},
		{"get", "", "pods/exec", "edit"},
		{"patch", "apps", "deployments/scale", "edit"},
		{"create", "", "serviceaccounts/token", "edit"},
		{"create", rbacv1.GroupName, "rolebindings", "admin"},
		{"update", "", "pods/status", "cluster-admin"},
		{"update", "", "resourcequotas", "cluster-admin"},
		{"create", "discovery.k8s.io", "endpointslices", "cluster-admin"},
		{"get", "", "nodes", "cluster-admin"},
	} {
		for i, role := range ladder {
			if got, want := may(w, role, tc.verb, tc.group, tc.resource), i >= slices.Index(ladder, tc.from); got != want {
				t.Errorf("may %s %s %s: %t, want %t", role, tc.verb, tc.resource, got, want)
			}
		}
	}
}

func edited[T kind.Object](k kind.Of[T], name string, edit func(T)) func(*looptest.World) event.Seq {
	return func(w *looptest.World) event.Seq {
		obj := get(w, k, name)
		edit(obj)
		return w.Put(obj)
	}
}

func removed[T kind.Object](k kind.Of[T], name string) func(*looptest.World) event.Seq {
	return func(w *looptest.World) event.Seq { return w.Remove(get(w, k, name)) }
}

func TestDamageIsUndoneAndBlamed(t *testing.T) {
	roles, bindings := rbac.ClusterRoles, rbac.ClusterRoleBindings
	for name, tc := range map[string]struct {
		damage func(*looptest.World) event.Seq
		want   []string
	}{
		"namespace deleted": {removed(core.Namespaces, "kube-node-lease"), []string{"NamespaceCreated"}},
		"Service deleted":   {removed(core.Services, "kubernetes"), []string{"ServiceCreated"}},
		"Service given a selector": {
			edited(core.Services, "kubernetes", func(s *corev1.Service) { s.Spec.Selector = map[string]string{"a": "b"} }),
			[]string{"ServiceUpdated"},
		},
		"Service at another address": {
			edited(core.Services, "kubernetes", func(s *corev1.Service) { s.Spec.ClusterIP, s.Spec.ClusterIPs = "10.96.0.7", []string{"10.96.0.7"} }),
			[]string{"ServiceDeleted", "ServiceCreated"},
		},
		"slice redirected": {
			edited(discovery.EndpointSlices, "kubernetes", func(s *discoveryv1.EndpointSlice) { s.Endpoints[0].Addresses[0] = "10.0.0.1" }),
			[]string{"EndpointSliceUpdated"},
		},
		"aggregated role deleted": {removed(roles, "admin"), []string{"ClusterRoleCreated", "ClusterRoleUpdated"}},
		"role emptied":            {edited(roles, "system:discovery", func(r *rbacv1.ClusterRole) { r.Rules = nil }), []string{"ClusterRoleUpdated"}},
		"role emptied and pinned": {
			edited(roles, "system:discovery", func(r *rbacv1.ClusterRole) { r.Rules, r.Annotations[rbacv1.AutoUpdateAnnotationKey] = nil, "false" }), nil,
		},
		"role widened": {edited(roles, "system:discovery", func(r *rbacv1.ClusterRole) { r.Rules = append(r.Rules, rule("widgets")) }), nil},
		"binding emptied": {
			edited(bindings, "cluster-admin", func(b *rbacv1.ClusterRoleBinding) { b.Subjects = nil }), []string{"ClusterRoleBindingUpdated"},
		},
		"binding emptied and pinned": {
			edited(bindings, "system:public-info-viewer", func(b *rbacv1.ClusterRoleBinding) {
				b.Subjects, b.Annotations[rbacv1.AutoUpdateAnnotationKey] = nil, "false"
			}), nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := booted(t)
			damage := tc.damage(w)
			w.Settle()
			var got []string
			for _, ev := range w.Since(damage) {
				if ev.Root != damage || ev.Data.Reason == "" {
					t.Errorf("%s has root %d and reason %q, want root %d", ev.Type, ev.Root, ev.Data.Reason, damage)
				}
				if ev.Actor != "wake:serviceaccount" {
					got = append(got, ev.Type[len(event.TypePrefix):])
				}
			}
			if !slices.Equal(got, tc.want) || !bootstrap.Done(w.View) {
				t.Errorf("wrote %v, want %v; done: %t", got, tc.want, bootstrap.Done(w.View))
			}
		})
	}
}

func TestTheServiceFollowsAServerThatMoves(t *testing.T) {
	for address, want := range map[string][]string{"192.168.1.9:7443": {"192.168.1.9"}, "127.0.0.1:7443": nil} {
		changes := bootstrap.New(config(address)).Decide(booted(t).Input(loop.Key{})).Changes
		if len(changes) != 2 {
			t.Fatalf("%d changes, want the Service and its slice", len(changes))
		}
		service, slice := changes[0].Object.(*corev1.Service), changes[1].Object.(*discoveryv1.EndpointSlice)
		var got []string
		for _, e := range slice.Endpoints {
			got = append(got, e.Addresses...)
		}
		if !slices.Equal(got, want) || *slice.Ports[0].Port != 7443 || service.Spec.Ports[0].TargetPort.IntVal != 7443 {
			t.Errorf("at %s, the endpoints are %v, port %d", address, got, *slice.Ports[0].Port)
		}
		if changes[1].Cause != 0 || changes[1].Reason != "the API server moved to "+address {
			t.Errorf("the move has cause %d and reason %q", changes[1].Cause, changes[1].Reason)
		}
	}
}
