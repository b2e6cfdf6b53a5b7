package simulation

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"wake/projections/view"
	"wake/reactors/apiserver/store"
	"wake/reactors/loop"
	"wake/schemas/apps"
	"wake/schemas/batch"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// maintenance is the taint by which users clear a node at once.
const maintenance = "example.com/maintenance"

var (
	admin = &user.DefaultInfo{Name: "admin", Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}}
	// rolling are the kinds whose template can be changed.
	rolling  = []*kind.Kind{apps.Deployments.Kind, apps.StatefulSets.Kind, apps.DaemonSets.Kind}
	pausable = []*kind.Kind{apps.Deployments.Kind, apps.StatefulSets.Kind, batch.Jobs.Kind}
)

// move has a user or a fault do one thing.
func (w *world) move() {
	options := []struct {
		weight int
		do     func()
	}{
		{5, w.deploy}, {2, w.equip}, {2, w.expose}, {7, w.setImage}, {4, w.scale}, {2, w.rollBack}, {2, w.pause},
		{3, w.deletePod}, {2, w.deleteObject}, {1, w.relabelPod}, {1, w.toggleNamespace}, {2, w.drain}, {1, w.taint},
		{3, w.crash}, {3, w.toggleMachine}, {1, w.scrapMachine}, {2, w.breakPod},
	}
	if len(w.objects(rolling...)) < 2 { // most moves need something to act on
		options = options[:1]
	}
	var lots []func()
	for _, option := range options {
		lots = append(lots, slices.Repeat([]func(){option.do}, option.weight)...)
	}
	oneOf(w, lots...)()
}

// request makes a write as an actor. Being refused is no violation: a user may well ask for what cannot be.
func (w *world) request(actor, verb string, subject event.Subject, write func(context.Context) error) {
	ctx := store.WithOrigin(w.ctx, &store.Origin{Actor: actor, Request: &event.Request{Verb: verb}})
	if err := w.store.Atomically(ctx, write); err != nil {
		w.remark("%s cannot %s %s: %v", actor, verb, subject, err)
	}
}

func (w *world) ask(verb string, c loop.Change) {
	w.request(admin.Name, verb, c.Subject(), func(ctx context.Context) error { return w.api.ApplyAs(ctx, admin, c) })
}

func (w *world) create(c loop.Change) { w.ask("create", c) }

// edit does nothing with a nil entry.
func (w *world) edit(entry *view.Any, change func(kind.Object)) {
	if entry != nil {
		obj := entry.Object.DeepCopyObject().(kind.Object)
		change(obj)
		w.ask("update", loop.Change{Verb: loop.VerbUpdate, Kind: entry.Kind, Object: obj})
	}
}

// objects lists those of some kinds, but for the cluster's own Service.
func (w *world) objects(kinds ...*kind.Kind) (all []*view.Any) {
	for _, k := range kinds {
		all = slices.AppendSeq(all, w.view().In(k, ""))
	}
	return slices.DeleteFunc(all, func(e *view.Any) bool { return e.Subject.Name == "kubernetes" })
}

// any picks an object of one of some kinds, or gives nil.
func (w *world) any(kinds ...*kind.Kind) *view.Any {
	if all := w.objects(kinds...); len(all) > 0 {
		return oneOf(w, all...)
	}
	return nil
}

func (w *world) deploy() {
	w.create(oneOf(w, w.deployment, w.deployment, w.deployment, w.statefulSet, w.daemonSet, w.job)())
}

func (w *world) equip() { w.create(oneOf(w, w.budget, w.quota, w.pod, w.pod, w.job, w.cronJob)()) }

// expose makes two Services at the same moment, which may want the same address or port.
func (w *world) expose() {
	w.rival = func() { w.create(w.service()) }
	w.create(w.service())
	w.rival = nil
}

func templateOf(workload kind.Object) *corev1.PodTemplateSpec {
	switch workload := workload.(type) {
	case *appsv1.Deployment:
		return &workload.Spec.Template
	case *appsv1.StatefulSet:
		return &workload.Spec.Template
	}
	return &workload.(*appsv1.DaemonSet).Spec.Template
}

func (w *world) setImage() {
	w.edit(w.any(rolling...), func(obj kind.Object) {
		templateOf(obj).Spec.Containers[0].Image = oneOf(w, "v1", "v2", "v3", "v4", neverReady)
	})
}

func (w *world) scale() {
	w.edit(w.any(apps.Deployments.Kind, apps.StatefulSets.Kind), func(obj kind.Object) {
		switch obj := obj.(type) {
		case *appsv1.Deployment:
			obj.Spec.Replicas = w.replicas()
		case *appsv1.StatefulSet:
			obj.Spec.Replicas = w.replicas()
		}
	})
}

