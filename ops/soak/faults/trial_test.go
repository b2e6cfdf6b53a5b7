package faults

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"wake/ops/client"
	"wake/ops/soak/history"
	"wake/schemas/event"
)

var seed = flag.Uint64("seed", 1, "chooses the faults, and what clients ask for")

// trial is a cluster in use. Each server has a user and a watcher on its own host, and a user on the far side of any cut.
// Two more watchers move among the servers.
type trial struct {
	*cluster
	random    *rand.Rand
	journal   *journal
	users     []*user
	watchers  []*watcher
	stopUsers func()
	// outages are the longest times without an acknowledged write, by what was done to whom.
	outages map[string][]time.Duration
}

// begin starts the first server, and every client.
func begin(c *cluster) *trial {
	c.t.Logf("-seed %d", *seed)
	c.found()
	tr := &trial{cluster: c, random: rand.New(rand.NewPCG(*seed, 0)), journal: &journal{began: time.Now()}, outages: map[string][]time.Duration{}}
	var afar []rest.Interface
	for _, s := range c.servers {
		far, near := c.connect(s, new(net.Dialer).DialContext), c.connect(s, s.dialBeside)
		afar = append(afar, far)
		tr.addUser("far from "+s.Name, far)
		tr.addUser("beside "+s.Name, near)
		tr.watchers = append(tr.watchers, &watcher{name: "beside " + s.Name, servers: []rest.Interface{near}, stay: time.Hour})
	}
	tr.watchers = append(tr.watchers, &watcher{name: "that moves when it must", servers: afar, stay: time.Hour},
		&watcher{name: "that moves all the time", servers: afar, stay: 2 * time.Second})

	var before corev1.ConfigMapList
	c.must(afar[0].Get().Namespace(metav1.NamespaceDefault).Resource("configmaps").Do(c.t.Context()).Into(&before))
	using, stop := context.WithCancel(c.t.Context())
	var users, watchers sync.WaitGroup
	for _, w := range tr.watchers {
		w.version, w.finished = before.ResourceVersion, make(chan struct{})
		watchers.Go(func() { w.run(c.t.Context()) })
	}
	for _, u := range tr.users {
		users.Go(func() { u.run(using) })
	}
	tr.stopUsers = func() { stop(); users.Wait() }
	c.t.Cleanup(func() { tr.stopUsers(); watchers.Wait() })
	tr.untilWrites()
	return tr
}

func (tr *trial) addUser(name string, api rest.Interface) {
	random := rand.New(rand.NewPCG(tr.random.Uint64(), 0))
	tr.users = append(tr.users, &user{name: name, api: api, journal: tr.journal, random: random, known: map[string]history.Change{}})
}

// untilWrites returns once some writes have been both sent and acknowledged.
func (tr *trial) untilWrites() {
	tr.t.Helper()
	const enough = 5
	since, earlier := tr.journal.now(), len(tr.journal.all())
	tr.until("writes", pace, func(context.Context) error {
		writes := 0
		for _, o := range tr.journal.all()[earlier:] {
			if o.Wrote() && o.Call > since {
				writes++
			}
		}
		if writes < enough {
			return fmt.Errorf("%d were acknowledged", writes)
		}
		return nil
	})
}

// judge ends the trial and checks it. It leaves the verdict on linearizability to its caller.
func (tr *trial) judge() error {
	tr.t.Helper()
	tr.whole()
	tr.stopUsers()
	for _, u := range tr.users {
		for i := range keys {
			tr.insist(u, history.Read, keyName(i))
		}
	}
	tr.insist(tr.users[0], history.Create, lastKey)
	operations, log := tr.journal.all(), tr.agreedLog()
	if err := history.CheckLog(operations, log); err != nil {
		tr.t.Error(err)
	}
	watches := 0
	for _, w := range tr.watchers {
		select {
		case <-w.finished:
		case <-time.After(patience):
			tr.t.Fatalf("the watcher %s never saw the last write", w.name)
		}
		if err := history.CheckWatch(w.seen, log); err != nil {
			tr.t.Errorf("the watcher %s: %v", w.name, err)
		}
		watches += w.watches
	}
	outcomes := map[string]int{}
	for _, o := range operations {
		outcomes[fmt.Sprint(o.Verb, " ", o.Outcome)]++
	}
	tr.t.Logf("%d writes in the log, %d watches, %d operations: %v", len(log), watches, len(operations), outcomes)
	return history.CheckLinearizable(operations, log)
}

// insist repeats a request until it has a clear answer.
func (tr *trial) insist(u *user, verb history.Verb, key string) {
	tr.t.Helper()
	tr.until("an answer to the user "+u.name, pace, func(ctx context.Context) error {
		if outcome, err := u.do(ctx, verb, key); outcome == history.Unknown || outcome == history.Refused {
			return err
		}
		return nil
	})
}

// agreedLog is the keys' part of the log, which must be the same on every server, and on a sound chain.
func (tr *trial) agreedLog() (agreed []history.Change) {
	for i, s := range tr.servers {
		var log []history.Change
		admin := tr.admin(s)
		tr.until("the log of "+s.Name, time.Second, func(ctx context.Context) (err error) {
			if log, err = readLog(ctx, admin); err != nil {
				return err
			}
			verdict, err := admin.Verify(ctx, nil, func(_, _ event.Seq) {})
			if err == nil && verdict.Problem != "" {
				tr.t.Errorf("the log of %s: %s", s.Name, verdict.Problem)
			}
			return err
		})
		if i == 0 {
			agreed = log
		} else if !slices.Equal(log, agreed) {
			tr.t.Errorf("the log of %s is not the first server's: %v", s.Name, history.CheckWatch(log, agreed))
		}
	}
	return agreed
}

func readLog(ctx context.Context, admin *client.Client) (log []history.Change, err error) {
	exists := map[string]bool{}
	err = admin.Log(ctx, client.LogQuery{Target: "configmaps", Tail: -1}, func(line []byte) error {
		var e event.Event
		if err := json.Unmarshal(line, &e); err != nil || exists[lastKey] || !strings.HasPrefix(e.Subject.Name, keyPrefix) {
			return err
		}
		var object corev1.ConfigMap
		if err := json.Unmarshal(e.Data.Object, &object); err != nil {
			return err
		}
		verb := history.Create
		if e.Data.Op == event.Delete {
			verb = history.Delete
		} else if exists[object.Name] {
			verb = history.Update
		}
		exists[object.Name], object.ResourceVersion = verb != history.Delete, e.ID.String()
		log = append(log, changeOf(verb, &object))
		return nil
	})
	if err == nil && !exists[lastKey] {
		err = errors.New("it lacks the last write")
	}
	return log, err
}
