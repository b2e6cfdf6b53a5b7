package apiserver

import (
	"cmp"
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"wake/reactors/apiserver/registry"
	"wake/reactors/apiserver/store"
	"wake/schemas/event"
)

// actorKey is where a user's extra information has the actor that the event will name.
const actorKey = "wake/actor"

// controllers are Kubernetes' accounts for the work of reactors, where that is not <reactor>-controller.
var controllers = map[string]string{
	"attach":            "attachdetach-controller",
	"autoscaler":        "horizontal-pod-autoscaler",
	"claim":             "persistent-volume-binder",
	"daemonset":         "daemon-set-controller",
	"endpoints":         "endpoint-controller",
	"endpoints-mirror":  "endpointslicemirroring-controller",
	"eviction":          "node-controller",
	"garbage":           "generic-garbage-collector",
	"job-expiry":        "ttl-after-finished-controller",
	"liveness":          "node-controller",
	"provision":         "persistent-volume-binder",
	"quota":             "resourcequota-controller",
	"reclaim":           "persistent-volume-binder",
	"restart":           "deployment-controller",
	"role-aggregation":  "clusterrole-aggregation-controller",
	"rollback":          "deployment-controller",
	"serviceaccount":    "service-account-controller",
	"stuck":             "deployment-controller",
	"typecheck":         "validatingadmissionpolicy-status-controller",
	"volume":            "persistent-volume-binder",
	"volume-attributes": "volumeattributesclass-protection-controller",
}

// requester gives the user that webhooks and policies see behind a write. For a reactor or an agent that is the one
// who does its work in Kubernetes, since they are written to exempt those by name or group. It is not the all-powerful
// user that the built-in steps see, or a policy that exempts administrators would exempt every Deployment's pods.
func requester(ctx context.Context, who user.Info) user.Info {
	if who != registry.ReactorUser {
		return who
	}
	actor := store.Actor(ctx)
	shown := &user.DefaultInfo{Extra: map[string][]string{actorKey: {actor}}}
	switch reactor, isReactor := strings.CutPrefix(actor, "wake:"); {
	case strings.HasPrefix(actor, event.NodeActorPrefix):
		shown.Name, shown.Groups = actor, []string{user.NodesGroup}
	case !isReactor, reactor == "bootstrap", reactor == "definition":
		shown.Name, shown.Groups = user.APIServerUser, []string{user.SystemPrivilegedGroup}
	case reactor == "scheduler":
		shown.Name = user.KubeScheduler
	default:
		shown.Name = serviceaccount.MakeUsername(metav1.NamespaceSystem, cmp.Or(controllers[reactor], reactor+"-controller"))
		shown.Groups = serviceaccount.MakeGroupNames(metav1.NamespaceSystem)
	}
	shown.Groups = append(shown.Groups, user.AllAuthenticated)
	return shown
}
