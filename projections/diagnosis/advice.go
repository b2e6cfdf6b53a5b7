package diagnosis

import (
	"slices"
	"strings"

	"wake/schemas/report"
)

// advice is the next step for a message that has any of some signs in it, in lower case, or for any if there are none.
type advice struct {
	signs []string
	// verdict, if set, sums the message up.
	verdict, next string
}

// explain gives a finding the cause and the next step for a message, from the first advice that fits.
func explain(f *report.Finding, all []advice, message string) {
	f.Cause = message
	says := func(sign string) bool { return strings.Contains(strings.ToLower(message), sign) }
	if i := slices.IndexFunc(all, func(a advice) bool { return a.signs == nil || slices.ContainsFunc(a.signs, says) }); i >= 0 {
		if f.Next = all[i].next; all[i].verdict != "" {
			f.Cause = all[i].verdict + ": " + message
		}
	}
}

// onRefusal begins with webhooks and policies, whose own words may hold any other sign.
var onRefusal = []advice{
	{signs: []string{"failed calling webhook"}, next: "see that the webhook runs and that its certificate fits; `kubectl get mutatingwebhookconfigurations,validatingwebhookconfigurations -o yaml` shows where it is called"},
	{signs: []string{"admission webhook"}, next: "change what the webhook objects to; the change is tried again at least once a minute"},
	{signs: []string{"validatingadmissionpolicy"}, next: "change what the policy objects to; `kubectl describe validatingadmissionpolicy` shows its rules"},
	{signs: []string{"service account", "serviceaccount"}, next: "create that ServiceAccount, or correct serviceAccountName; the pods follow by themselves"},
	{signs: []string{"failed quota"}, next: "give every container the requests and limits that the message names, or add a LimitRange with defaults"},
	{signs: []string{"quota"}, next: "ask for less, free some room, or raise that ResourceQuota; `kubectl describe quota` shows what is used"},
	{signs: []string{"violates podsecurity"}, next: "set in the pod's securityContext what the message names, or lower the namespace's pod-security.kubernetes.io/enforce label"},
	{signs: []string{"usage per ", "request ratio per "}, next: "bring the requests and limits within the bounds that `kubectl describe limitrange` shows"},
	{signs: []string{"no priorityclass"}, next: "create that PriorityClass, or correct priorityClassName; the pods follow by themselves"},
	{next: "change what the message names; the change is tried again at least once a minute"},
}

var onUnschedulable = []advice{
	{signs: []string{"no nodes available"}, next: "add a node: the cluster has none"},
	{signs: []string{"persistentvolumeclaim"}, next: "see to the claim; `kubectl describe pvc` shows its state and the pods that use it"},
	{signs: []string{"persistentvolume's node affinity"}, next: "make the node that holds the pod's volume fit it; `kubectl describe pv` names that node"},
	{signs: []string{"persistent volumes to bind"}, next: "create a PersistentVolume of the claim's class that a node reaches, or check the class's allowedTopologies"},
	{signs: []string{"csi driver"}, next: "run the driver on a node that fits the pod; `kubectl describe csinodes` shows where it is registered"},
	{signs: []string{"max volume count", "free storage"}, next: "free some of the driver's volumes, or add a node; `kubectl get csinodes,csistoragecapacities -A -o yaml` shows its limits"},
	{signs: []string{"insufficient", "too many pods"}, next: "lower the pod's requests, free some room, or add a node; `kubectl describe nodes` shows what is taken"},
	{signs: []string{"free ports"}, next: "drop the hostPort, or run no more such pods than there are nodes"},
	{signs: []string{"affinity", "selector", "topology spread"}, next: "compare the pod's nodeSelector, affinity and spread with `kubectl get nodes --show-labels`"},
	{signs: []string{"unschedulable"}, next: "let a node take pods again with `kubectl uncordon`"},
	{signs: []string{"taint"}, next: "give the pod a toleration, or clear the taint; `kubectl describe nodes` shows the taints"},
	{next: "ease what the message names, or add a node that fits"},
}

// onPull is in this order because a message has an answer from each mirror, and one that turns us away may have the image.
var onPull = []advice{
	{
		signs: []string{"too many requests", "toomanyrequests", "rate limit"}, verdict: "the registry's rate limit has been reached",
		next: "wait, sign in with imagePullSecrets for a higher limit, or pull through a mirror (`wake up --registry-mirror`)",
	},
	{
		signs:   []string{"401 unauthorized", "403 forbidden", "access denied", "authorization failed", "insufficient_scope", "no basic auth"},
		verdict: "the registry wants other credentials",
		next:    "name a valid login in imagePullSecrets; check the name too, since some registries answer so for a repository that does not exist",
	},
	{signs: []string{"not found", "manifest unknown"}, verdict: "the image's tag or name is wrong", next: "correct the image with `kubectl set image`, or push it"},
	{signs: []string{"no match for platform"}, verdict: "the image is not built for this node", next: "build it for the node's architecture"},
	{verdict: "the registry cannot be reached or understood", next: "check the registry's name, and the node's DNS, route and trust in its certificate"},
}

var onSetUp = []advice{
	{
		signs: []string{"no ip addresses available"}, verdict: "the node is out of pod addresses",
		next: "delete some of the node's pods, or add a node; a node has only the addresses of its spec.podCIDR",
	},
	{signs: []string{"is not registered on node"}, next: "see that the driver's pod runs on that node, and read its registrar's log; the pod then starts by itself"},
	{signs: []string{"yet to be detached"}, next: "stop the pods that use it on another node, or taint that node out-of-service if it is off; `kubectl get volumeattachments` names it"},
	{signs: []string{"is not attached"}, next: "see that the driver's attacher runs, and read its log; `kubectl describe volumeattachments` shows its answer"},
	{signs: []string{"csi driver"}, next: "read the log of the driver's pod on that node; the node keeps trying"},
	{signs: []string{"non-existent", "couldn't find key"}, next: "add that key, correct its name in the pod, or mark it optional"},
	{signs: []string{`" not found`}, next: "create it in the pod's namespace, correct its name in the pod, or mark it optional; the pod then starts by itself"},
	{signs: []string{"runasnonroot"}, next: "set a numeric runAsUser other than 0, or use an image that does not run as root"},
	{next: "correct what the message names; the node keeps trying"},
}

var onProbe = []advice{
	{signs: []string{"connection refused"}, next: "nothing listens there: correct the probe's port, or have the program listen on it, and not only on localhost"},
	{signs: []string{"timeout", "timed out", "deadline exceeded"}, next: "find what makes the program slow, or raise the probe's timeoutSeconds"},
	{next: "check the probe's path or command, and the program's log for why it says no"},
}
