package cluster_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"wake/ops/client"
	"wake/ops/cluster/clustertest"
	"wake/ops/render"
	"wake/ops/terminal"
	"wake/schemas/event"
	"wake/schemas/report"
)

// trimAll trims every event so far, and then starts the server with no retention. It gives the last event trimmed.
func trimAll(t *testing.T, s *clustertest.Server) event.Seq {
	head := get(event.ParseWhen(s.Settle(), time.Now())).Seq
	s.Stop()
	s.Options.Retention = "1s"
	s.Start()
	s.Until("a trim", func() bool { return verified(t, s, nil).First > head })
	s.Stop()
	s.Options.Retention = ""
	s.Start()
	return verified(t, s, nil).First - 1
}

// archived is all the archives, joined.
func archived(t *testing.T, s *clustertest.Server) io.Reader {
	var files []io.Reader
	for _, path := range get(filepath.Glob(filepath.Join(s.Options.DataDir, "archive", "events-*"))) {
		file := get(os.Open(path))
		t.Cleanup(func() { get(0, file.Close()) })
		files = append(files, file)
	}
	return io.MultiReader(files...)
}

func wantGone(t *testing.T, what string, err error, words string) {
	t.Helper()
	if !apierrors.IsResourceExpired(err) || !strings.Contains(err.Error(), words) {
		t.Errorf("%s gives %v, want 410 and %q", what, err, words)
	}
}

func TestATrimmedMomentIsGoneAndSaysWhatIsKept(t *testing.T) {
	s, ctx, began := up(t), t.Context(), time.Now()
	red := putConfig(t, s.Server, "paint", "red")
	putConfig(t, s.Server, "paint", "green")
	before := verified(t, s.Server, nil)
	horizon := trimAll(t, s.Server)
	putConfig(t, s.Server, "paint", "blue")
	admin, maps := s.Client("", ""), s.CoreV1().ConfigMaps("default")

	kept := fmt.Sprintf("has been trimmed: the log has events %d to ", horizon+1)
	for _, when := range []string{red, began.UTC().Format(time.RFC3339Nano)} {
		wantGone(t, "/at/"+when, s.CoreV1().RESTClient().Get().AbsPath("/at", when, "api/v1/configmaps").Do(ctx).Error(), kept)
		wantGone(t, "wake at", errorOf(admin.Revisit(ctx, when)), kept)
		wantGone(t, "wake restore", errorOf(admin.Restore(ctx, client.RestoreQuery{Target: "cm/paint", To: when})), kept)
		_, _, err := s.diff("", "", client.DiffQuery{From: when})
		wantGone(t, "wake diff", err, kept)
	}
	if warned := s.CoreV1().RESTClient().Get().AbsPath("/at", red, "api").Do(ctx).Warnings(); !strings.Contains(fmt.Sprint(warned), kept) {
		t.Errorf("discovery is warned of %v", warned)
	}
	kept = fmt.Sprintf("the log has the events from %d on", horizon+1)
	wantGone(t, "a list", errorOf(maps.List(ctx, metav1.ListOptions{ResourceVersion: red, ResourceVersionMatch: metav1.ResourceVersionMatchExact})), kept)
	stale := get(maps.Watch(ctx, metav1.ListOptions{ResourceVersion: red}))
	defer stale.Stop()
	wantGone(t, "a watch", apierrors.FromObject((<-stale.ResultChan()).Object), kept)

	if was := get(at(t, s.Server, "", horizon.String()).CoreV1().ConfigMaps("default").Get(ctx, "paint", metav1.GetOptions{})); was.Data["colour"] != "green" {
		t.Errorf("the earliest moment has %v", was.Data)
	}
	fresh := get(maps.Watch(ctx, metav1.ListOptions{ResourceVersion: horizon.String(), FieldSelector: "metadata.name=paint"}))
	defer fresh.Stop()
	if next := <-fresh.ResultChan(); next.Type != watch.Modified || next.Object.(*corev1.ConfigMap).Data["colour"] != "blue" {
		t.Errorf("a watch from the earliest moment gets %v", next)
	}

	var warnings string
	admin.Warn = func(text string) { warnings += text }
	get(0, admin.Log(ctx, client.LogQuery{Tail: -1}, func([]byte) error { return nil }))
	mentions(t, warnings, fmt.Sprint("trimmed up to event ", horizon))
	if got := get(s.log("", "", client.LogQuery{Target: "cm/paint"})); got != "ConfigMapUpdated:paint" {
		t.Errorf("the log has %s", got)
	}

	// The archives lead from a hash that was noted before to the log as it is.
	old := client.VerifyExport(archived(t, s.Server), &before.Hash, func(event.Seq) {})
	if old.Problem != "" || old.First != 1 || old.Extends != before.Head || old.Head < horizon {
		t.Errorf("the archives give %+v", old)
	}
	if now := verified(t, s.Server, &old.Hash); now.Problem != "" || now.Extends != old.Head {
		t.Errorf("the log gives %+v", now)
	}
	if first := wholeLog(t, s.Server)[0]; first.ID != horizon+1 {
		t.Errorf("an export begins with event %d, want %d", first.ID, horizon+1)
	}
}

