package deployment

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"wake/projections/diagnosis"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/report"
)

const (
	// patience is how long a trouble may last before it is told of. Most of a start's troubles pass sooner.
	patience = 10 * time.Second
	// retelling is how long the same trouble is not told of again, though it comes and goes as a crash loop does.
	retelling = time.Hour
)

// Stuck makes the reactor that notes on a Deployment why it lacks pods, for `kubectl describe` to show.
func Stuck() loop.Reactor {
	return loop.Reactor{Name: "stuck", Version: 1, Keys: stuckKeys, Decide: decideStuck}
}

func stuckKeys(v *view.View, c view.Change) []loop.Key {
	switch {
	case c.Kind == core.Pods.Kind && c.New == nil: // its trouble may have hidden another's
		return deploymentOf(v, c.Old.Object)
	case c.New == nil:
	case c.Kind == apps.Deployments.Kind:
		return []loop.Key{c.Subject}
	case c.Kind == apps.ReplicaSets.Kind && len(c.New.Notes) > 0:
		return replicaSets.Keys(v, c)
	case c.Kind == core.Pods.Kind:
		if _, pod, _ := view.Objects(c, core.Pods); !core.PodReady(pod) {
			return deploymentOf(v, pod)
		}
	}
	return nil
}

func decideStuck(in loop.Input) (d loop.Decision) {
	deployment, ok := view.Get(in.View, apps.Deployments, in.Key.Namespace, in.Key.Name)
	if !ok || deployment.Marks.Deleting != 0 || !lacksPods(deployment.Object) {
		return d
	}
	// A rollout that has just made progress is not stuck, and this spares it a look at every pod for each that starts.
	if due := findCondition(&deployment.Object.Status, appsv1.DeploymentProgressing).LastUpdateTime.Add(patience); in.Now.Before(due) {
		return loop.Decision{WakeAt: due}
	}
	f, ok := obstacle(in)
	if !ok {
		return d
	}
	if due := f.Since.Add(patience); in.Now.Before(due) {
		return loop.Decision{WakeAt: due}
	}
	notice := event.Notice{Warning: true, Reason: event.RolloutStuck, Message: fmt.Sprintf("%s (see `wake why deployment/%s`)", words(f), in.Key.Name)}
	_, told := deployment.LastNoteFunc(func(n view.Note) bool {
		return n.Reason == notice.Message && n.Seq > deployment.Marks.Template && in.Now.Sub(n.Time) < retelling
	})
	if !told {
		d.Add(loop.Note(deployment.Kind, deployment.Object, notice).CausedBy(f.Evidence))
	}
	return d
}

// lacksPods reports whether fewer pods than are wanted are available, or have the latest template.
func lacksPods(d *appsv1.Deployment) bool {
	wanted, status := *d.Spec.Replicas, &d.Status
	return status.AvailableReplicas < wanted || status.UpdatedReplicas < wanted || status.Replicas > status.UpdatedReplicas
}

// obstacle is the first thing that holds a Deployment up and will not pass by itself.
func obstacle(in loop.Input) (report.Finding, bool) {
	findings := diagnosis.Of(diagnosis.Input{View: in.View, Now: in.Now}, in.Key)
	if len(findings) == 0 || findings[0].Severity != report.SeverityStuck {
		return report.Finding{}, false
	}
	return findings[0], true
}

func words(f report.Finding) string { return string(f.Stage) + ": " + f.Cause }
