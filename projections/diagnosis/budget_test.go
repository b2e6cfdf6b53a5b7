package diagnosis_test

import (
	"testing"

	"wake/reactors/disruption"
	"wake/reactors/loop/looptest"
	"wake/reactors/statefulset"
	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/event"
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

func TestACordonedNodeNamesTheBudgetsThatKeepItsPods(t *testing.T) {
	w := &world{t: t, World: looptest.New(t, disruption.New())}
	budgets, node := policy.PodDisruptionBudgets.Kind, core.Nodes.Subject("", "n1")
	const onNode = "spec: {nodeName: n1, containers: [{name: main, image: v1}]}, status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}"
	w.write(core.Nodes.Kind, "n1", "spec: {}")
	w.write(core.Pods.Kind, "db", "metadata: {labels: {app: db}}, "+onNode)
	w.write(core.Pods.Kind, "other", onNode)
	w.write(core.Pods.Kind, "daemon", "metadata: {labels: {app: db}, ownerReferences: [{kind: DaemonSet, name: logs, uid: u, controller: true}]}, "+onNode)
	w.write(budgets, "db", "spec: {selector: {matchLabels: {app: db}}, minAvailable: 2}")
	w.want(node, "")

	w.write(core.Nodes.Kind, "n1", "spec: {unschedulable: true}")
	w.want(node, "warning Node .*\nwarning Budget x1: a drain cannot evict it, .* => ask `wake why pdb/db -n shop`")

	w.input.MayRead = func(s event.Subject) bool { return s.Resource != budgets.Resource() }
	w.want(node, "warning Node .*\nhint Hidden .*")
	w.input.MayRead = nil

	w.write(budgets, "db", "spec: {minAvailable: 1}")
	w.want(node, "warning Node .*")
}
