package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/ops/cluster"
	"wake/ops/cluster/clustertest"
	"wake/ops/join"
	"wake/schemas/event"
	"wake/schemas/member"
	"wake/schemas/report"
)

// fleet is a server that machines join.
type fleet struct {
	*clustertest.Server
	t   *testing.T
	url string
}

func upFleet(t *testing.T) fleet {
	s := clustertest.Up(t, func(o *cluster.Options) { o.NATSPort = fmt.Sprint(clustertest.FreePort(t)) })
	return fleet{s, t, fmt.Sprintf("https://127.0.0.1:%d", s.Options.Port)}
}

func (f fleet) token() string {
	return get(f.Client("", "").CreateToken(f.t.Context(), member.Agent, time.Hour)).Token
}

// machine is the options of one that keeps a link, and runs no pods.
func (f fleet) machine(name string) cluster.Options {
	o := cluster.DefaultOptions()
	o.DataDir, o.AdvertiseAddress, o.NoAgent, o.NodeName = f.t.TempDir(), "127.0.0.1", true, name
	return o
}

// boot runs `wake join`. ended waits for it to give up, and stop ends it.
func (f fleet) boot(o cluster.Options, token string) (ended func() error, stop func()) {
	ctx, cancel := context.WithTimeout(f.t.Context(), 2*time.Minute)
	result := make(chan error, 1)
	go func() { result <- cluster.Join(ctx, f.url, token, o) }()
	ended = sync.OnceValue(func() error { return <-result })
	f.t.Cleanup(func() { cancel(); _ = ended() })
	return ended, func() {
		if cancel(); ended() != nil {
			f.t.Errorf("%s failed: %v", o.NodeName, ended())
		}
	}
}

