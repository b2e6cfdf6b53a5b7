package deployment_test

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/reactors/loop"
	"wake/schemas/apps"
	"wake/schemas/event"
)

func history(limit int32) edit {
	return func(d *appsv1.Deployment) { d.Spec.RevisionHistoryLimit = &limit }
}

func (w world) rollOut(images ...string) {
	for _, name := range images {
		w.apply(image(name))
		w.run()
	}
}

func TestAReplicaSetIsNamedAfterItsTemplate(t *testing.T) {
	w := running(t)
	rs, d := w.sets()[0], w.deployment()
	hash := rs.Labels["pod-template-hash"]
	if rs.Name != "web-"+hash || rs.Spec.Selector.MatchLabels["pod-template-hash"] != hash || w.Pods()[0].Labels["pod-template-hash"] != hash {
		t.Errorf("hash %q is not in the name, selector and pods of %+v", hash, rs)
	}
	if d.Generation != 1 || d.Status.ObservedGeneration != 1 || d.Annotations[revisionKey] != "1" {
		t.Errorf("generation %d, observed %d, annotations %v", d.Generation, d.Status.ObservedGeneration, d.Annotations)
	}
	if again := running(t).sets()[0].Name; again != rs.Name {
		t.Errorf("the same template is named %s and %s", rs.Name, again)
	}
}

func TestALongNameStillMakesAValidReplicaSet(t *testing.T) {
	w := newWorld(t)
	w.apply(func(d *appsv1.Deployment) { d.Name = strings.Repeat("a.", 126) + "a" })
	w.Settle()
	if faults := apps.ReplicaSets.Validate(w.sets()[0]); len(faults) > 0 {
		t.Error(faults.ToAggregate())
	}
}

func TestGoingBackReusesTheReplicaSet(t *testing.T) {
	w := running(t)
	w.rollOut("v2", "v1", "v2", "v1")
	w.wantSets("v1#5=3 v2#4=0")
	if got := w.sets()[0].Annotations["deployment.kubernetes.io/revision-history"]; got != "1,3" {
		t.Errorf("the set's former revisions are %q", got)
	}
	if got := len(w.Typed(event.RolloutCompleted, 0)); got != 5 || w.deployment().Annotations[revisionKey] != "5" {
		t.Errorf("%d rollouts completed, and the annotations are %v", got, w.deployment().Annotations)
	}
}

func TestAnnotationsReachTheCurrentSetOnly(t *testing.T) {
	w := running(t)
	w.rollOut("v2")
	annotated := w.apply(func(d *appsv1.Deployment) {
		d.Annotations["kubernetes.io/change-cause"], d.Annotations[corev1.LastAppliedConfigAnnotation] = "why not", "{}"
	})
	w.run()
	old, current := w.sets()[0].Annotations, w.sets()[1].Annotations
	if current["kubernetes.io/change-cause"] != "why not" || current[corev1.LastAppliedConfigAnnotation] != "" || old["kubernetes.io/change-cause"] != "" {
		t.Errorf("the old set has %v, and the current one %v", old, current)
	}
	w.wantRoots("ReplicaSetUpdated", annotated, roots{annotated: 1})
}

func TestHistoryIsPrunedByRevisionOnceARolloutCompletes(t *testing.T) {
	w := running(t, history(2))
	w.rollOut("v2", "v3", "v1", broken)
	w.wantSets("v1#4=3 v2#2=0 v3#3=0 bad#5=1")
	applied := w.apply(image("v4"))
	w.run()
	w.wantSets("v1#4=0 bad#5=0 v4#6=3")
	limited := w.apply(history(0))
	w.run()
	w.wantSets("v4#6=3")
	w.wantRoots("ReplicaSetDeleted", 0, roots{applied: 2, limited: 2})
}

func TestOrphansAreAdoptedWithTheirPods(t *testing.T) {
	w := running(t)
	w.rollOut("v2")
	w.Delete(w.deployment(), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)})
	w.run()
	again := w.apply(image("v2"))
	w.run()
	w.wantSets("v1#1=0 v2#2=3")
	w.wantRoots(event.Adopted, again, roots{again: 2})
	w.wantRoots(podCreated, again, roots{})
	w.wantCondition(appsv1.DeploymentProgressing, "True NewReplicaSetAvailable")
}

func TestATakenNameCountsAsACollision(t *testing.T) {
	w := running(t)
	rs := w.sets()[0]
	rs.Labels["app"] = "stray"
	relabelled := w.Put(rs)
	w.run()
	w.wantSets("v1#1=3 v1#1=3")
	if count := w.deployment().Status.CollisionCount; count == nil || *count != 1 {
		t.Errorf("collisionCount is %v", count)
	}
	w.wantRoots(podCreated, relabelled, roots{relabelled: 3})
}

func TestASetWhoseTemplateAdmissionChangedIsNotMadeOverAndOver(t *testing.T) {
	w := newWorld(t)
	w.Refuse = func(c loop.Change) error {
		if rs, ok := c.Object.(*appsv1.ReplicaSet); ok && c.Verb == loop.VerbCreate {
			rs.Spec.Template.Spec.Containers[0].Image = "mirror/v1"
		}
		return nil
	}
	w.apply()
	w.run()
	w.wantSets("mirror/v1#1=3")
}
