package cluster_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/ops/cluster/clustertest"
	"wake/schemas/event"
)

var collections = []string{"api/v1/namespaces/default/pods", "apis/apps/v1/namespaces/default/replicasets", "apis/apps/v1/namespaces/default/deployments"}

// state is a collection's objects as they were served, by name.
type state map[string]string

// served reads an object without what differs between a list and a watch.
func served(encoded json.RawMessage) (name string, version event.Seq, content string) {
	var obj struct {
		Metadata     metav1.ObjectMeta
		Spec, Status json.RawMessage
	}
	get(0, json.Unmarshal(encoded, &obj))
	return obj.Metadata.Name, get(event.ParseSeq(obj.Metadata.ResourceVersion)), string(get(json.Marshal(obj)))
}

func listed(t *testing.T, s *clustertest.Server, path ...string) (state, event.Seq) {
	var list struct {
		Metadata metav1.ListMeta
		Items    []json.RawMessage
	}
	get(0, json.Unmarshal(get(s.CoreV1().RESTClient().Get().AbsPath(path...).SetHeader("Accept", "application/json").DoRaw(t.Context())), &list))
	all := state{}
	for _, item := range list.Items {
		name, _, content := served(item)
		all[name] = content
	}
	return all, get(event.ParseSeq(list.Metadata.ResourceVersion))
}

// witness watches a collection from now on. The function that it returns waits for an event, and gives the state after each.
func witness(t *testing.T, s *clustertest.Server, collection string) func(last event.Seq) map[event.Seq]state {
	stream := get(s.CoreV1().RESTClient().Get().AbsPath(collection).Param("watch", "true").SetHeader("Accept", "application/json").Stream(t.Context()))
	type change struct {
		Type   string
		Object json.RawMessage
	}
	changes := make(chan change, 10_000)
	go func() {
		defer stream.Close()
		for decoder, c := json.NewDecoder(stream), (change{}); decoder.Decode(&c) == nil; c = (change{}) {
			changes <- c
		}
		close(changes)
	}()
	return func(last event.Seq) map[event.Seq]state {
		states, now := map[event.Seq]state{}, state{}
		for c := range changes {
			name, version, content := served(c.Object)
			if now[name] = content; c.Type == "DELETED" {
				delete(now, name)
			}
			if states[version] = maps.Clone(now); version == last {
				break
			}
		}
		return states
	}
}

// meddle changes two Deployments at random, and waits for nothing. Each request has a user of its own, named for what it does.
func meddle(t *testing.T, s *clustertest.Server, random *rand.Rand, who, steps int) {
	ctx := t.Context()
	for step := range steps {
		name, id := []string{"a", "b"}[random.IntN(2)], fmt.Sprintf("%d-%d", who, step)
		patch := func(what, body string) error {
			_, err := s.As(what+":"+name+":"+id).AppsV1().Deployments("default").Patch(ctx, name, types.StrategicMergePatchType, []byte(body), metav1.PatchOptions{})
			return err
		}
		var err error
		switch pods := get(s.CoreV1().Pods("default").List(ctx, metav1.ListOptions{LabelSelector: "app=" + name})).Items; random.IntN(9) {
		case 0, 1:
			err = patch("image", `{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"`+id+`"}]}}}}`)
		case 2, 3:
			err = patch("scale", fmt.Sprintf(`{"spec":{"replicas":%d}}`, random.IntN(4)))
		case 4:
			err = patch("label", `{"metadata":{"labels":{"by":"`+id+`"}}}`)
		case 5:
			if len(pods) > 0 {
				err = s.As("kill:"+name+":"+id).CoreV1().Pods("default").Delete(ctx, pods[random.IntN(len(pods))].Name, metav1.DeleteOptions{})
			}
		case 6:
			_ = s.As("delete:"+name+":"+id).AppsV1().Deployments("default").Delete(ctx, name, metav1.DeleteOptions{}) // it may not exist
			fallthrough
		default:
			_, err = s.As("create:"+name+":"+id).AppsV1().Deployments("default").Create(ctx, clustertest.Deployment(name, id, 2), metav1.CreateOptions{})
		}
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsAlreadyExists(err) {
			t.Error(err)
		}
	}
}

func TestEveryMomentIsServedAsItWasLiveAndEveryRootIsRight(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := clustertest.UpWithNode(t)
			var witnesses []func(event.Seq) map[event.Seq]state
			for _, collection := range collections {
				witnesses = append(witnesses, witness(t, s, collection))
			}
			snapshots := map[event.Seq]state{}
			// Reactors that lag behind the requests skip steps, and so may need further rounds to have done enough.
			for round := 0; !eventful(wholeLog(t, s)); round++ {
				if round == 10 {
					t.Fatal("too few pods were made and stopped")
				}
				var people sync.WaitGroup
				for _, who := range []int{2 * round, 2*round + 1} {
					people.Go(func() { meddle(t, s, rand.New(rand.NewPCG(seed, uint64(who))), who, 15) })
				}
				for range 20 {
					pods, seq := listed(t, s, collections[0])
					snapshots[seq] = pods
				}
				people.Wait()
				s.Settle()
			}
			for _, d := range get(s.AppsV1().Deployments("default").List(t.Context(), metav1.ListOptions{})).Items {
				s.RolledOut("default", d.Name)
			}

			log := wholeLog(t, s)
			for i, collection := range collections {
				checkMoments(t, s, log, collection, witnesses[i])
			}
			for seq, live := range snapshots {
				if past, _ := listed(t, s, "at", seq.String(), collections[0]); !maps.Equal(past, live) {
					t.Errorf("at %d the pods were listed as %v, and now as %v", seq, live, past)
				}
			}
			checkRoots(t, log)
		})
	}
}