func TestHistoryIsToldAsFarAsItIsKept(t *testing.T) {
	s, ctx := upStage(t), t.Context()
	s.deploy("alice", "v1")
	s.playUntil("1 alice completed")
	s.amend("bob", withImage("v2"))
	s.playUntil("2 bob completed")
	old := s.newPods(2)
	horizon := trimAll(t, s.Server)
	trimmed := fmt.Sprint("trimmed up to event ", horizon)

	s.wantWhy("", old[0], "which has been trimmed", trimmed)
	s.wantWhy("", "deploy/web", trimmed)
	s.amend("carol", withImage("v3"))
	s.playUntil("3 carol completed")
	s.newPods(2, old...)
	s.wantWhy("", old[0], "because carol changed deployment/web", "v2 → v3")

	fields, text := s.blame("", "deploy/web")
	if image, replicas := fields["spec.template.spec.containers[name=web].image"], fields["spec.replicas"]; image.Actor != "carol" || image.OrEarlier || !replicas.OrEarlier {
		t.Errorf("blame gives %+v and %+v", image, replicas)
	}
	mentions(t, text, trimmed)

	if got := s.rollouts(); got != "3 carol completed" {
		t.Errorf("the rollouts are %s", got)
	}
	_, text = s.replay(3)
	mentions(t, text, "v2 → v3")
	wantError(t, errorOf(s.Client("", "").Replay(ctx, revisionOfWeb(2))), trimmed)
	s.wantEveryDecisionToRepeat()

	s.Stop()
	get(0, os.RemoveAll(filepath.Join(s.Options.DataDir, "projections")))
	s.Start()
	s.wantWhy("", old[0], "because carol changed deployment/web")
	if v := verified(t, s.Server, nil); v.Problem != "" || v.First != horizon+1 {
		t.Errorf("after a rebuild: %+v", v)
	}
}

func (s *stage) wantEveryDecisionToRepeat() {
	get(0, s.Client("", "").CheckLog(s.t.Context(), "", func(v report.Verdict) error {
		if !v.Same {
			s.t.Errorf("a decision does not repeat: %+v", v)
		}
		return nil
	}))
}

// A small log is cut inside rollouts, wherever its size has it, and while it is being asked.
func TestHistoryAnswersWhereverTheLogIsCut(t *testing.T) {
	s, ctx := upStage(t), t.Context()
	s.Stop()
	s.Options.Retention = "64KiB"
	s.Start()
	admin, targets := s.Client("", ""), map[string]bool{"deploy/web": true, "svc/web": true}
	answered := func(what string, err error) bool {
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsResourceExpired(err) {
			t.Errorf("%s gives %v", what, err)
		}
		return err == nil
	}
	ask := func() {
		for _, pod := range get(s.CoreV1().Pods("default").List(ctx, metav1.ListOptions{})).Items {
			targets["pod/"+pod.Name], targets["rs/"+pod.OwnerReferences[0].Name] = true, true
		}
		page := terminal.NewPage(io.Discard)
		for target := range targets {
			if why, err := admin.Why(ctx, target, 5); answered("why "+target, err) {
				render.Why(page, why, time.Now())
			}
			if blame, err := admin.Blame(ctx, target); answered("blame "+target, err) {
				render.Blame(page, blame)
			}
		}
		if replay, err := admin.Replay(ctx, revisionOfWeb(0)); answered("replay", err) {
			get(0, render.Replay(page, replay, func(time.Time) error { return nil }))
		}
	}
	s.deploy("alice", "v0")
	for revision := 1; revision <= 5; revision++ {
		start := verified(t, s.Server, nil).First
		s.amend("bob", withImage(fmt.Sprint("v", revision)))
		s.play("the rollout, and a trim", func() bool {
			ask()
			d, v := get(s.AppsV1().Deployments("default").Get(ctx, "web", metav1.GetOptions{})), verified(t, s.Server, nil)
			if v.Problem != "" {
				t.Fatal(v.Problem)
			}
			return v.First > start && d.Status.ObservedGeneration == d.Generation && d.Status.UpdatedReplicas == 2 && d.Status.Replicas == 2
		})
		ask()
		s.wantEveryDecisionToRepeat()
	}
}

