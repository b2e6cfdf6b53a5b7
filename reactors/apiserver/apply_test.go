package apiserver_test

import (
	"context"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/apiserver/store"
	"wake/reactors/loop"
	"wake/schemas/apps"
	"wake/schemas/core"
)

// apply commits changes as one decision, and checks that their objects were left alone.
func (c *cluster) apply(changes ...loop.Change) error {
	return c.store.Atomically(c.t.Context(), func(ctx context.Context) error {
		for _, change := range changes {
			before := change.Object.DeepCopyObject()
			err := c.server.Apply(store.WithOrigin(ctx, &store.Origin{Actor: "wake:test"}), change)
			if !equality.Semantic.DeepEqual(before, change.Object) {
				c.t.Errorf("%s of %s wrote to its object", change.Verb, change.Subject())
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *cluster) viewedPod() *corev1.Pod {
	entry, _ := view.Get(c.store.View(), core.Pods, ns, "web")
	return entry.Object
}

func TestAReactorTakesAPodThroughItsLife(t *testing.T) {
	c := start(t)
	check(t, c.apply(loop.Create(core.Pods, newPod("web", ""))))
	pod := c.viewedPod()
	equal(t, "what defaults and admission add", fmt.Sprint(pod.Spec.DNSPolicy, " ", pod.Spec.ServiceAccountName, " ", len(pod.Spec.Tolerations)), "ClusterFirst default 2")

	labelled := pod.DeepCopy()
	labelled.Labels, labelled.Spec = map[string]string{"app": "web"}, corev1.PodSpec{}
	check(t, c.apply(loop.UpdateMetadata(core.Pods.Kind, labelled), loop.Bind(pod, "n1")))
	running := c.viewedPod().DeepCopy()
	running.Status.Phase = corev1.PodRunning
	check(t, c.apply(loop.UpdateStatus(core.Pods, running)))
	pod = c.viewedPod()
	equal(t, "the pod", fmt.Sprint(pod.Labels, " ", pod.Spec.NodeName, " ", pod.Status.Phase), "map[app:web] n1 Running")

	check(t, c.apply(loop.Delete(core.Pods.Kind, pod)))
	equal(t, "the grace period", *c.viewedPod().DeletionGracePeriodSeconds, 30)
	check(t, c.apply(loop.Delete(core.Pods.Kind, c.viewedPod()).Immediately()))
	equal(t, "the pod at the end", c.viewedPod(), nil)
}

func TestAStaleChangeIsAConflict(t *testing.T) {
	c := start(t)
	check(t, c.apply(loop.Create(core.Pods, newPod("web", ""))))
	stale := c.viewedPod()
	expectConflicts := func() {
		t.Helper()
		for _, change := range []loop.Change{
			loop.Update(core.Pods, stale), loop.UpdateStatus(core.Pods, stale), loop.UpdateMetadata(core.Pods.Kind, stale),
			loop.Bind(stale, "n2"), loop.Delete(core.Pods.Kind, stale),
		} {
			refused(t, c.apply(change), metav1.StatusReasonConflict, "web")
		}
	}
	check(t, c.apply(loop.Bind(stale, "n1")))
	expectConflicts()
	check(t, c.apply(loop.Delete(core.Pods.Kind, c.viewedPod()).Immediately()))
	expectConflicts()
}

func TestARefusedChangeUndoesItsDecision(t *testing.T) {
	c := start(t)
	before, broken := c.seq(), newPod("broken", "")
	broken.Spec.Containers[0].Image = ""
	refused(t, c.apply(loop.Create(core.Pods, newPod("fine", "")), loop.Create(core.Pods, broken)), metav1.StatusReasonInvalid, "image")
	equal(t, "the last event", c.seq(), before)
}

func TestAReactorLeavesFieldsWithTheirOwners(t *testing.T) {
	c := start(t)
	deployments := c.AppsV1().Deployments(ns)
	must(deployments.Create(t.Context(), newDeployment(), metav1.CreateOptions{FieldManager: "ann"}))(t)
	entry, _ := view.Get(c.store.View(), apps.Deployments, ns, "web")
	changed := entry.Object.DeepCopy()
	changed.Spec.Paused, changed.Status.Replicas = true, 1
	check(t, c.apply(loop.Update(apps.Deployments, changed), loop.UpdateStatus(apps.Deployments, changed)))

	stored := must(deployments.Get(t.Context(), "web", get))(t)
	equal(t, "the Deployment", fmt.Sprint(stored.Spec.Paused, stored.Status.Replicas, len(stored.ManagedFields), stored.ManagedFields[0].Manager), "true 1 1ann")
}

func TestNothingSlipsIntoANamespaceAsItIsDeleted(t *testing.T) {
	c := start(t)
	err := c.store.Atomically(t.Context(), func(ctx context.Context) error {
		if err := c.server.Apply(store.WithOrigin(ctx, &store.Origin{Actor: "wake:test"}), loop.Create(core.Pods, newPod("late", ""))); err != nil {
			return err
		}
		return c.CoreV1().Namespaces().Delete(t.Context(), ns, remove) // after admission, before the commit
	})
	refused(t, err, metav1.StatusReasonForbidden, "being terminated")

	entry, _ := view.Get(c.store.View(), core.Namespaces, "", ns)
	finalized := entry.Object.DeepCopy()
	finalized.Spec.Finalizers = nil
	check(t, c.apply(loop.Finalize(finalized)))
	equal(t, "the namespace", c.store.View().Lookup(entry.Subject), nil)
}
