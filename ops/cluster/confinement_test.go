package cluster_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/agent/link"
	"wake/ops/client"
	"wake/ops/join"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/member"
	"wake/schemas/nodelink"
	"wake/schemas/report"
)

// stranger is a machine with a new key, which has not asked to join.
func (f fleet) stranger(name, token string) *join.Machine {
	return get(join.Open(join.Config{
		Server: get(url.Parse(f.url)), CA: get(member.ParseToken(token)).CA, Node: name, Dir: f.t.TempDir(),
	}))
}

func (f fleet) enrol(name, token string) (*join.Machine, *report.Welcome) {
	m := f.stranger(name, token)
	return m, get(m.Enter(f.t.Context(), get(member.ParseToken(token)).Secret))
}

// linked joins a machine, and registers its Node over its link.
func (f fleet) linked(name string) *link.Link {
	m, _ := f.enrol(name, f.token())
	l := get(link.Connect(f.t.Context(), m.Dial, name))
	get(l.Commit(f.t.Context(), loop.Create(core.Nodes, &corev1.Node{ObjectMeta: named(name)})))
	return l
}

// podWithSecret puts a pod on a node. It and its Secret are named after the node.
func (f fleet) podWithSecret(node string) *corev1.Pod {
	ctx, create := f.t.Context(), metav1.CreateOptions{}
	get(f.CoreV1().Secrets("default").Create(ctx, &corev1.Secret{ObjectMeta: named(node), Data: map[string][]byte{"key": []byte(node)}}, create))
	return get(f.CoreV1().Pods("default").Create(ctx, &corev1.Pod{ObjectMeta: named(node), Spec: corev1.PodSpec{
		NodeName: node, Containers: []corev1.Container{{Name: "main", Image: "app"}},
		Volumes: []corev1.Volume{{Name: "key", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: node}}}},
	}}, create))
}

func TestAnAgentReadsAndWritesOnlyWhatIsItsNodes(t *testing.T) {
	f, ctx := upFleet(t), t.Context()
	n2, n3 := f.linked("n2"), f.linked("n3")
	theirs, ours := f.podWithSecret("n3"), f.podWithSecret("n2")
	has := func(l *link.Link, name string) (pod, secret bool) {
		_, pod = view.Get(l.View(), core.Pods, "default", name)
		_, secret = view.Get(l.View(), core.Secrets, "default", name)
		return pod, secret
	}
	for _, l := range []*link.Link{n2, n3} {
		f.Until("a node's own pod and Secret", func() bool { pod, secret := has(l, l.Node()); return pod && secret })
	}
	if pod, secret := has(n2, "n3"); pod || secret {
		t.Errorf("n2 has n3's pod: %t; its Secret: %t", pod, secret)
	}

	theirs.Status.Message, ours.Status.Message = "from n2", "from n2"
	get(n2.Commit(ctx, loop.UpdateStatus(core.Pods, ours)))
	get(n2.Token(ctx, ours, authenticationv1.TokenRequestSpec{}))
	wantError(t, errorOf(n2.Commit(ctx, loop.UpdateStatus(core.Pods, theirs))), "not its own")
	wantError(t, errorOf(n2.Commit(ctx, loop.Delete(core.Pods.Kind, theirs))), "not its own")
	wantError(t, errorOf(n2.Commit(ctx, loop.Create(core.Nodes, &corev1.Node{ObjectMeta: named("n4")}))), "not its own")
	wantError(t, errorOf(n2.Token(ctx, theirs, authenticationv1.TokenRequestSpec{})), "is not on node n2")
	// A pod of its own making would be a way to any Secret.
	bait := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "bait"}, Spec: theirs.Spec}
	bait.Spec.NodeName = "n2"
	wantError(t, errorOf(n2.Commit(ctx, loop.Create(core.Pods, bait))), "may not Create pods")
}