func TestTrimmingDestroysTheKeysOfTheVersionsThatGo(t *testing.T) {
	s, ctx := up(t), t.Context()
	s.putSecret("alice", map[string]string{"k": "one"})
	two := s.putSecret("alice", map[string]string{"k": "two"})
	horizon := trimAll(t, s.Server)
	s.putSecret("alice", map[string]string{"k": "three"})
	valueAt := func(when string) string {
		return string(get(at(t, s.Server, "", when).CoreV1().Secrets("default").Get(ctx, "db", metav1.GetOptions{})).Data["k"])
	}

	if got := valueAt(horizon.String()); got != "two" {
		t.Errorf("the checkpoint has %q", got)
	}
	// The first version's key went with the trim, so only the one in the checkpoint is left to forget.
	if f := get(s.Client("", "").Forget(ctx, "secret/db", false)); fmt.Sprint(f.Versions) != "["+two+"]" {
		t.Errorf("forgetting gives %+v", f)
	}
	if got, v := valueAt(horizon.String())+","+valueAt(s.Head()), verified(t, s.Server, nil); got != ",three" || v.Problem != "" {
		t.Errorf("that leaves %q and %+v", got, v)
	}
	trimAll(t, s.Server)
	if got, v := valueAt(s.Head()), verified(t, s.Server, nil); got != "three" || v.Problem != "" {
		t.Errorf("another trim leaves %q and %+v", got, v)
	}
}

func TestASubscriptionThatATrimOvertakesSaysWhatItMissed(t *testing.T) {
	p, behind, current := upPublisher(t), newHookSink(t), newHookSink(t)
	behind.misbehave(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	get(p.subscribe("", "behind", behind.URL, "ConfigMapCreated"))
	get(p.subscribe("", "current", current.URL, "ConfigMapCreated"))
	p.configMaps("lost")
	p.untilDelivered("current", 1)
	position := p.untilFailing("behind", report.SubscriptionRetrying, "503").Position
	lost, horizon := get(event.ParseSeq(p.Head())), trimAll(t, p.Server)

	behind.misbehave(nil)
	p.configMaps("later")
	p.untilDelivered("behind", 1)
	p.untilDelivered("current", 2)
	behind.holds("later")
	current.holds("lost later")
	for _, s := range get(p.Client("", "").Subscriptions(t.Context())) {
		// A later trim may take only events that the subscription has passed over meanwhile.
		m := s.Missed
		if s.Name == "current" && m != nil || s.Name == "behind" && (m == nil || m.After != position || m.Through < lost || m.Through > horizon) {
			t.Errorf("%s missed %v, when event %d was lost after %d, and the log trimmed up to %d", s.Name, m, lost, position, horizon)
		}
	}
}

func TestAMachineComesBackAfterItsJoinWasTrimmed(t *testing.T) {
	f := upFleet(t)
	n2 := f.machine("n2")
	_, stop := f.boot(n2, f.token())
	f.untilLinked("n2")
	stop()
	trimAll(t, f.Server)
	f.boot(n2, "")
	f.untilLinked("n2")
}

func TestAClusterRestoredFromATrimmedOneTrimsInItsTurn(t *testing.T) {
	old := up(t)
	old.putSecret("alice", map[string]string{"k": "one"})
	trimAll(t, old.Server)
	old.putSecret("alice", map[string]string{"k": "two"})
	before := verified(t, old.Server, nil)
	path, taken := backUp(t, old.Server)
	old.Stop()

	s := restoredFrom(t, path)
	s.isWhole(&before.Hash)
	trimAll(t, s.Server)
	s.isWhole(nil)
	s.hasSecret("db", "two")
	wantGone(t, "the backup's moment", errorOf(s.Client("", "").Revisit(t.Context(), taken.Last.String())), "has been trimmed")
}
