package apiserver_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"wake/reactors/apiserver"
	"wake/reactors/apiserver/store"
	"wake/reactors/apiserver/store/storetest"
	"wake/schemas"
	"wake/schemas/event"
)

// ns is the namespace that every test's cluster starts with.
const ns = "shop"

var (
	get    = metav1.GetOptions{}
	create = metav1.CreateOptions{}
	update = metav1.UpdateOptions{}
	patch  = metav1.PatchOptions{}
	remove = metav1.DeleteOptions{}
)

// cluster is an API server on loopback, over a real log, with no reactors. Its Clientset is an administrator's.
type cluster struct {
	*kubernetes.Clientset
	t      *testing.T
	store  *store.Store
	server *apiserver.Server
	front  *httptest.Server
	ca     authority
	admin  *rest.Config
	// agent serves the one node, "n1".
	agent *http.ServeMux
	ready atomic.Bool
}

func start(t *testing.T) *cluster {
	t.Helper()
	t.Parallel()
	c := &cluster{t: t, store: storetest.New(t), ca: newAuthority(t), agent: http.NewServeMux()}
	node := httptest.NewServer(c.agent)
	t.Cleanup(node.Close)
	roots := x509.NewCertPool()
	roots.AddCert(c.ca.certificate)
	c.server = must(apiserver.New(apiserver.Config{
		Store: c.store, Catalog: schemas.Builtin, Address: "wake.test:6443", ClientCAs: roots, TokenKey: newKey(t),
		ServiceCIDR: netip.MustParsePrefix("10.96.0.0/27"), Version: "1.2.3",
		DialNode: func(ctx context.Context, name string) (net.Conn, error) {
			if name != "n1" {
				return nil, errors.New("it has no agent")
			}
			return new(net.Dialer).DialContext(ctx, "tcp", node.Listener.Addr().String())
		},
		Ready: func() error {
			if !c.ready.Load() {
				return errors.New("still starting")
			}
			return nil
		},
	}))(t)
	c.front = httptest.NewUnstartedServer(c.server)
	c.front.EnableHTTP2 = true
	c.front.TLS = &tls.Config{ClientAuth: tls.RequestClientCert, NextProtos: []string{"h2", "http/1.1"}, MinVersion: tls.VersionTLS13}
	c.front.StartTLS()
	t.Cleanup(c.front.Close)
	c.admin = c.certified(c.ca, "ada", "system:masters")
	c.Clientset = c.client(c.admin)
	must(c.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: named(ns)}, create))(t)
	return c
}

func (c *cluster) anonymous() *rest.Config {
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.front.Certificate().Raw})
	return &rest.Config{Host: c.front.URL, TLSClientConfig: rest.TLSClientConfig{CAData: ca}, QPS: -1, WarningHandler: rest.NoWarnings{}}
}

func (c *cluster) certified(ca authority, name string, groups ...string) *rest.Config {
	key, config := newKey(c.t), c.anonymous()
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name, Organization: groups}, NotAfter: time.Now().Add(time.Hour),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	der := must(x509.CreateCertificate(rand.Reader, template, ca.certificate, key.Public(), ca.key))(c.t)
	config.CertData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	config.KeyData = pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: must(x509.MarshalECPrivateKey(key))(c.t)})
	return config
}

func (c *cluster) bearing(token string) *rest.Config {
	config := c.anonymous()
	config.BearerToken = token
	return config
}

func (c *cluster) client(config *rest.Config) *kubernetes.Clientset {
	return must(kubernetes.NewForConfig(config))(c.t)
}

// grant binds a user, in the test's namespace, to a new role with these rules.
func (c *cluster) grant(user string, rules ...rbacv1.PolicyRule) {
	ctx, unique := c.t.Context(), metav1.ObjectMeta{GenerateName: "granted-"}
	role := must(c.RbacV1().Roles(ns).Create(ctx, &rbacv1.Role{ObjectMeta: unique, Rules: rules}, create))(c.t)
	must(c.RbacV1().RoleBindings(ns).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: unique, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: role.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: user}},
	}, create))(c.t)
}

// reply is an answer as it came, for what client-go would hide or refuse to send.
type reply struct {
	code   int
	header http.Header
	body   string
}

// send makes a request such as "GET /version". Headers come as names and values in turn.
func (c *cluster) send(config *rest.Config, line, body string, headers ...string) reply {
	c.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	req := must(http.NewRequestWithContext(c.t.Context(), method, c.front.URL+path, strings.NewReader(body)))(c.t)
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	response, err := must(rest.HTTPClientFor(config))(c.t).Do(req)
	check(c.t, err)
	defer func() { check(c.t, response.Body.Close()) }()
	return reply{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body))(c.t))}
}

func (r reply) is(t *testing.T, code int, texts ...string) {
	t.Helper()
	if r.code != code {
		t.Fatalf("got status %d, want %d: %s", r.code, code, r.body)
	}
	for _, text := range texts {
		if !strings.Contains(r.body, text) {
			t.Fatalf("the answer lacks %q: %s", text, r.body)
		}
	}
}

func (c *cluster) seq() event.Seq { return c.store.View().Seq() }

func (c *cluster) lastEvent() *event.Event { return must(c.store.Projection().Event(c.seq()))(c.t) }

type authority struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

func newAuthority(t *testing.T) authority {
	key := newKey(t)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	return authority{must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(t)))(t), key}
}

func newKey(t *testing.T) *ecdsa.PrivateKey {
	return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func newConfigMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: named(name), Data: map[string]string{"colour": "red"}}
}

func newPod(name, node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: name},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "web", Image: "nginx:1.27"}}},
	}
}

func newDeployment() *appsv1.Deployment {
	const name = "web"
	labels := map[string]string{"app": name}
	return &appsv1.Deployment{ObjectMeta: named(name), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: newPod("", "").Spec},
	}}
}

func rule(verb, group, resource string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: []string{verb}, APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: names}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

// failure drops the result of a call that should fail.
func failure[T any](_ T, err error) error { return err }

func refused(t *testing.T, err error, reason metav1.StatusReason, text string) {
	t.Helper()
	if err == nil || apierrors.ReasonForError(err) != reason || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v (%s), want %s with %q", err, apierrors.ReasonForError(err), reason, text)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}
