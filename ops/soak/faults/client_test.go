package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"wake/ops/soak/history"
	"wake/schemas/event"
)

const (
	// A key is a ConfigMap with this prefix. They are few, so that clients contend.
	keyPrefix = "key-"
	keys      = 3
	// pace is a client's mean pause between two requests.
	pace = 100 * time.Millisecond
	// requestTimeout is shorter than an election, so that some requests are given up while a server has them.
	requestTimeout = 4 * time.Second
)

// journal is what all clients have asked and been told.
type journal struct {
	began time.Time

	mu         sync.Mutex
	operations []history.Operation
}

func (j *journal) now() time.Duration { return time.Since(j.began) }

// record stamps an operation's return, so the journal is in the order of those.
func (j *journal) record(o history.Operation) {
	j.mu.Lock()
	defer j.mu.Unlock()
	o.Return = j.now()
	j.operations = append(j.operations, o)
}

func (j *journal) all() []history.Operation {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.operations
}

// user is a client of one server, with one request at a time.
type user struct {
	name    string
	api     rest.Interface
	journal *journal
	random  *rand.Rand
	// known is what it last saw of each key.
	known  map[string]history.Change
	values int
}

func keyName(i int) string { return fmt.Sprint(keyPrefix, i) }

// run reads a key, and mostly goes on to write it, until ctx ends.
func (u *user) run(ctx context.Context) {
	for u.rest(ctx) {
		key := keyName(u.random.IntN(keys))
		try := func(verb history.Verb) { _, _ = u.do(ctx, verb, key) } // the journal has the outcome
		try(history.Read)
		if u.random.IntN(4) == 0 { // long enough, often, for another to get in between
			u.rest(ctx)
		}
		switch _, exists := u.known[key]; {
		case u.random.IntN(4) == 0:
		case !exists:
			try(history.Create)
		case u.random.IntN(5) == 0:
			try(history.Delete)
		default:
			try(history.Update)
		}
		u.rest(ctx)
	}
}

func (u *user) rest(ctx context.Context) bool {
	return sleep(ctx, time.Duration(u.random.Int64N(int64(2*pace))))
}

func sleep(ctx context.Context, d time.Duration) (completed bool) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// do sends one request, once, and records it. An update or a delete holds only for the version that the user last saw.
func (u *user) do(ctx context.Context, verb history.Verb, key string) (history.Outcome, error) {
	o := history.Operation{Change: history.Change{Verb: verb, Key: key}, Client: u.name}
	request := u.prepare(&o).Namespace(metav1.NamespaceDefault).Resource("configmaps").MaxRetries(0).Timeout(requestTimeout)
	o.Call = u.journal.now()
	result := request.Do(ctx)
	err := result.Error()
	if err == nil && verb != history.Delete {
		var answer corev1.ConfigMap
		if err = result.Into(&answer); err == nil {
			u.known[key] = changeOf(verb, &answer)
			o.Change = u.known[key]
		}
	}
	if o.Outcome = outcomeOf(err); o.Outcome == history.Missing || (verb == history.Delete && err == nil) {
		delete(u.known, key)
	}
	u.journal.record(o)
	return o.Outcome, err
}

// prepare fills in an operation's values, and makes its request.
func (u *user) prepare(o *history.Operation) *rest.Request {
	known := u.known[o.Key]
	u.values++
	fresh := fmt.Sprint(u.name, " ", u.values)
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: o.Key}, Data: map[string]string{"value": fresh}}
	switch o.Verb {
	case history.Create:
		o.Value = fresh
		return u.api.Post().Body(object)
	case history.Update:
		o.Value, o.Replaces, object.ResourceVersion = fresh, known.Value, known.Version.String()
		return u.api.Put().Name(o.Key).Body(object)
	case history.Delete:
		o.Value, o.Replaces = known.Value, known.Value
		return u.api.Delete().Name(o.Key).Body(metav1.NewRVDeletionPrecondition(known.Version.String()))
	default:
		return u.api.Get().Name(o.Key)
	}
}

// outcomeOf holds a server to its word where it says that nothing was done.
func outcomeOf(err error) history.Outcome {
	switch {
	case err == nil:
		return history.Done
	case apierrors.IsNotFound(err):
		return history.Missing
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		return history.Conflict
	case errors.Is(err, errNotSent), strings.Contains(err.Error(), "nothing was done"):
		return history.Refused
	default:
		return history.Unknown
	}
}

func changeOf(verb history.Verb, object *corev1.ConfigMap) history.Change {
	version, _ := event.ParseSeq(object.ResourceVersion) // the log has nothing at 0, so the checks catch a bad one
	return history.Change{Verb: verb, Key: object.Name, Value: object.Data["value"], Version: version}
}
