package authn

import (
	"context"
	"fmt"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/util/dryrun"

	"wake/projections/view"
	"wake/reactors/admission"
	"wake/schemas/core"
	"wake/schemas/kind"
)

// Lifetimes of tokens, in seconds.
const (
	defaultLifetime  = 3600
	shortestLifetime = 600
	longestLifetime  = 1 << 32
)

// mountedLifetime is how long the token that admission mounts really lasts, though it is renewed within the hour.
// Many programs read it only once, and it still ends with its pod.
const mountedLifetime = 365 * 24 * time.Hour

// New implements rest.NamedCreater, which makes Tokens the token subresource of service accounts.
func (*Tokens) New() runtime.Object { return &authenticationv1.TokenRequest{} }

// PreserveRequestObjectMetaSystemFieldsOnSubresourceCreate keeps a request's uid, which says which account is meant.
func (*Tokens) PreserveRequestObjectMetaSystemFieldsOnSubresourceCreate() bool { return true }

// Create implements rest.NamedCreater.
func (t *Tokens) Create(ctx context.Context, name string, obj runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	req := obj.(*authenticationv1.TokenRequest)
	if req.Name != "" && req.Name != name {
		return nil, apierrors.NewBadRequest("the request's metadata.name must be the name of the service account in the URL")
	}
	req.Namespace, req.Name = request.NamespaceValue(ctx), name
	if err := validate(ctx, req); err != nil {
		return nil, err
	}
	if err := t.Issue(req); err != nil {
		return nil, err
	}
	if dryrun.IsDryRun(options.DryRun) {
		req.Status.Token = ""
	}
	return req, nil
}

// Issue completes a request for the account that its metadata names: it fills in the defaults and the status.
func (t *Tokens) Issue(req *authenticationv1.TokenRequest) error {
	spec := &req.Spec
	if len(spec.Audiences) == 0 {
		spec.Audiences = []string{Issuer}
	}
	if spec.ExpirationSeconds == nil {
		spec.ExpirationSeconds = new(int64(defaultLifetime))
	}
	if seconds := *spec.ExpirationSeconds; seconds < shortestLifetime || seconds > longestLifetime {
		return apierrors.NewInvalid(authenticationv1.SchemeGroupVersion.WithKind("TokenRequest").GroupKind(), req.Name, field.ErrorList{
			field.Invalid(field.NewPath("spec", "expirationSeconds"), seconds, "must be between 10 minutes and 2^32 seconds"),
		})
	}
	bound, err := bind(t.view(), req)
	if err != nil {
		return err
	}
	now := t.now()
	renewBy := now.Add(time.Duration(*spec.ExpirationSeconds) * time.Second)
	expiry := renewBy
	if bound.Pod.Name != "" && *spec.ExpirationSeconds == admission.MountedTokenSeconds && len(spec.Audiences) == 1 && spec.Audiences[0] == Issuer {
		expiry = now.Add(mountedLifetime)
	}
	token, err := jwt.Signed(t.signer).Claims(claims{Bound: bound, Claims: jwt.Claims{
		Issuer: Issuer, Subject: serviceaccount.MakeUsername(req.Namespace, req.Name), Audience: spec.Audiences, ID: string(uuid.NewUUID()),
		IssuedAt: jwt.NewNumericDate(now), NotBefore: jwt.NewNumericDate(now), Expiry: jwt.NewNumericDate(expiry),
	}}).Serialize()
	if err != nil {
		return fmt.Errorf("signing a token for %s/%s: %w", req.Namespace, req.Name, err)
	}
	req.UID, req.CreationTimestamp = bound.Account.UID, metav1.NewTime(now)
	req.Status = authenticationv1.TokenRequestStatus{Token: token, ExpirationTimestamp: metav1.NewTime(renewBy)}
	return nil
}

// bind finds the account and the object that a request names.
func bind(v *view.View, req *authenticationv1.TokenRequest) (b bindings, err error) {
	b.Namespace = req.Namespace
	if b.Account, _, err = find(v, core.ServiceAccounts.Kind, req.Namespace, ref{req.Name, req.UID}); err != nil {
		return b, err
	}
	to := req.Spec.BoundObjectRef
	if to == nil {
		return b, nil
	}
	wanted := ref{to.Name, to.UID}
	switch inCore := to.APIVersion == "" || to.APIVersion == "v1"; {
	case inCore && to.Kind == "Pod":
		err = b.bindPod(v, wanted)
	case inCore && to.Kind == "Secret":
		b.Secret, _, err = find(v, core.Secrets.Kind, req.Namespace, wanted)
	case inCore && to.Kind == "Node":
		b.Node, _, err = find(v, core.Nodes.Kind, "", wanted)
	default:
		err = apierrors.NewBadRequest(fmt.Sprintf("spec.boundObjectRef is a %s %q, but must be a v1 Pod, Secret or Node", to.APIVersion, to.Kind))
	}
	return b, err
}

func (b *bindings) bindPod(v *view.View, wanted ref) error {
	found, obj, err := find(v, core.Pods.Kind, b.Namespace, wanted)
	if err != nil {
		return err
	}
	spec := &obj.(*corev1.Pod).Spec
	if spec.ServiceAccountName != b.Account.Name {
		return apierrors.NewBadRequest(fmt.Sprintf("pod %s runs as service account %q, not %q", found.Name, spec.ServiceAccountName, b.Account.Name))
	}
	b.Pod, b.Node.Name = found, spec.NodeName
	if node, ok := view.Get(v, core.Nodes, "", spec.NodeName); ok {
		b.Node.UID = node.Object.UID
	}
	return nil
}

// find completes a reference whose uid may be missing.
func find(v *view.View, k *kind.Kind, namespace string, wanted ref) (ref, kind.Object, error) {
	entry := v.Lookup(k.Subject(namespace, wanted.Name))
	if entry == nil {
		return ref{}, nil, apierrors.NewNotFound(k.GVR().GroupResource(), wanted.Name)
	}
	uid := entry.Object.GetUID()
	if wanted.UID != "" && wanted.UID != uid {
		return ref{}, nil, apierrors.NewConflict(k.GVR().GroupResource(), wanted.Name, fmt.Errorf("its uid is %s, not %s", uid, wanted.UID))
	}
	return ref{wanted.Name, uid}, entry.Object, nil
}
