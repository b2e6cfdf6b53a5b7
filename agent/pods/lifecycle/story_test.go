package lifecycle_test

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"wake/agent/pods/lifecycle"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// TestStories plays each file in testdata: a pod's spec in YAML, then commands that begin with "> ", each followed by what the
// node does and what it logs. "#5<-2" is event 5, caused by event 2.
func TestStories(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no stories: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			got := play(t, string(want))
			if *update {
				err = os.WriteFile(path, []byte(got), 0o600)
			} else if diff := cmp.Diff(string(want), got); diff != "" {
				err = errors.New("-want +got:\n" + diff)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}

func play(t *testing.T, story string) string {
	sections := strings.Split(story, "\n> ")
	n := newNode(t, sections[0])
	n.transcript.WriteString(sections[0])
	for _, section := range sections[1:] {
		command, _, _ := strings.Cut(section, "\n")
		n.transcript.WriteString("\n> " + command + "\n")
		n.obey(strings.Fields(command))
		n.settle()
		n.checkAdoption()
	}
	return n.transcript.String()
}

func (n *node) obey(words []string) {
	switch verb, args := words[0], words[1:]; verb {
	case "bind":
		n.world.Put(n.spec)
		n.state = lifecycle.NewState(n.input(), lifecycle.Remains{})
	case "wait":
		n.wait(must(time.ParseDuration(args[0])))
	case "given": // given CONTAINER|volumes|sandbox QUIRK
		n.quirks[args[0]] = strings.Join(args[1:], " ")
	case "exit":
		n.exit(args[0], lifecycle.Exit{Code: int32(must(strconv.ParseInt(args[1], 10, 32))), OutOfMemory: len(args) > 2})
	case "probe": // probe CONTAINER PROBE passes|fails|exhausted
		probe := map[string]lifecycle.Probe{"startup": lifecycle.Startup, "liveness": lifecycle.Liveness, "readiness": lifecycle.Readiness}[args[1]]
		verdict := map[string]lifecycle.Verdict{
			"passes":    {Passing: true},
			"fails":     {Passing: n.state.Containers[args[0]].Run.Passing[probe], Failure: "refused"},
			"exhausted": {Failure: "refused", Exhausted: true},
		}[args[2]]
		n.state.Probed(n.input(), args[0], probe, verdict)
	case "hook": // hook CONTAINER postStart|preStop [ERROR]
		var err error
		if len(args) > 2 {
			err = errors.New(args[2])
		}
		n.state.HookRan(n.input(), args[0], lifecycle.Verb(args[1]), err)
	case "evict":
		n.state.Eviction = "the node is full"
	case "routed":
		n.state.Drain.Finish(n.world.Now, nil)
	case "crash":
		n.state = lifecycle.NewState(n.input(), n.remains())
	case "boot":
		n.boot()
	default:
		n.actAsUser(verb, args)
	}
}

func (n *node) actAsUser(verb string, args []string) {
	pod := n.input().Pod.Object.DeepCopy()
	meta := metav1.ObjectMeta{Namespace: pod.Namespace, Name: "web"}
	switch verb {
	case "delete":
		var options metav1.DeleteOptions
		if len(args) > 0 {
			options.GracePeriodSeconds = new(must(strconv.ParseInt(args[0], 10, 64)))
		}
		n.world.Delete(pod, options)
	case "edit":
		if err := yaml.UnmarshalStrict([]byte(strings.Join(args, " ")), pod); err != nil {
			n.t.Fatal(err)
		}
		n.world.Put(pod)
	case "condition":
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodConditionType(args[0]), Status: corev1.ConditionTrue})
		n.world.Put(pod)
	case "configmap":
		n.world.Put(&corev1.ConfigMap{ObjectMeta: meta})
	case "endpoint": // endpoint serving|terminating
		n.world.Put(&corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Selector: pod.Labels}})
		n.world.Put(&discoveryv1.EndpointSlice{ObjectMeta: meta, Endpoints: []discoveryv1.Endpoint{{
			TargetRef: &corev1.ObjectReference{UID: pod.UID}, Conditions: discoveryv1.EndpointConditions{Terminating: new(args[0] == "terminating")},
		}}})
	default:
		n.t.Fatalf("unknown command %q", verb)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
