package projections_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/events"
	"wake/projections"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
)

// eventfulScript has pods that come, restart and go, with notices; clients who edit and delete the Events that show
// those; and a namespace whose deletions take its Events along.
func eventfulScript(seed uint64, length int) *script {
	random, s := rand.New(rand.NewPCG(seed, 1)), &script{}
	var noticed []string
	putOrDelete := func(subject event.Subject) event.Op {
		if n := len(s.states); n > 0 && s.states[n-1][subject.String()] != "" && random.IntN(3) == 0 {
			return event.Delete
		}
		return event.Put
	}
	for range length {
		meta := metav1.ObjectMeta{Namespace: "team", Name: fmt.Sprint("p", random.IntN(6)), UID: types.UID(fmt.Sprint(len(s.messages)))}
		switch draw := random.IntN(30); {
		case draw == 0:
			ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team"}}
			s.add([]event.Op{event.Put, event.Delete}[random.IntN(2)], core.Namespaces.Kind, ns)
		case draw < 7 && len(noticed) > 0:
			meta.Name = noticed[random.IntN(len(noticed))]
			s.add([]event.Op{event.Put, event.Put, event.Delete}[random.IntN(3)], core.Events.Kind, &corev1.Event{ObjectMeta: meta})
		default:
			meta.Labels = map[string]string{"n": fmt.Sprint(random.IntN(2))}
			pod := &corev1.Pod{ObjectMeta: meta, Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{RestartCount: random.Int32N(3)}}}}
			op := putOrDelete(core.Pods.SubjectOf(pod))
			if draw > 24 {
				op = event.Note
			}
			if random.IntN(3) > 0 {
				s.add(op, core.Pods.Kind, pod)
			} else {
				seq := s.add(op, core.Pods.Kind, pod, event.Notice{Reason: "Noticed", Regarding: core.Pods.Reference(pod)})
				noticed = append(noticed, fmt.Sprintf("%s.%012x00", pod.Name, uint64(seq)))
			}
		}
	}
	return s
}

// checkpoint makes one, and passes it through its stored form.
func checkpoint(t *testing.T, p *projections.Projection, through *events.Message) *projections.Checkpoint {
	t.Helper()
	c, err := p.Checkpoint(t.Context(), through.Cursor())
	must(t, err)
	stored, err := c.Encode()
	must(t, err)
	c, err = projections.DecodeCheckpoint(stored)
	must(t, err)
	return c
}

func audit(p *projections.Projection, base *projections.Checkpoint, s *script) error {
	return p.Audit(base, func(r events.Range, apply func([]*events.Message) error) error {
		if r.First > r.Last {
			return nil
		}
		return apply(s.messages[r.First-1 : r.Last])
	})
}

// sameFromHorizonOn compares a trimmed projection with a whole one, at every moment that both have.
func sameFromHorizonOn(t *testing.T, trimmed, whole *projections.Projection) {
	t.Helper()
	horizon := trimmed.Horizon()
	for seq := horizon; seq <= trimmed.Cursor().Seq; seq++ {
		_, want := stateAt(t, whole, seq, projections.Span{})
		maps.DeleteFunc(want, func(_, object string) bool {
			var version event.Seq
			_, rest, _ := strings.Cut(object, `"resourceVersion":"`)
			_, _ = fmt.Sscanf(rest, "%d", (*uint64)(&version)) // every object has one
			return strings.Contains(object, `"uid":"notice-`) && version <= horizon
		})
		if _, got := stateAt(t, trimmed, seq, projections.Span{}); !maps.Equal(got, want) {
			t.Fatalf("trimmed up to %d, at %d:\ngot  %v\nwant %v", horizon, seq, got, want)
		}
		got, err := trimmed.ViewAt(t.Context(), seq)
		must(t, err)
		was, err := whole.ViewAt(t.Context(), seq)
		must(t, err)
		if dump(t, got) != dump(t, was) {
			t.Fatalf("trimmed up to %d, the view at %d:\ngot  %s\nwant %s", horizon, seq, dump(t, got), dump(t, was))
		}
		for entry := range got.All() {
			for _, cause := range entry.Events() {
				if root, err := trimmed.Root(cause); err != nil || root != (cause-1)/4*4+1 {
					t.Fatalf("trimmed up to %d, the root of %d is %d: %v", horizon, cause, root, err)
				}
			}
		}
	}
}

func TestTrimmingChangesNoMomentThatIsKeptAndEqualsARebuild(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			const length = 200
			random, s := rand.New(rand.NewPCG(seed, 2)), eventfulScript(seed, length)
			whole, dir := fold(t, s), t.TempDir()
			p := open(t, dir, nil, 1)
			defer func() { must(t, p.Close()) }()
			for head := 0; head < length; {
				next := min(length, head+20+random.IntN(40))
				must(t, p.Apply(s.messages[head:next]))
				horizon := int(p.Horizon())
				base := checkpoint(t, p, s.messages[horizon+random.IntN(next-horizon)])

				// The log goes on while it is trimmed.
				head = min(length, next+10)
				trimmed := make(chan error)
				go func() { trimmed <- p.Trim(t.Context(), base) }()
				for i := next; i < head; i++ {
					must(t, p.Apply(s.messages[i:i+1]))
				}
				must(t, <-trimmed)

				if random.IntN(2) == 0 {
					must(t, p.Close())
					p = open(t, dir, nil, 1)
				}
				must(t, audit(p, base, s))
				sameFromHorizonOn(t, p, whole)
			}
		})
	}
}

