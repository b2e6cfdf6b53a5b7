package streams

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/proxy"
	"k8s.io/apiserver/pkg/registry/rest"
	translation "k8s.io/apiserver/pkg/util/proxy"
	"k8s.io/streaming/pkg/httpstream/wsstream"
)

// Sessions is the exec, attach or portforward subresource. Agents speak SPDY, so the WebSocket protocols that kubectl
// prefers are translated or unwrapped here. All others pass through.
type Sessions struct {
	Agents
	// Options is the subresource's empty options, which tell which of the three it is.
	Options runtime.Object
}

// NewConnectOptions implements rest.Connecter.
func (s Sessions) NewConnectOptions() (runtime.Object, bool, string) {
	return s.Options.DeepCopyObject(), false, ""
}

// ConnectMethods implements rest.Connecter.
func (Sessions) ConnectMethods() []string { return []string{http.MethodGet, http.MethodPost} }

// Connect implements rest.Connecter.
func (s Sessions) Connect(ctx context.Context, name string, options runtime.Object, responder rest.Responder) (http.Handler, error) {
	pod, err := s.pod(ctx, name)
	if err != nil {
		return nil, err
	}
	if pod.Spec.NodeName == "" {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("pod %s does not have a host assigned", name))
	}
	to := session{pod, s.transport(pod.Spec.NodeName), proxy.NewErrorResponder(responder)}
	switch o := options.(type) {
	case *corev1.PodExecOptions:
		if len(o.Command) == 0 {
			return nil, apierrors.NewBadRequest("exec needs a command")
		}
		return to.terminal("exec", o.Container, o.Command, translation.Options{Stdin: o.Stdin, Stdout: o.Stdout, Stderr: o.Stderr, Tty: o.TTY})
	case *corev1.PodAttachOptions:
		return to.terminal("attach", o.Container, nil, translation.Options{Stdin: o.Stdin, Stdout: o.Stdout, Stderr: o.Stderr, Tty: o.TTY})
	case *corev1.PodPortForwardOptions:
		return to.forward(o.Ports), nil
	default:
		return nil, fmt.Errorf("a %T describes no session", options)
	}
}

type session struct {
	pod       *corev1.Pod
	transport http.RoundTripper
	responder proxy.ErrorResponder
}

func (s session) terminal(action, container string, command []string, streams translation.Options) (http.Handler, error) {
	container, err := chooseContainer(s.pod, container)
	if err != nil {
		return nil, err
	}
	query := url.Values{corev1.ExecCommandParam: command}
	for name, wanted := range map[string]bool{
		corev1.ExecStdinParam: streams.Stdin, corev1.ExecStdoutParam: streams.Stdout,
		corev1.ExecStderrParam: streams.Stderr, corev1.ExecTTYParam: streams.Tty,
	} {
		if wanted {
			query.Set(name, "1")
		}
	}
	target := location(action, s.pod, container, query)
	translator := translation.NewStreamTranslatorHandler(target, s.transport, 0, streams)
	return translation.NewTranslatingHandler(s.relay(target), translator, wsstream.IsWebSocketRequestWithStreamCloseProtocol), nil
}

func (s session) forward(ports []int32) http.Handler {
	query := url.Values{}
	for _, port := range ports {
		query.Add(corev1.PortHeader, strconv.Itoa(int(port)))
	}
	relay := s.relay(location("portforward", s.pod, "", query))
	return translation.NewTranslatingHandler(relay, translation.NewTunnelingHandler(relay), wsstream.IsWebSocketRequestWithTunnelingProtocol)
}

func (s session) relay(target *url.URL) http.Handler {
	return proxy.NewUpgradeAwareHandler(target, s.transport, false, true, s.responder)
}
