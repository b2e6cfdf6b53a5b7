// Package configured is the admission that a cluster's own objects configure: webhooks and ValidatingAdmissionPolicies.
//
// Matching, calling and evaluating are k8s.io/apiserver's. What they would learn from informers they read here from the
// current view, so a configuration is in force once its write is acknowledged. Nothing is built until one exists.
package configured

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/util/webhook"

	"wake/projections/view"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// Cluster is what webhooks and policies need of the server.
type Cluster struct {
	// View gives the current state, and Get a whole object or nil, which a view may hold trimmed or sealed.
	View func() *view.View
	Get  func(context.Context, *kind.Kind, event.Subject) (kind.Object, error)
	// Kind finds the kind of a policy's parameters, or gives nil.
	Kind       func(context.Context, schema.GroupVersionKind) (*kind.Kind, error)
	Authorizer authorizer.UnconditionalAuthorizer

	// Services leads to the webhooks that are behind one, and Transport, if set, is how they are reached.
	Services  webhook.ServiceResolver
	Transport webhook.AuthenticationInfoResolverWrapper

	// Requester gives the user that is shown as making a write, given the one that the other plugins see.
	Requester func(context.Context, user.Info) user.Info
	// Record gives the record for the event of a write to a resource.
	Record func(ctx context.Context, resource string) *event.Admission
	// DryRun makes every write a dry run to the webhooks, as on a fork of the cluster.
	DryRun bool
}

// Plugins lists the plugins in the order in which they run.
func Plugins(c Cluster) []admission.Interface {
	all := admission.NewHandler(admission.Connect, admission.Create, admission.Delete, admission.Update)
	return []admission.Interface{
		mutatingWebhooks{all, newMutating(c)},
		parameterAccess{admission.NewHandler(admission.Create, admission.Update), c},
		newPolicies(all, c),
		validatingWebhooks{all, newValidating(c)},
	}
}

// isReview reports whether a request only asks who someone is or what they may do. It stores nothing, and a broken
// webhook or policy that matched it would keep everyone from finding out what is wrong.
func isReview(a admission.Attributes) bool {
	group := a.GetResource().Group
	return group == authenticationv1.GroupName || group == authorizationv1.GroupName
}

// Chain is admission with both phases.
type Chain interface {
	admission.MutationInterface
	admission.ValidationInterface
}

// Reinvoking runs a chain's mutating phase a second time if a webhook has changed the object. So a container that was
// injected gets its token and its default limits, and webhooks that ask for it see each other's changes.
func Reinvoking(chain Chain) Chain { return reinvoking{chain} }

type reinvoking struct{ Chain }

func (r reinvoking) Admit(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	round := a.GetReinvocationContext()
	if err := r.Chain.Admit(ctx, a, o); err != nil || !round.ShouldReinvoke() {
		return err
	}
	round.SetIsReinvoke()
	return r.Chain.Admit(ctx, a, o)
}
