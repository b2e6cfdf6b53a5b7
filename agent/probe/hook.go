package probe

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Hook runs a postStart or preStop hook to its end, or until ctx ends.
func Hook(ctx context.Context, h *corev1.LifecycleHandler, t Target) error {
	switch {
	case h.Exec != nil:
		return execHook(ctx, h.Exec.Command, t)
	case h.HTTPGet != nil:
		return httpHook(ctx, h.HTTPGet, t)
	case h.Sleep != nil:
		if !sleepUntil(ctx, time.Now().Add(time.Duration(h.Sleep.Seconds)*time.Second)) {
			return fmt.Errorf("the sleep of %ds was cut short: %w", h.Sleep.Seconds, ctx.Err())
		}
		return nil
	}
	return errors.New("a lifecycle hook must be exec, httpGet or sleep")
}

func execHook(ctx context.Context, command []string, t Target) error {
	output, code, err := t.Exec(ctx, command)
	if err != nil {
		return fmt.Errorf("command '%s': %w", strings.Join(command, " "), err)
	}
	if code != 0 {
		return fmt.Errorf("command '%s' exited with %d: %s", strings.Join(command, " "), code, excerpt(output))
	}
	return nil
}

// httpHook only has to deliver its request: as in Kubernetes, any status will do.
func httpHook(ctx context.Context, action *corev1.HTTPGetAction, t Target) error {
	request, err := newRequest(ctx, action, t, hookAgent)
	if err != nil {
		return err
	}
	_, err = send(request)
	if errors.Is(err, http.ErrSchemeMismatch) {
		// Manifests rely on Kubernetes' second try in plain HTTP, which must not carry credentials.
		request = request.Clone(ctx)
		request.URL.Scheme = "http"
		request.Header.Del("Authorization")
		_, err = send(request)
	}
	if err != nil {
		return steady(err)
	}
	return nil
}
