package streams

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion/queryparams"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/reactors/apiserver/store"
)

// Logs is the log subresource.
type Logs struct{ Agents }

// NewGetOptions implements rest.GetterWithOptions.
func (Logs) NewGetOptions() (runtime.Object, bool, string) { return &corev1.PodLogOptions{}, false, "" }

// Get implements rest.GetterWithOptions.
func (l Logs) Get(ctx context.Context, name string, obj runtime.Object) (runtime.Object, error) {
	options := obj.(*corev1.PodLogOptions)
	if errs := validateLogOptions(options); len(errs) > 0 {
		return nil, apierrors.NewInvalid(schema.GroupKind{Kind: "PodLogOptions"}, name, errs)
	}
	pod, err := l.pod(ctx, name)
	if err != nil {
		return nil, err
	}
	container, err := chooseContainer(pod, options.Container)
	if err != nil {
		return nil, err
	}
	if pod.Spec.NodeName == "" {
		return &logStream{}, nil
	}
	query, err := queryparams.Convert(options)
	if err != nil {
		return nil, fmt.Errorf("encoding the log options: %w", err)
	}
	if past, ok := store.PastOf(ctx); ok {
		if err := askForPast(query, pod, container, options.Previous, past.Until); err != nil {
			return nil, err
		}
	}
	return &logStream{
		transport: l.transport(pod.Spec.NodeName), url: location("logs", pod, container, query).String(), follow: options.Follow,
	}, nil
}

func validateLogOptions(o *corev1.PodLogOptions) (errs field.ErrorList) {
	atLeast := func(name string, value *int64, least int64) {
		if value != nil && *value < least {
			errs = append(errs, field.Invalid(field.NewPath(name), *value, fmt.Sprintf("must be at least %d", least)))
		}
	}
	atLeast("tailLines", o.TailLines, 0)
	atLeast("limitBytes", o.LimitBytes, 1)
	atLeast("sinceSeconds", o.SinceSeconds, 1)
	if o.SinceSeconds != nil && o.SinceTime != nil {
		errs = append(errs, field.Forbidden(field.NewPath("sinceTime"), "may not be given together with sinceSeconds"))
	}
	if o.Stream != nil && *o.Stream != corev1.LogStreamAll {
		errs = append(errs, field.NotSupported(field.NewPath("stream"), *o.Stream, []string{corev1.LogStreamAll}))
	}
	return errs
}

// logStream is an answer that is copied from an agent rather than encoded. The zero value is an empty log.
type logStream struct {
	metav1.TypeMeta
	transport http.RoundTripper
	url       string
	follow    bool
}

func (s *logStream) DeepCopyObject() runtime.Object { return new(*s) }

// InputStream implements rest.ResourceStreamer.
func (s *logStream) InputStream(ctx context.Context, _, _ string) (_ io.ReadCloser, flush bool, mediaType string, _ error) {
	if s.transport == nil {
		return nil, false, "", nil
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url, nil)
	if err != nil {
		return nil, false, "", fmt.Errorf("asking for a log: %w", err)
	}
	reply, err := s.transport.RoundTrip(req)
	if err != nil {
		return nil, false, "", err
	}
	if reply.StatusCode != http.StatusOK {
		return nil, false, "", refusal(reply)
	}
	return reply.Body, s.follow, "text/plain", nil
}

// refusal turns an agent's error into the API's, in the agent's own words.
func refusal(reply *http.Response) error {
	defer reply.Body.Close()
	text, err := io.ReadAll(io.LimitReader(reply.Body, 16<<10))
	if err != nil {
		return fmt.Errorf("reading why the agent answered %s: %w", reply.Status, err)
	}
	status := apierrors.NewGenericServerResponse(reply.StatusCode, http.MethodGet, schema.GroupResource{}, "", "", 0, false)
	status.ErrStatus.Message = strings.TrimSpace(string(text))
	return status
}
