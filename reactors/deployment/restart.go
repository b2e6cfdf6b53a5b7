package deployment

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/event"
)

// restartedForKey, on a template, is the sequence of the edit that its pods were made for. A new value makes a rollout.
const restartedForKey = "wake/restarted-for"

// Restart makes the reactor that rolls a Deployment's pods when configuration that they use changes, where it asks for that.
//
// It keeps no record. A template that is newer than an edit has pods that are newer too, so its own change settles the
// matter, and so does a rollback or anyone else's.
func Restart() loop.Reactor {
	return loop.Reactor{Name: "restart", Version: 1, Keys: restartKeys, Decide: decideRestart}
}

func restartKeys(v *view.View, c view.Change) (keys []loop.Key) {
	if c.New != nil && (c.Kind == core.ConfigMaps.Kind || c.Kind == core.Secrets.Kind) {
		for d := range view.Indexed(v, apps.Deployments, core.Uses(c.Subject)) {
			keys = append(keys, d.Subject)
		}
	}
	return keys
}

func decideRestart(in loop.Input) (d loop.Decision) {
	deployment, ok := view.Get(in.View, apps.Deployments, in.Key.Namespace, in.Key.Name)
	if !ok || deployment.Marks.Deleting != 0 {
		return d
	}
	var edited *view.Any
	latest := max(deployment.Marks.Template, deployment.Marks.Options)
	for _, subject := range apps.WatchedConfig(deployment.Object) {
		source := in.View.Lookup(subject)
		if source == nil || source.Marks.Spec <= latest {
			continue
		}
		// Pods that have waited for a source to be created start with it by themselves.
		if source.Marks.Spec != source.Marks.Created || startedBefore(in.View, deployment.Object, source.Marks.Created) {
			edited, latest = source, source.Marks.Spec
		}
	}
	if edited == nil {
		return d
	}
	next := deployment.Object.DeepCopy()
	metav1.SetMetaDataAnnotation(&next.Spec.Template.ObjectMeta, restartedForKey, latest.String())
	reason := fmt.Sprintf("its pods are replaced, since %s %s has changed", edited.Kind.GVK.Kind, edited.Subject.Name)
	d.Add(loop.Update(apps.Deployments, next).CausedBy(latest).Because("%s", reason).
		Noticing(event.Notice{Reason: "ConfigChanged", Message: reason}))
	return d
}

// startedBefore reports whether one of a Deployment's pods has been running since before an event.
func startedBefore(v *view.View, deployment metav1.Object, seq event.Seq) bool {
	for rs := range view.Owned(v, apps.ReplicaSets, deployment.GetUID()) {
		for pod := range view.Owned(v, core.Pods, rs.Object.UID) {
			if pod.Object.Status.Phase == corev1.PodRunning && pod.Marks.Deleting == 0 && max(pod.Marks.Progress, pod.Marks.Ready) < seq {
				return true
			}
		}
	}
	return false
}