func TestAnAgentsConnectionIsConfinedToItsSubjects(t *testing.T) {
	f := upFleet(t)
	connect := func(node string) *nats.Conn {
		m, welcome := f.enrol(node, f.token())
		conn := get(nats.Connect(welcome.Servers[0].NATS, nats.Secure(m.Credentials(welcome)), nats.CustomInboxPrefix(nodelink.Inbox(node)),
			nats.Timeout(time.Minute), nats.PermissionErrOnSubscribe(true), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})))
		t.Cleanup(conn.Close)
		return conn
	}
	n2, n3 := connect("n2"), connect("n3")
	heard, head := get(n3.SubscribeSync(nodelink.Down("n3")+".>")), f.Head()
	get(0, n3.Flush())

	for _, subject := range []string{">", "wake.v1.>", "wake.node.v1.*.down.>", nodelink.Down("n3") + ".>", nodelink.Up("n3") + ".>", "_INBOX.>", "$SYS.>"} {
		subscription := get(n2.SubscribeSync(subject))
		if _, err := subscription.NextMsg(time.Minute); !errors.Is(err, nats.ErrPermissionViolation) {
			t.Errorf("subscribing to %s: %v", subject, err)
		}
	}
	// The server refuses a session that it lacks, so each of these would have it speak if it went by the reply subject.
	const log = "wake.v1._.configmaps.default._"
	own := nodelink.RequestSubject("n2", nodelink.Sync)
	for _, target := range []string{log, nodelink.DialSubject("n3"), nodelink.RequestSubject("n3", nodelink.Sync)} {
		get(0, errors.Join(
			n2.PublishRequest(target, nodelink.Inbox("n3")+".x", []byte("{}")),
			n2.PublishRequest(own, target, []byte("{}")),
			n2.PublishMsg(&nats.Msg{Subject: own, Header: nats.Header{"Nats-Trace-Dest": {target}}}),
		))
	}
	get(0, n2.Publish("$JS.API.STREAM.PURGE.WAKE", nil))
	get(n2.Request(own, nil, time.Minute))

	last := nodelink.Inbox("n3") + ".last"
	get(0, n3.PublishRequest(nodelink.RequestSubject("n3", nodelink.Sync), last, nil))
	if first := get(heard.NextMsg(time.Minute)); first.Subject != last {
		t.Errorf("n3 was sent %s on %s", first.Data, first.Subject)
	}
	if status := f.status(); status.Head.String() != head || status.Replicas != 1 {
		t.Errorf("the log ended at %s, and now: %+v", head, status)
	}
}

func TestOnlyAMembersOwnKeyAndCertificateOpenALink(t *testing.T) {
	f, ctx := upFleet(t), t.Context()
	token := f.token()
	m, welcome := f.enrol("n2", token)
	refused := func(who string, credentials *tls.Config) {
		if conn, err := nats.Connect(welcome.Servers[0].NATS, nats.Secure(credentials), nats.Timeout(time.Minute)); err == nil {
			conn.Close()
			t.Errorf("%s was let in", who)
		}
	}
	showing := func(certificates ...tls.Certificate) *tls.Config {
		credentials := m.Credentials(welcome)
		credentials.Certificates = certificates
		return credentials
	}
	admin := get(f.Flags("", "").ToRESTConfig())
	impostor := f.stranger("n2", token)
	refused("a client with no certificate", showing())
	refused("an administrator", showing(get(tls.X509KeyPair(admin.CertData, admin.KeyData))))
	refused("the certificate without its key", impostor.Credentials(welcome))
	if _, err := impostor.Dial(ctx); !errors.Is(err, join.ErrRemoved) {
		t.Errorf("another key asked for n2's certificate: %v", err)
	}
	garbled := report.JoinRequest{Node: "n2", CertificateRequest: []byte("n2")}
	wantError(t, errorOf(client.Join(ctx, m.Server, showing(), garbled)), "certificateRequest")

	api := http.Client{Transport: &http.Transport{TLSClientConfig: m.Credentials(welcome), DisableKeepAlives: true}}
	answer, err := api.Do(get(http.NewRequestWithContext(ctx, http.MethodGet, f.url+"/api/v1/secrets", nil)))
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	if text := string(get(io.ReadAll(answer.Body))); answer.StatusCode != http.StatusForbidden || !strings.Contains(text, "system:anonymous") {
		t.Errorf("the API answered a node's certificate with %s", text)
	}

	earlier, conn := get(m.Connect(welcome)), get(m.Connect(welcome))
	f.Until("the earlier connection's end", earlier.IsClosed)
	get(conn.Request(nodelink.RequestSubject("n2", nodelink.Sync), nil, time.Minute))
	get(f.Client("", "").RemoveNode(ctx, "n2"))
	f.Until("the connection's end", conn.IsClosed)
	refused("a removed machine", m.Credentials(welcome))
	f.enrol("n2", f.token())
	refused("a removed machine whose name is in use again", m.Credentials(welcome))
}