func (f fleet) refuses(o cluster.Options, token, want string) {
	f.t.Helper()
	ended, _ := f.boot(o, token)
	wantError(f.t, ended(), want)
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func (f fleet) status() *report.Status { return get(f.Client("", "").Status(f.t.Context())) }

func (f fleet) untilMember(name, what string, holds func(report.Member) bool) {
	f.t.Helper()
	f.Until(name+" "+what, func() bool {
		return slices.ContainsFunc(f.status().Members, func(m report.Member) bool { return m.Name == name && holds(m) })
	})
}

func (f fleet) untilLinked(name string) {
	f.t.Helper()
	f.untilMember(name, "caught up", func(m report.Member) bool { return m.Connected && m.Lag != nil && *m.Lag == 0 })
}

// comings lists the type and actor of each event about a token or a member.
func (f fleet) comings() string {
	var lines []string
	for _, ev := range wholeLog(f.t, f.Server) {
		if r := ev.Subject.Resource; r == member.Members.Resource() || r == member.JoinTokens.Resource() {
			lines = append(lines, strings.TrimPrefix(ev.Type, event.TypePrefix)+" "+ev.Actor)
		}
	}
	return strings.Join(lines, ", ")
}

const oneJoin = "JoinTokenCreated admin, JoinTokenSpent system:node:n2, MemberJoined system:node:n2"

func TestTheSameCommandJoinsOnceAndWorksAtEveryBoot(t *testing.T) {
	f := upFleet(t)
	n2, token := f.machine("n2"), f.token()
	f.Stop()
	_, stop := f.boot(n2, token)
	f.Until("a key", func() bool { return errorOf(os.Stat(filepath.Join(n2.DataDir, "node.key"))) == nil })
	f.Start()
	f.untilLinked("n2")

	// A restart makes the server forget every link, so each that is seen after one is new.
	restart := func() { f.Stop(); f.Start() }
	restart()
	f.untilLinked("n2")
	for _, token := range []string{token, ""} {
		stop()
		restart()
		_, stop = f.boot(n2, token)
		f.untilLinked("n2")
	}

	// This is what a crash leaves between the server's yes and the record of it.
	stop()
	restart()
	get(0, os.Remove(filepath.Join(n2.DataDir, "cluster.json")))
	f.boot(n2, token)
	f.untilLinked("n2")

	if got := f.comings(); got != oneJoin {
		t.Errorf("the log has %s", got)
	}
	secret := get(member.ParseToken(token)).Secret
	if log := string(get(event.Marshal(wholeLog(t, f.Server)))); strings.Contains(log, secret) || !strings.Contains(log, member.TokenName(secret)) {
		t.Error("the log has the token's secret, or lacks its name")
	}
}

func TestOneTokenLetsInOneMachine(t *testing.T) {
	f := upFleet(t)
	token := f.token()
	outcomes := make([]error, 8)
	var racing sync.WaitGroup
	for i := range outcomes {
		m := f.stranger(fmt.Sprint("m", i), token)
		racing.Go(func() { outcomes[i] = errorOf(m.Enter(t.Context(), get(member.ParseToken(token)).Secret)) })
	}
	racing.Wait()
	refusals := slices.DeleteFunc(outcomes, func(err error) bool { return err == nil })
	if members := f.status().Members; len(refusals) != 7 || len(members) != 2 {
		t.Fatalf("the members are %v, after %v", members, refusals)
	}
	for _, err := range refusals {
		wantError(t, err, "the token was spent when m")
	}
}

func TestBadTokensAndNamesInUseAreRefusedAndSpendNothing(t *testing.T) {
	f, ctx := upFleet(t), t.Context()
	f.boot(f.machine("n2"), f.token())
	f.untilLinked("n2")
	get(f.CoreV1().Nodes().Create(ctx, &corev1.Node{ObjectMeta: named("handmade")}, metav1.CreateOptions{}))

	token, n3 := f.token(), f.machine("n3")
	for _, name := range []string{"n1", "n2", "handmade"} {
		namesake := n3
		namesake.NodeName = name
		f.refuses(namesake, token, "the name "+name+" is in use")
	}
	forged, foreign := get(member.ParseToken(token)), get(member.ParseToken(token))
	forged.Secret, foreign.CA = strings.Repeat("A", 26), member.FingerprintOf(nil)
	brief := get(f.Client("", "").CreateToken(ctx, member.Agent, time.Second))
	f.refuses(n3, forged.Text(), "made no such token")
	f.refuses(n3, foreign.Text(), "of another cluster")
	f.refuses(n3, token[:len(token)-1], "--token: it is not the whole")
	f.refuses(n3, "", "--token: this machine is in no cluster")
	wantError(t, cluster.Join(ctx, "127.0.0.1:6443", token, n3), "is not a server's URL")
	f.Until("the token's end", func() bool { return time.Now().After(brief.Expires) })
	f.refuses(n3, brief.Token, "the token expired at")

	f.boot(n3, token)
	f.untilLinked("n3")
}

func TestADataDirectoryKeepsItsRoleClusterAndName(t *testing.T) {
	f, ctx := upFleet(t), t.Context()
	n2, token := f.machine("n2"), f.token()
	_, stop := f.boot(n2, token)
	f.untilLinked("n2")
	stop()

	renamed, foreign := n2, get(member.ParseToken(token))
	renamed.NodeName, foreign.CA = "n3", member.FingerprintOf(nil)
	f.refuses(renamed, token, "this machine joined as n2")
	f.refuses(n2, foreign.Text(), "--token: it is of another cluster")
	n2.Port = clustertest.FreePort(t)
	wantError(t, cluster.Up(ctx, n2), "is an agent's, for `wake join`")
	if err := cluster.Down(ctx, n2); err != nil {
		t.Error(err)
	}
	get(0, os.WriteFile(filepath.Join(n2.DataDir, "cluster.json"), []byte(`{"format": 2}`), 0o600))
	f.refuses(n2, token, "has format 2")

	f.Stop()
	f.refuses(f.Options, token, "holds a cluster of its own")
	f.Options.NodeName = "n2"
	wantError(t, cluster.Up(ctx, f.Options), "n2 is the name of a machine that has joined")
}

func TestARemovedMachineLeavesAndCanJoinAgainWithANewKey(t *testing.T) {
	f, ctx := upFleet(t), t.Context()
	admin, n2, token := f.Client("", ""), f.machine("n2"), f.token()
	key := func() string { return string(get(os.ReadFile(filepath.Join(n2.DataDir, "node.key")))) }
	ended, _ := f.boot(n2, token)
	f.untilLinked("n2")
	get(f.CoreV1().Nodes().Create(ctx, &corev1.Node{ObjectMeta: named("n2")}, metav1.CreateOptions{}))
	first := key()

	if removal := get(admin.RemoveNode(ctx, "n2")); removal.Revoked == 0 || removal.NodeDeleted <= removal.Revoked {
		t.Errorf("the removal is %+v", removal)
	}
	if _, err := f.CoreV1().Nodes().Get(ctx, "n2", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("getting the Node: %v", err)
	}
	if err := ended(); !errors.Is(err, join.ErrRemoved) {
		t.Errorf("the machine ended with %v", err)
	}
	if got := f.comings(); got != oneJoin+", MemberDeleted admin" {
		t.Errorf("the log has %s", got)
	}
	wantError(t, errorOf(admin.RemoveNode(ctx, "n2")), `"n2" not found`)
	wantError(t, errorOf(admin.RemoveNode(ctx, "n1")), "only server")
	f.refuses(n2, token, "the token was spent")

	_, stop := f.boot(n2, f.token())
	f.Until("its record", func() bool {
		return strings.Contains(string(get(os.ReadFile(filepath.Join(n2.DataDir, "cluster.json")))), "n2")
	})
	second := key()

	// This time it is off when it is removed.
	stop()
	get(admin.RemoveNode(ctx, "n2"))
	f.boot(n2, f.token())
	f.untilLinked("n2")
	if third := key(); second == first || third == second {
		t.Error("a revoked key is in use again")
	}
}

func TestTokensRemovalAndStatusEachNeedTheirRight(t *testing.T) {
	f, ctx := upFleet(t), t.Context()
	ada := f.Client("ada", "")
	grant := func(verb, group, resource string) {
		name, create := verb+"-"+resource, metav1.CreateOptions{}
		rule := rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: []string{verb}}
		get(f.RbacV1().ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: named(name), Rules: []rbacv1.PolicyRule{rule}}, create))
		get(f.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: named(name), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "ada"}},
		}, create))
	}
	wantError(t, errorOf(ada.CreateToken(ctx, member.Agent, time.Hour)), `cannot create resource "jointokens.wake"`)
	grant("create", "wake", "jointokens")
	wantError(t, errorOf(ada.CreateToken(ctx, member.Server, time.Hour)), "takes every verb on every resource")
	wantError(t, errorOf(ada.CreateToken(ctx, "boss", time.Hour)), `no role "boss"`)
	wantError(t, errorOf(ada.CreateToken(ctx, member.Agent, 0)), "ttl: 0s is not from")
	f.enrol("n2", get(ada.CreateToken(ctx, member.Agent, time.Hour)).Token)

	wantError(t, errorOf(ada.Status(ctx)), `cannot list resource "members.wake"`)
	grant("list", "wake", "members")
	get(ada.Status(ctx))

	wantError(t, errorOf(ada.RemoveNode(ctx, "n2")), `cannot delete resource "members.wake"`)
	grant("delete", "wake", "members")
	wantError(t, errorOf(ada.RemoveNode(ctx, "n2")), `cannot delete resource "nodes"`)
	grant("delete", "", "nodes")
	get(ada.RemoveNode(ctx, "n2"))
}

func TestAServerWithNoNATSPortMakesNoToken(t *testing.T) {
	s := clustertest.Up(t, func(o *cluster.Options) { o.NATSPort = "off" })
	wantError(t, errorOf(s.Client("", "").CreateToken(t.Context(), member.Agent, time.Hour)), "--nats-port off")
}