// eventful reports whether several pods have been made, and some stopped.
func eventful(log []*event.Event) bool {
	count := map[string]int{}
	for _, ev := range log {
		count[strings.TrimPrefix(ev.Type, event.TypePrefix)]++
	}
	return count["PodCreated"] >= 8 && count["PodDeletionRequested"] > 0
}

func checkMoments(t *testing.T, s *clustertest.Server, log []*event.Event, collection string, witnessed func(event.Seq) map[event.Seq]state) {
	var last event.Seq
	for _, ev := range log {
		if plural, _, _ := strings.Cut(ev.Subject.Resource, "."); ev.Data.Op != event.Note && strings.HasSuffix(collection, "/"+plural) {
			last = ev.ID
		}
	}
	states, live := witnessed(last), state{}
	for _, ev := range log {
		if next, changed := states[ev.ID]; changed {
			live = next
		}
		if past, seq := listed(t, s, "at", ev.ID.String(), collection); !maps.Equal(past, live) || seq != ev.ID {
			t.Fatalf("%s at %d is served as of %d:\ngot  %v\nlive %v", collection, ev.ID, seq, past, live)
		}
	}
}

// checkRoots knows, from its author's name, what each request did and to which Deployment.
func checkRoots(t *testing.T, log []*event.Event) {
	// What may lie behind each type of event. Any of these may be what lets a rollout, or a step of it, go on.
	grows, shrinks := []string{"create", "image", "scale", "kill"}, []string{"image", "scale", "delete", "kill"}
	allowed := map[string][]string{
		"ReplicaSetCreated": {"create", "image"}, event.RolloutStarted: {"create", "image"}, "ReplicaSetDeleted": {"delete", "image", "scale"},
		event.ReplicaSetScaled: {"create", "image", "scale"}, "PodCreated": grows, "PodDeletionRequested": shrinks, "PodDeleted": shrinks,
	}
	born, doomed, replaced := map[types.UID]event.Seq{}, map[types.UID]event.Seq{}, map[event.Seq]int{}
	for _, ev := range log {
		root := log[ev.Root-1]
		fail := func(format string, args ...any) {
			t.Errorf("event %d, %s on %s, has the root %d by %s: %s", ev.ID, ev.Type, ev.Subject, ev.Root, root.Actor, fmt.Sprintf(format, args...))
		}
		if ev.Cause >= ev.ID || (ev.Cause == 0 && ev.Root != ev.ID) || (ev.Cause != 0 && ev.Root != log[ev.Cause-1].Root) {
			fail("that is not the root of its cause, %d", ev.Cause)
		}
		if ev.Subject.Resource != "pods" && !strings.HasSuffix(ev.Subject.Resource, ".apps") {
			continue
		}
		did, eventType := append(strings.Split(root.Actor, ":"), "", ""), strings.TrimPrefix(ev.Type, event.TypePrefix)
		if did[1] != ev.Subject.Name[:1] {
			fail("that is no request about its Deployment")
		} else if verbs, ok := allowed[eventType]; ok && !slices.Contains(verbs, did[0]) {
			fail("only %v can lead to that", verbs)
		}
		switch eventType {
		case "ReplicaSetCreated":
			var set struct {
				Spec struct{ Template corev1.PodTemplateSpec }
			}
			if get(0, json.Unmarshal(ev.Data.Object, &set)); set.Spec.Template.Spec.Containers[0].Image != did[2] {
				fail("another request set its image")
			}
		case "PodCreated":
			if born[ev.UID], replaced[ev.Root] = ev.Root, replaced[ev.Root]+1; did[0] == "kill" && replaced[ev.Root] > 1 {
				fail("that deleted only one pod")
			}
		case event.PodScheduled, event.PodReady:
			if ev.Root != born[ev.UID] {
				fail("the pod was made for %d", born[ev.UID])
			}
		case "PodDeletionRequested":
			if doomed[ev.UID] = ev.Root; did[0] == "kill" && ev.Root != ev.ID {
				fail("that deleted another pod")
			}
		case "PodDeleted":
			if doomed[ev.UID] != 0 && ev.Root != doomed[ev.UID] {
				fail("its deletion was asked for by %d", doomed[ev.UID])
			}
		}
	}
}
