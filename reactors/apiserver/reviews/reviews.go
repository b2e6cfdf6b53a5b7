// Package reviews answers the API's questions about identity and rights, as `kubectl auth` asks them.
// A review is created like an object, but nothing is stored.
package reviews

import (
	"context"
	"fmt"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	"wake/reactors/apiserver/rbac"
)

// Reviewer answers one kind of review.
type Reviewer struct {
	// Empty is a review of that kind.
	Empty  runtime.Object
	Policy *rbac.Policy
	Tokens authenticator.Token
}

// New implements rest.Creater.
func (r Reviewer) New() runtime.Object { return r.Empty.DeepCopyObject() }

// Create implements rest.Creater. It returns the review with its status.
func (r Reviewer) Create(ctx context.Context, obj runtime.Object, _ rest.ValidateObjectFunc, _ *metav1.CreateOptions) (_ runtime.Object, err error) {
	caller, _ := request.UserFrom(ctx)
	switch review := obj.(type) {
	case *authenticationv1.SelfSubjectReview:
		review.CreationTimestamp, review.Status.UserInfo = metav1.Now(), describe(caller)
	case *authenticationv1.TokenReview:
		review.Status, err = r.token(ctx, review.Spec)
	case *authorizationv1.SelfSubjectRulesReview:
		review.Status, err = r.rules(caller, review.Spec.Namespace)
	case *authorizationv1.SelfSubjectAccessReview:
		review.Status, err = r.access(ctx, caller, review.Spec.ResourceAttributes, review.Spec.NonResourceAttributes)
	case *authorizationv1.SubjectAccessReview:
		review.Status, err = r.subjectAccess(ctx, review.Spec)
	case *authorizationv1.LocalSubjectAccessReview:
		if asked := review.Spec.ResourceAttributes; asked == nil || asked.Namespace != review.Namespace {
			return nil, r.invalid(field.Invalid(field.NewPath("spec", "resourceAttributes", "namespace"), field.OmitValueType{}, "must be the review's own namespace"))
		}
		review.Status, err = r.subjectAccess(ctx, review.Spec)
	default:
		err = fmt.Errorf("a %T is not a review", obj)
	}
	return obj, err
}

func describe(who user.Info) authenticationv1.UserInfo {
	info := authenticationv1.UserInfo{
		Username: who.GetName(), UID: who.GetUID(), Groups: who.GetGroups(), Extra: map[string]authenticationv1.ExtraValue{},
	}
	for key, values := range who.GetExtra() {
		info.Extra[key] = values
	}
	return info
}

func (r Reviewer) token(ctx context.Context, spec authenticationv1.TokenReviewSpec) (status authenticationv1.TokenReviewStatus, _ error) {
	if spec.Token == "" {
		return status, apierrors.NewBadRequest("spec.token is required")
	}
	if len(spec.Audiences) > 0 { // or else the API's own, which the context has
		ctx = authenticator.WithAudiences(ctx, spec.Audiences)
	}
	response, _, refusal := r.Tokens.AuthenticateToken(ctx, spec.Token)
	if refusal != nil {
		status.Error = refusal.Error()
	} else {
		status.Authenticated, status.User, status.Audiences = true, describe(response.User), response.Audiences
		status.User.Groups = append(status.User.Groups, user.AllAuthenticated)
	}
	return status, nil
}

func (r Reviewer) rules(who user.Info, namespace string) (status authorizationv1.SubjectRulesReviewStatus, _ error) {
	if namespace == "" {
		return status, apierrors.NewBadRequest("spec.namespace is required")
	}
	rules, missing := r.Policy.Rules(who, namespace)
	status.ResourceRules, status.NonResourceRules = []authorizationv1.ResourceRule{}, []authorizationv1.NonResourceRule{}
	status.EvaluationError = strings.Join(missing, "; ")
	for _, rule := range rules {
		if len(rule.Resources) > 0 {
			status.ResourceRules = append(status.ResourceRules, authorizationv1.ResourceRule{
				Verbs: rule.Verbs, APIGroups: rule.APIGroups, Resources: rule.Resources, ResourceNames: rule.ResourceNames,
			})
		}
		if len(rule.NonResourceURLs) > 0 {
			status.NonResourceRules = append(status.NonResourceRules, authorizationv1.NonResourceRule{
				Verbs: rule.Verbs, NonResourceURLs: rule.NonResourceURLs,
			})
		}
	}
	return status, nil
}

func (r Reviewer) subjectAccess(ctx context.Context, spec authorizationv1.SubjectAccessReviewSpec) (status authorizationv1.SubjectAccessReviewStatus, _ error) {
	if spec.User == "" && len(spec.Groups) == 0 {
		return status, r.invalid(field.Required(field.NewPath("spec", "user"), "name a user, groups or both"))
	}
	return r.access(ctx, &user.DefaultInfo{Name: spec.User, Groups: spec.Groups}, spec.ResourceAttributes, spec.NonResourceAttributes)
}

func (r Reviewer) access(ctx context.Context, who user.Info, resource *authorizationv1.ResourceAttributes, path *authorizationv1.NonResourceAttributes) (status authorizationv1.SubjectAccessReviewStatus, _ error) {
	var asked authorizer.AttributesRecord
	switch {
	case (resource == nil) == (path == nil):
		return status, r.invalid(field.Invalid(field.NewPath("spec", "resourceAttributes"), field.OmitValueType{}, "set either this or spec.nonResourceAttributes"))
	case resource != nil:
		asked = authorizer.AttributesRecord{
			User: who, Verb: resource.Verb, ResourceRequest: true, APIGroup: resource.Group, APIVersion: resource.Version,
			Resource: resource.Resource, Subresource: resource.Subresource, Namespace: resource.Namespace, Name: resource.Name,
		}
	default:
		asked = authorizer.AttributesRecord{User: who, Verb: path.Verb, Path: path.Path}
	}
	decision, reason, err := r.Policy.Authorize(ctx, asked)
	status.Allowed, status.Reason = decision == authorizer.DecisionAllow, reason
	return status, err
}

func (r Reviewer) invalid(problem *field.Error) error {
	return apierrors.NewInvalid(r.Empty.GetObjectKind().GroupVersionKind().GroupKind(), "", field.ErrorList{problem})
}
