package authn

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/admission"
	"wake/reactors/loop/looptest"
)

type (
	spec  = authenticationv1.TokenRequestSpec
	bound = authenticationv1.BoundObjectReference
)

var (
	robot  = &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "robot"}}
	secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "lease"}}
	node   = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}
	pod    = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}, Spec: corev1.PodSpec{ServiceAccountName: "robot", NodeName: "n1"}}
)

func newWorld(t *testing.T) (*looptest.World, *Tokens) {
	w := looptest.New(t)
	w.Put(robot)
	w.Put(secret)
	w.Put(node)
	w.Put(pod)
	w.Put(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "other"}, Spec: corev1.PodSpec{ServiceAccountName: "default"}})
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	tokens, err := NewTokens(key, func() *view.View { return w.View })
	if err != nil {
		t.Fatal(err)
	}
	tokens.now = func() time.Time { return w.Now }
	return w, tokens
}

func issue(tokens *Tokens, s spec) (string, error) {
	req := &authenticationv1.TokenRequest{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "robot"}, Spec: s}
	err := tokens.Issue(req)
	return req.Status.Token, err
}

func TestWhatEndsAToken(t *testing.T) {
	toPod := &bound{Kind: "Pod", Name: "web"}
	wait := func(d time.Duration) func(*looptest.World) { return func(w *looptest.World) { w.Advance(d) } }
	for name, c := range map[string]struct {
		spec  spec
		then  func(*looptest.World)
		error string
	}{
		"not half an hour":         {then: wait(30 * time.Minute)},
		"two hours":                {then: wait(2 * time.Hour), error: "expired"},
		"not a month, if mounted":  {spec: spec{BoundObjectRef: toPod, ExpirationSeconds: new(int64(admission.MountedTokenSeconds))}, then: wait(720 * time.Hour)},
		"the account's deletion":   {then: func(w *looptest.World) { w.Remove(robot) }, error: "ServiceAccount robot"},
		"the secret's deletion":    {spec: spec{BoundObjectRef: &bound{Kind: "Secret", Name: "lease"}}, then: func(w *looptest.World) { w.Remove(secret) }, error: "Secret lease"},
		"the node's deletion":      {spec: spec{BoundObjectRef: &bound{Kind: "Node", Name: "n1"}}, then: func(w *looptest.World) { w.Remove(node) }, error: "Node n1"},
		"not that of a pod's node": {spec: spec{BoundObjectRef: toPod}, then: func(w *looptest.World) { w.Remove(node) }},
		"not a pod's grace period": {spec: spec{BoundObjectRef: toPod}, then: func(w *looptest.World) { w.Delete(pod) }},
		"a pod that outstays it":   {spec: spec{BoundObjectRef: toPod}, then: func(w *looptest.World) { w.Delete(pod); w.Advance(2 * time.Minute) }, error: "being deleted"},
	} {
		t.Run(name, func(t *testing.T) {
			w, tokens := newWorld(t)
			token, err := issue(tokens, c.spec)
			if err != nil {
				t.Fatal(err)
			}
			if response, _, err := tokens.AuthenticateToken(t.Context(), token); err != nil || response.User.GetName() != "system:serviceaccount:shop:robot" {
				t.Fatalf("a new token gave %v, %v", response, err)
			}
			c.then(w)
			if _, ok, err := tokens.AuthenticateToken(t.Context(), token); ok != (c.error == "") || !ok && !strings.Contains(err.Error(), c.error) {
				t.Fatalf("got %v, %v; want the error %q", ok, err, c.error)
			}
		})
	}
}

func TestAnotherClustersTokenIsRefused(t *testing.T) {
	_, ours := newWorld(t)
	_, theirs := newWorld(t)
	token, err := issue(theirs, spec{})
	if err != nil {
		t.Fatal(err)
	}
	if _, ok, err := ours.AuthenticateToken(t.Context(), token); ok || !strings.Contains(err.Error(), "not signed by this cluster") {
		t.Fatalf("got %v, %v", ok, err)
	}
}

func TestRequestsThatGetNoToken(t *testing.T) {
	_, tokens := newWorld(t)
	for want, s := range map[string]spec{
		"spec.expirationSeconds":       {ExpirationSeconds: new(int64(60))},
		"must be a v1 Pod":             {BoundObjectRef: &bound{Kind: "ConfigMap", Name: "web"}},
		`pods "absent" not found`:      {BoundObjectRef: &bound{Kind: "Pod", Name: "absent"}},
		"not earlier":                  {BoundObjectRef: &bound{Kind: "Pod", Name: "web", UID: "earlier"}},
		`runs as service account "def`: {BoundObjectRef: &bound{Kind: "Pod", Name: "other"}},
	} {
		if _, err := issue(tokens, s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
