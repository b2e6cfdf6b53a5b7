package history

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/diagnosis"
	"wake/projections/view"
	"wake/projections/why"
	"wake/reactors/apiserver/caller"
	"wake/reactors/apiserver/store"
	"wake/reactors/apiserver/streams"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/report"
)

const (
	// tailLines is how much of a container's log a finding quotes.
	tailLines = 10
	// tailPatience is how long an answer waits for nodes. It is worth more without the lines than late.
	tailPatience = 2 * time.Second
)

// why answers with what led to an object's fate, and what is wrong with it.
func (s *Service) why(r *http.Request, c *caller.Caller) (*report.Why, error) {
	ctx, p := r.Context(), caller.ParamsOf(r)
	q := why.Question{Subject: p.Object(s.Catalog), Restarts: p.Int("restarts", why.DefaultRestarts), Now: time.Now()}
	if q.Restarts < 0 || q.Restarts > why.MaxRestarts {
		p.Check("restarts", fmt.Errorf("it must be between 0 and %d", why.MaxRestarts))
	}
	when, from := p.When("at"), p.String("from")
	if err := p.Done(); err != nil {
		return nil, err
	}
	if err := c.RequireScope(ctx, s.Catalog, q.Subject); err != nil {
		return nil, err
	}
	q.Kind, q.MayRead = s.Catalog.ByResource(q.Subject.Resource), readable(ctx, c)
	q.Setting = diagnosis.Setting{Features: s.Features, ClusterDNS: s.ClusterDNS, Unseal: s.unsealer(ctx)}
	at, err := s.goBack(ctx, &q, when)
	if err == nil && from != "" {
		q.Setting.From, err = callingPod(ctx, c, cmp.Or(q.Past, s.Projection.View()), q.Subject, from)
	}
	if err != nil {
		return nil, err
	}
	answer, err := why.Answer(s.Projection, q)
	if err != nil {
		return nil, err
	}
	if answer.At = at; at == nil {
		s.quoteLogs(ctx, c, answer.Findings)
		return answer, nil
	}
	for i := range answer.Findings {
		answer.Findings[i].Log = nil // a node would give today's
	}
	return answer, nil
}

// goBack makes a question one about a past moment, if there is one.
func (s *Service) goBack(ctx context.Context, q *why.Question, when *event.When) (*report.Moment, error) {
	if when == nil {
		return nil, nil
	}
	seq, err := s.Projection.Resolve(*when)
	if q.Now = when.Time; err == nil && q.Now.IsZero() {
		q.Now, err = s.Projection.Time(seq)
	}
	if err == nil {
		q.Past, err = s.Projection.ViewAt(ctx, seq)
	}
	return &report.Moment{Seq: seq, Time: metav1.NewMicroTime(q.Now)}, err
}

// callingPod reads [NAMESPACE/]NAME, the pod whose requests to a Service are in question.
func callingPod(ctx context.Context, c *caller.Caller, v *view.View, service event.Subject, text string) (event.Subject, error) {
	pod := core.Pods.Subject(service.Namespace, text)
	if namespace, name, qualified := strings.Cut(text, "/"); qualified {
		pod = core.Pods.Subject(namespace, name)
	}
	if service.Resource != core.Services.Resource() {
		return pod, apierrors.NewBadRequest("from applies only to a Service")
	}
	if err := c.Require(ctx, caller.Right{Verb: "get", Subject: pod}); err != nil {
		return pod, err
	}
	if v.Lookup(pod) == nil {
		return pod, apierrors.NewBadRequest(fmt.Sprintf("from: there is no pod %q in namespace %q; write POD or NAMESPACE/POD", pod.Name, pod.Namespace))
	}
	return pod, nil
}

// unsealer is a diagnosis.Setting's Unseal. A version that has been forgotten or trimmed is one that it cannot give.
func (s *Service) unsealer(ctx context.Context) func(*view.Facts) *corev1.Secret {
	return func(facts *view.Facts) *corev1.Secret {
		record, err := s.Projection.Record(facts.Subject, facts.Version)
		if err != nil {
			return nil
		}
		obj, err := s.Store.Decode(ctx, facts.Kind, record)
		if err != nil || obj.GetAnnotations()[store.ForgottenAnnotation] != "" {
			return nil
		}
		return obj.(*corev1.Secret)
	}
}

// quoteLogs fills in the findings' tails, all at once.
func (s *Service) quoteLogs(ctx context.Context, c *caller.Caller, findings []report.Finding) {
	ctx, cancel := context.WithTimeout(ctx, tailPatience)
	defer cancel()
	var fetching sync.WaitGroup
	for _, f := range findings {
		if f.Log == nil {
			continue
		}
		switch pod, exists := view.Get(s.Projection.View(), core.Pods, f.Subject.Namespace, f.Subject.Name); {
		case !c.May(ctx, caller.Right{Verb: "get", Subject: f.Subject, Subresource: "log"}):
			f.Log.Unavailable = "you may not get pods/log"
		case !exists:
			f.Log.Unavailable = "the pod has just been deleted"
		default:
			fetching.Go(func() {
				lines, err := streams.Agents{Dial: s.DialNode}.Tail(ctx, pod.Object, f.Container, f.Log.Previous, tailLines)
				if f.Log.Lines = lines; err != nil && ctx.Err() != nil {
					f.Log.Unavailable = fmt.Sprintf("node %s did not answer within %s", pod.Object.Spec.NodeName, tailPatience)
				} else if err != nil {
					f.Log.Unavailable = err.Error()
				}
			})
		}
	}
	fetching.Wait()
}
