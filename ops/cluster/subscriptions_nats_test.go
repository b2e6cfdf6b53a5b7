package cluster_test

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/events"
	"wake/ops/client"
	"wake/schemas/report"
)

func (p publisher) caFile(s *report.Subscribed) string {
	name := filepath.Join(p.t.TempDir(), "ca.crt")
	return get(name, os.WriteFile(name, []byte(s.NATS.CA), 0o600))
}

func (p publisher) dial(s *report.Subscribed) (*nats.Conn, error) {
	conn, err := nats.Connect(s.NATS.URL, nats.Token(s.NATS.Token), nats.RootCAs(p.caFile(s)), nats.NoReconnect(), nats.Timeout(time.Minute),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	p.t.Cleanup(conn.Close)
	return conn, err
}

func (p publisher) pull(s *report.Subscribed) jetstream.Consumer {
	return get(get(jetstream.New(get(p.dial(s)))).Consumer(p.t.Context(), s.NATS.Stream, s.NATS.Consumer))
}

// withCredentials prepares a program that is given nothing but what `wake subscribe` prints.
func (p publisher) withCredentials(s *report.Subscribed, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.t.Context(), program, args...)
	cmd.Env = []string{"HOME=" + p.t.TempDir(), "NATS_URL=" + s.NATS.URL, "NATS_TOKEN=" + s.NATS.Token, "NATS_CA=" + p.caFile(s)}
	return cmd
}

// nameIn gives the name of the object in a CloudEvent.
func nameIn(body []byte) string {
	var ev cloudevents.Event
	get(0, errors.Join(json.Unmarshal(body, &ev), ev.Validate()))
	return path.Base(ev.Subject())
}

func TestTheNATSCommandPullsEvents(t *testing.T) {
	binary, err := exec.LookPath(cmp.Or(os.Getenv("NATS_BINARY"), "nats"))
	if err != nil {
		t.Fatalf("run `make test`, or set NATS_BINARY to the nats command: %v", err)
	}
	p := upPublisher(t)
	s := get(p.subscribe("", "audit", "", "ConfigMapCreated"))
	next := func() ([]byte, error) {
		return p.withCredentials(s, binary, "consumer", "next", s.NATS.Stream, s.NATS.Consumer, "--count", "2", "--raw", "--timeout", "1m").CombinedOutput()
	}
	pulls := func(want string) {
		t.Helper()
		output, err := next()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		var names []string
		for line := range strings.Lines(string(output)) {
			names = append(names, nameIn([]byte(line)))
		}
		if got := strings.Join(names, " "); got != want {
			t.Fatalf("it pulled %q, want %q", got, want)
		}
	}
	p.configMaps("a", "b", "c")
	pulls("a b")
	p.until("audit", "behind", func(s report.Subscription) bool { return s.Delivered == 2 && s.Lag > 0 })
	p.Stop()
	p.Start()
	p.configMaps("d")
	p.until("audit", "back", func(report.Subscription) bool { return true })
	pulls("c d")
	p.untilDelivered("audit", 4)

	get(p.Client("", "").Unsubscribe(t.Context(), "audit"))
	get(p.subscribe("", "audit", ""))
	if output, err := next(); err == nil || !strings.Contains(string(output), "Authorization Violation") {
		t.Errorf("the token of an ended subscription gives %v: %s", err, output)
	}
}