// cable carries TCP until it is cut. It then drops every byte and closes nothing, so neither end is told.
type cable struct {
	net.Listener
	cut atomic.Bool
}

func (c *cable) carry(to net.Conn, from io.Reader) {
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if !c.cut.Load() {
			_, _ = to.Write(buffer[:n]) // the other direction notices a close
		}
		if err != nil {
			return
		}
	}
}

func layCable(t *testing.T, address string) *cable {
	c, ctx := &cable{Listener: get(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))}, t.Context()
	var carrying sync.WaitGroup
	carrying.Go(func() {
		for {
			near, err := c.Accept()
			if err != nil {
				return
			}
			far := get(new(net.Dialer).DialContext(context.WithoutCancel(ctx), "tcp", address))
			context.AfterFunc(ctx, func() { _, _ = near.Close(), far.Close() })
			carrying.Go(func() { c.carry(near, far) })
			carrying.Go(func() { c.carry(far, near) })
		}
	})
	t.Cleanup(func() { _ = c.Close(); carrying.Wait() })
	return c
}

func TestALinkNoticesACutCableAndCatchesUpOnceItIsMended(t *testing.T) {
	f, ctx := upFleet(t), t.Context()
	m, welcome := f.enrol("n2", f.token())
	wire := layCable(t, "127.0.0.1:"+f.Options.NATSPort)
	welcome.Servers[0].NATS = fmt.Sprint("tls://", wire.Addr())
	l := get(link.Connect(ctx, func(context.Context) (*nats.Conn, error) { return m.Connect(welcome) }, "n2"))
	get(l.Commit(ctx, loop.Create(core.Nodes, &corev1.Node{ObjectMeta: named("n2")})))
	services := func() (names []string) {
		for entry := range l.View().In(core.Services.Kind, "default") {
			names = append(names, entry.Subject.Name)
		}
		return names
	}
	serve := func(name string) {
		service := &corev1.Service{ObjectMeta: named(name), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
		get(f.CoreV1().Services("default").Create(ctx, service, metav1.CreateOptions{}))
	}
	serve("old")
	f.Until("the first Service", func() bool { return slices.Contains(services(), "old") })
	f.untilLinked("n2")

	wire.cut.Store(true)
	serve("new")
	get(0, f.CoreV1().Services("default").Delete(ctx, "old", metav1.DeleteOptions{}))
	f.untilMember("n2", "behind", func(m report.Member) bool { return m.Lag != nil && *m.Lag >= 2 })
	if err := l.AwaitRouted(ctx, 1); !errors.Is(err, nats.ErrConnectionClosed) {
		t.Errorf("a request over the cut cable ended with %v", err)
	}
	if got := services(); !slices.Equal(got, []string{"kubernetes", "old"}) {
		t.Errorf("while cut off, the view has %v", got)
	}

	wire.cut.Store(false)
	f.Until("the view mended", func() bool { return slices.Equal(services(), []string{"kubernetes", "new"}) })
	f.untilLinked("n2")
	agent := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, "[%q]", get(io.ReadAll(r.Body)))
	})}
	go func() { _ = agent.Serve(l.Listener()) }() // it ends with the link
	if names := get(f.Client("", "").ImportImages(ctx, "n2", strings.NewReader("archive"))); !slices.Equal(names, []string{"archive"}) {
		t.Errorf("through the tunnel came %v", names)
	}
}