// rollBack gives a Deployment the template of one of its ReplicaSets, as `kubectl rollout undo` does.
func (w *world) rollBack() {
	w.edit(w.any(apps.Deployments.Kind), func(obj kind.Object) {
		if sets := slices.Collect(view.Owned(w.view(), apps.ReplicaSets, obj.GetUID())); len(sets) > 0 {
			template := oneOf(w, sets...).Object.Spec.Template.DeepCopy()
			delete(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
			*templateOf(obj) = *template
		}
	})
}

func (w *world) pause() {
	w.edit(w.any(pausable...), func(obj kind.Object) { hold(obj, !w.oneIn(3)) })
}

// hold stops a workload's progress as far as its kind allows, or lets it go on.
func hold(workload kind.Object, held bool) {
	switch workload := workload.(type) {
	case *appsv1.Deployment:
		workload.Spec.Paused = held
	case *batchv1.Job:
		workload.Spec.Suspend = &held
	case *appsv1.StatefulSet:
		if workload.Spec.UpdateStrategy.RollingUpdate.Partition = new(int32(0)); held {
			workload.Spec.UpdateStrategy.RollingUpdate.Partition = new(int32(2))
		}
	}
}

// suspendCronJobs is what it takes for a log ever to go quiet.
func (w *world) suspendCronJobs() {
	for _, entry := range w.objects(batch.CronJobs.Kind) {
		w.edit(entry, func(obj kind.Object) { obj.(*batchv1.CronJob).Spec.Suspend = new(true) })
	}
}

func (w *world) deletePod() {
	if pod := w.any(core.Pods.Kind); pod != nil {
		deletion := loop.Delete(pod.Kind, pod.Object)
		w.ask("delete", oneOf(w, deletion, deletion, deletion.Immediately()))
	}
}

func (w *world) deleteObject() {
	if entry := w.any(append([]*kind.Kind{apps.ReplicaSets.Kind, batch.Jobs.Kind, core.Services.Kind}, rolling...)...); entry != nil {
		deletion := loop.Delete(entry.Kind, entry.Object)
		deletion.Options.PropagationPolicy = new(oneOf(w, metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan))
		w.remark("%s is deleted with propagation %s", entry.Subject, *deletion.Options.PropagationPolicy)
		w.ask("delete", deletion)
	}
}

// relabelPod takes a pod out of its workload and its Service, as one does to debug it, and may put it back.
func (w *world) relabelPod() {
	if pod := w.any(core.Pods.Kind); pod != nil {
		w.edit(pod, func(obj kind.Object) { obj.SetLabels(nil) })
		if w.oneIn(2) {
			w.interlude()
			w.edit(w.view().Lookup(pod.Subject), func(obj kind.Object) { obj.SetLabels(pod.Object.GetLabels()) })
		}
	}
}

func (w *world) toggleNamespace() {
	if ns := w.view().Lookup(core.Namespaces.Subject("", teamNamespace)); ns != nil {
		w.ask("delete", loop.Delete(ns.Kind, ns.Object))
	} else {
		w.create(namespace(teamNamespace))
	}
}

// drain cordons a node and tries once to evict each of its pods, or uncordons one that is cordoned.
func (w *world) drain() {
	node, cordoned := w.any(core.Nodes.Kind), false
	w.edit(node, func(obj kind.Object) {
		spec := &obj.(*corev1.Node).Spec
		spec.Unschedulable = !spec.Unschedulable
		cordoned = spec.Unschedulable
	})
	if !cordoned {
		return
	}
	for pod := range view.OnNode(w.view(), core.Pods, node.Subject.Name) {
		if pod.Object.Labels[appLabel] != "daemon" {
			w.request(admin.Name, "evict", pod.Subject, func(ctx context.Context) error { return w.api.Evict(ctx, admin, pod.Object) })
		}
	}
}

func underMaintenance(t corev1.Taint) bool { return t.Key == maintenance }

func (w *world) taint() {
	w.edit(w.any(core.Nodes.Kind), func(obj kind.Object) {
		if spec := &obj.(*corev1.Node).Spec; slices.ContainsFunc(spec.Taints, underMaintenance) {
			spec.Taints = slices.DeleteFunc(spec.Taints, underMaintenance)
		} else {
			spec.Taints = append(spec.Taints, corev1.Taint{Key: maintenance, Effect: corev1.TaintEffectNoExecute})
		}
	})
}

// repair removes every obstacle that is the users' to remove, after which nothing excuses a cluster that falls short.
func (w *world) repair() {
	w.remark("users repair what they broke")
	for _, quota := range w.objects(core.ResourceQuotas.Kind) {
		w.ask("delete", loop.Delete(quota.Kind, quota.Object))
	}
	for _, node := range w.objects(core.Nodes.Kind) {
		w.edit(node, func(obj kind.Object) {
			spec := &obj.(*corev1.Node).Spec
			spec.Unschedulable, spec.Taints = false, slices.DeleteFunc(spec.Taints, underMaintenance)
		})
	}
	for _, m := range w.machines {
		m.cpus, m.pods = 64, 110
		w.restart(m.crew)
	}
	for _, workload := range w.objects(pausable...) {
		w.edit(workload, func(obj kind.Object) { hold(obj, false) })
	}
	for _, workload := range w.objects(rolling...) {
		w.edit(workload, func(obj kind.Object) {
			if main := &templateOf(obj).Spec.Containers[0]; main.Image == neverReady {
				main.Image = "mended"
			}
		})
	}
	w.pass(0)
	// As in Kubernetes, a StatefulSet does not replace a pod that is never ready, nor a stranger that has its pod's name.
	for pod := range view.List(w.view(), core.Pods, "") {
		owner := metav1.GetControllerOf(pod.Object)
		if pod.Object.Spec.Subdomain == "db" && (owner == nil || image(pod.Object) == neverReady) {
			w.ask("delete", loop.Delete(core.Pods.Kind, pod.Object))
		}
	}
}
