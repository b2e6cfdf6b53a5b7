package diagnosis_test

import (
	"testing"

	"wake/reactors/disruption"
	"wake/reactors/loop/looptest"
	"wake/reactors/statefulset"
	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/policy"
)

func TestABudgetSaysWhyItHoldsUpADrain(t *testing.T) {
	w := &world{t: t, World: looptest.New(t, statefulset.New(), disruption.New())}
	budgets := policy.PodDisruptionBudgets.Kind
	budget := budgets.Subject("shop", "db")
	w.write(budgets, "db", `spec: {selector: {matchLabels: {app: db}}, minAvailable: "100%"}`)
	w.want(budget, "warning Budget x1: it selects no pod.*")

	w.write(core.Pods.Kind, "bare", "metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: v1}]}")
	w.RunPods(nil)
	w.want(budget, "warning Budget x1: .* its pods have no controller .*")

	w.Remove(w.Pods()[0])
	w.write(apps.StatefulSets.Kind, "db", "spec: {replicas: 2, "+setSpec+"}")
	w.RunPods(nil)
	w.want(budget, "warning Budget x1: .* however well its pods are, since it needs 2 of 2 .*")

	w.write(budgets, "db", "spec: {minAvailable: 1}")
	w.want(budget, "")

	w.Delete(w.Pods()[1])
	w.Settle()
	w.want(budget, "warning Budget x1: .* it needs 1 healthy pods and has 1 .*\n.* Terminating .*")
}