func TestTheExampleConsumerOutlivesARestart(t *testing.T) {
	program := filepath.Join(t.TempDir(), "consumer")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", program, "wake/ops/example/consumer").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	p := upPublisher(t)
	cmd := p.withCredentials(get(p.subscribe("", "audit", "", "ConfigMapCreated")), program, "audit")
	cmd.Stderr = t.Output()
	lines := bufio.NewScanner(get(cmd.StdoutPipe()))
	get(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's end kills it
	for i, name := range []string{"before", "after"} {
		if i > 0 {
			p.Stop()
			p.Start()
		}
		p.configMaps(name)
		p.untilDelivered("audit", uint64(i+1))
		if want := ` wake.ConfigMapCreated "configmaps/default/` + name + `" by "admin"`; !lines.Scan() || !strings.HasSuffix(lines.Text(), want) {
			t.Fatalf("it printed %q, want %q", lines.Text(), want)
		}
	}
}

func TestAnAbsentConsumerCostsAWindowAndMissesNothing(t *testing.T) {
	const small, large = 300, 5
	p, ctx := upPublisher(t), t.Context()
	s := get(p.subscribe("", "away", "", "ConfigMapCreated"))
	for i := range small + large {
		made := &corev1.ConfigMap{ObjectMeta: named(fmt.Sprint(i))}
		if i >= small {
			made.Data = map[string]string{"filler": strings.Repeat("x", 900<<10)}
		}
		get(p.CoreV1().ConfigMaps("default").Create(ctx, made, metav1.CreateOptions{}))
	}
	consumer := p.pull(s)
	stream := get(get(jetstream.New(get(p.dial(s)))).Stream(ctx, s.NATS.Stream))
	p.Until("a full window", func() bool { return get(stream.Info(ctx)).State.Msgs >= 256 })
	for i := range small + large {
		if state := get(stream.Info(ctx)).State; state.Msgs > 256 || state.Bytes > 2<<20+256*128 {
			t.Fatalf("the queue holds %d events in %d bytes", state.Msgs, state.Bytes)
		}
		message := get(consumer.Next())
		if got := nameIn(message.Data()); got != fmt.Sprint(i) {
			t.Fatalf("event %d is about %s", i, got)
		}
		get(0, message.Ack())
	}
	p.untilDelivered("away", small+large)
}

func TestAnAcknowledgementFromBeforeARestartLosesNothing(t *testing.T) {
	p := upPublisher(t)
	s := get(p.subscribe("", "audit", "", "ConfigMapCreated"))
	p.configMaps("a", "b", "c")
	consumer := p.pull(s)
	a, _, c := get(consumer.Next()), get(consumer.Next()), get(consumer.Next())
	get(0, errors.Join(c.DoubleAck(t.Context()), a.DoubleAck(t.Context())))
	p.until("audit", "waiting for b", func(s report.Subscription) bool { return s.Delivered == 1 })
	p.Stop()
	p.Start()
	p.until("audit", "back", func(report.Subscription) bool { return true })

	consumer = p.pull(s)
	b := get(consumer.Next())
	get(get(p.dial(s)).Request(a.Reply(), nil, time.Minute))
	if info := get(consumer.Info(t.Context())); nameIn(b.Data()) != "b" || info.NumAckPending != 1 {
		t.Errorf("it went on with %s, and awaits %d acknowledgements", nameIn(b.Data()), info.NumAckPending)
	}
}

func TestNATSCredentialsReachOnlyTheirOwnConsumer(t *testing.T) {
	p, ctx := upPublisher(t), t.Context()
	mine, theirs := get(p.subscribe("", "mine", "", "ConfigMapCreated")), get(p.subscribe("", "theirs", "", "ServiceAccountCreated"))
	get(p.CoreV1().ServiceAccounts("default").Create(ctx, &corev1.ServiceAccount{ObjectMeta: named("private")}, metav1.CreateOptions{}))
	p.configMaps("a")
	for _, consumer := range []jetstream.Consumer{p.pull(mine), p.pull(theirs)} {
		p.Until("a filled queue", func() bool { return get(consumer.Info(ctx)).NumPending == 1 })
	}

	const logSubject, info = "wake.v1._.configmaps.default._", "$JS.API.CONSUMER.INFO.EVENTS.mine"
	conn := get(p.dial(mine))
	stream := get(get(jetstream.New(conn)).Stream(ctx, mine.NATS.Stream))
	intake := stream.CachedInfo().Config.Subjects[0]
	denied := func(subject string) {
		t.Helper()
		if err := cmp.Or(conn.Flush(), conn.LastError()); !errors.Is(err, nats.ErrPermissionViolation) || !strings.Contains(err.Error(), subject) {
			t.Errorf("%s gives %v", subject, err)
		}
	}
	for _, subject := range []string{
		logSubject, intake, events.QueueSubject, "wake.keys.v1", "wake.positions.v1.x", "$SYS.REQ.SERVER.PING",
		"$JS.API.STREAM.MSG.GET.WAKE", "$JS.API.STREAM.MSG.GET.WAKE_KEYS", "$JS.API.DIRECT.GET.WAKE", "$JS.API.STREAM.CREATE.MORE",
		"$JS.API.STREAM.PURGE.EVENTS", "$JS.API.CONSUMER.CREATE.EVENTS.push", "$JS.API.CONSUMER.DELETE.EVENTS.mine", "$JS.API.CONSUMER.MSG.NEXT.EVENTS.theirs",
	} {
		get(0, conn.PublishRequest(subject, nats.NewInbox(), []byte("{}")))
		denied(subject)
	}
	for _, subject := range []string{">", "wake.>", "$JS.>", "owner.>"} {
		get(conn.SubscribeSync(subject))
		denied(subject)
	}
	if names := get(conn.Request("$JS.API.STREAM.NAMES", nil, time.Minute)); !strings.Contains(string(names.Data), `"streams":["EVENTS"]`) {
		t.Errorf("its account has %s", names.Data)
	}

	// An allowed request makes the server publish where the client says: to its reply subject, or a trace's destination.
	for _, subject := range []string{logSubject, "wake.keys.v1", intake, events.QueueSubject} {
		for _, msg := range []*nats.Msg{
			{Subject: info, Reply: subject},
			{Subject: "$JS.API.CONSUMER.MSG.NEXT.EVENTS.mine", Reply: subject},
			{Subject: "$JS.ACK.EVENTS.mine.1.9.9.0.0", Reply: subject, Data: []byte("+NXT")},
			{Subject: info, Header: nats.Header{"Nats-Trace-Dest": {subject}}},
		} {
			get(0, conn.PublishMsg(msg))
		}
	}
	get(conn.Request(info, nil, time.Minute))

	// Another subscription's replies go to inboxes of the same form.
	overheard := get(conn.SubscribeSync(nats.InboxPrefix + ">"))
	get(0, conn.Flush())
	get(0, get(p.pull(theirs).Next()).DoubleAck(ctx))
	p.untilDelivered("theirs", 1)
	get(0, conn.Flush())
	if count, _, _ := overheard.Pending(); count != 0 {
		t.Errorf("it overheard %s", get(overheard.NextMsg(time.Minute)).Data)
	}

	// A stray message on the log would halt the cluster at the next write, and one in the queue would be counted.
	p.configMaps("b")
	if got := get(p.log("", "", client.LogQuery{Since: mine.After.String()})); got != "ServiceAccountCreated:private ConfigMapCreated:a ConfigMapCreated:b" {
		t.Errorf("the log has %s", got)
	}
	consumer := p.pull(mine)
	if a, b := nameIn(get(consumer.Next()).Data()), nameIn(get(consumer.Next()).Data()); a != "a" || b != "b" || get(stream.Info(ctx)).State.LastSeq != 2 {
		t.Errorf("the queue gave %s and %s, and is %+v", a, b, stream.CachedInfo().State)
	}
}

func TestNATSCredentialsEndWithAccess(t *testing.T) {
	p := upPublisher(t)
	revoke := p.allow("vera", "create")
	unbind := p.bind("vera", "view")
	s := get(p.subscribe("vera", "hers", "", "ConfigMapCreated"))
	shutOut := func(cause func()) {
		t.Helper()
		conn := get(p.dial(s))
		cause()
		p.Until("the client disconnected", conn.IsClosed)
		if _, err := p.dial(s); !errors.Is(err, nats.ErrAuthorization) {
			t.Fatalf("connecting again gives %v", err)
		}
	}
	p.configMaps("queued")
	shutOut(unbind)
	p.untilFailing("hers", report.SubscriptionStopped, `user "vera" cannot list`)

	p.bind("vera", "view")
	p.Until("her token good again", func() bool { return errorOf(p.dial(s)) == nil })
	if got := nameIn(get(p.pull(s).Next()).Data()); got != "queued" {
		t.Errorf("she goes on with %s", got)
	}
	shutOut(revoke)
	p.untilFailing("hers", report.SubscriptionStopped, `user "vera" cannot create`)

	// The next queue is in the account that hers had.
	s = get(p.subscribe("", "his", ""))
	if pending := p.pull(s).CachedInfo().NumPending; pending != 0 {
		t.Errorf("a new queue holds %d events", pending)
	}
	shutOut(func() { get(p.Client("", "").Unsubscribe(t.Context(), "his")) })
}

func TestTheNATSPortOpensWhenNeededAndOnlyToTLS(t *testing.T) {
	p := upPublisher(t)
	address := "127.0.0.1:" + p.Options.NATSPort
	squatter := get(new(net.ListenConfig).Listen(t.Context(), "tcp", address))
	p.refused(errorOf(p.subscribe("", "audit", "")), "cannot open its --nats-port")
	get(0, squatter.Close())
	s := get(p.subscribe("", "audit", ""))

	plain := get(new(net.Dialer).DialContext(t.Context(), "tcp", address))
	defer plain.Close()
	get(fmt.Fprintf(plain, "CONNECT {\"auth_token\":%q}\r\nPING\r\n", s.NATS.Token))
	if answer, _ := io.ReadAll(plain); !strings.Contains(string(answer), `"tls_required":true`) || strings.Contains(string(answer), "PONG") {
		t.Errorf("without TLS it answers %q", answer)
	}
	if _, err := nats.Connect(s.NATS.URL, nats.RootCAs(p.caFile(s))); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("connecting with no token gives %v", err)
	}
	for range 32 {
		get(p.dial(s))
	}
	if _, err := p.dial(s); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("one connection too many gives %v", err)
	}
}