func TestAProjectionThatFellBehindStartsFromTheCheckpoint(t *testing.T) {
	s := eventfulScript(7, 120)
	whole, behind := fold(t, s), fold(t, &script{messages: s.messages[:40]})
	observed := map[event.Subject]event.Seq{}
	behind.Observe(func(_ *view.View, changes []view.Change) {
		for _, c := range changes {
			if delete(observed, c.Subject); c.New != nil {
				observed[c.Subject] = c.New.Version
			}
		}
	})
	_, _, woken, err := behind.Changes("pods", 40)
	must(t, err)

	base := checkpoint(t, whole, s.messages[89])
	must(t, behind.Restore(base))
	want := map[event.Subject]event.Seq{}
	for entry := range behind.View().All() {
		want[entry.Subject] = entry.Version
	}
	if !maps.Equal(observed, want) {
		t.Errorf("an observer has %v, want %v", observed, want)
	}
	<-woken
	if _, _, _, err := behind.Changes("pods", 40); !projections.IsTrimmed(err) {
		t.Errorf("a watcher from before gets %v", err)
	}
	must(t, behind.Apply(s.messages[90:]))
	must(t, audit(behind, base, s))
	sameFromHorizonOn(t, behind, whole)
}

func TestWhatWasTrimmedSaysSo(t *testing.T) {
	s := randomScript(2, 60)
	s.add(event.Put, core.Nodes.Kind, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}})
	p := fold(t, s)
	base := checkpoint(t, p, s.messages[49])
	must(t, p.Trim(t.Context(), base))

	_, eventErr := p.Event(1)
	_, recordErr := p.RecordAt(s.messages[0].Subject, 49)
	_, viewErr := p.ViewAt(t.Context(), 49)
	_, betweenErr := p.Between(t.Context(), "pods", "", 49, 60)
	_, _, _, changesErr := p.Changes("pods", 10)
	for i, err := range []error{eventErr, recordErr, viewErr, betweenErr, changesErr} {
		if !projections.IsTrimmed(err) {
			t.Errorf("way %d of reading what is gone gives %v", i, err)
		}
	}
	if changes, _, _, err := p.Changes("nodes", 10); err != nil || len(changes) != 1 {
		t.Errorf("a watcher that has missed nothing gets %v and %v", changes, err)
	}
	unnamed := s.messages[slices.IndexFunc(s.messages, func(m *events.Message) bool {
		return m.Data.Op == event.Note && m.Root != m.ID && base.Roots[m.ID] == 0
	})].ID
	if root, err := p.Root(unnamed); err != nil || root != unnamed {
		t.Errorf("a cause that nothing names has the root %d: %v", root, err)
	}
	for when, want := range map[event.When]event.Seq{{Seq: 50}: 50, {Time: epoch.Add(50500 * time.Millisecond)}: 50, {Time: epoch.Add(55 * time.Second)}: 55} {
		if got, err := p.Resolve(when); got != want || err != nil {
			t.Errorf("%s is %d (%v), want %d", when, got, err, want)
		}
	}
	for _, when := range []event.When{{Seq: 49}, {Time: epoch.Add(49 * time.Second)}} {
		if _, err := p.Resolve(when); !projections.IsTrimmed(err) || !strings.Contains(fmt.Sprint(err), "has been trimmed: the log has events 51 to 61, from 2026-01-01T00:00:50Z") {
			t.Errorf("%s gives %v", when, err)
		}
	}
}

func compressed(t *testing.T, document []byte) []byte {
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	_, err := compressor.Write(document)
	must(t, err)
	must(t, compressor.Close())
	return out.Bytes()
}

// The file is never to change: clusters hold such checkpoints.
func TestACheckpointOfTheFirstFormatStillRestores(t *testing.T) {
	document, err := os.ReadFile("testdata/checkpoint-1.json")
	must(t, err)
	c, err := projections.DecodeCheckpoint(compressed(t, document))
	must(t, err)
	p := fold(t, &script{})
	must(t, p.Restore(c))

	v := p.View()
	service, _ := view.Get(v, core.Services, "default", "web")
	tombstone, _ := v.Tombstone("u2")
	root, err := p.Root(12)
	must(t, err)
	for got, want := range map[string]string{
		fmt.Sprint(p.Cursor().Seq, p.Horizon(), root):                                       "40 40 11",
		fmt.Sprint(service.Events()):                                                        "[10 9 12 13 14 15 16 17 18 19 20 30 31]",
		fmt.Sprint(service.Version, service.Notes):                                          "30 [{31 2026-01-01 00:00:31 +0000 UTC FailedCreate no room}]",
		fmt.Sprint(v.Holder("node-port/30080").Subject):                                     "services/default/web",
		fmt.Sprintf("%s %s %d", tombstone.Subject, tombstone.Controller, tombstone.Deleted): "pods/default/old u3 7",
		fmt.Sprint(v.Lookup(core.Nodes.Subject("", "n1")).Version):                          "33", // which has no facts in the file
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if subjects, _ := stateAt(t, p, 0, projections.Span{}); !slices.Equal(subjects, []string{"nodes/n1", "services/default/web"}) {
		t.Errorf("it holds %v", subjects)
	}
	if _, err := projections.DecodeCheckpoint(compressed(t, []byte(`{"format":2,"objects":1}`))); !strings.Contains(fmt.Sprint(err), "needs a newer Wake") {
		t.Errorf("a later format gives %v", err)
	}
}
