package apiserver_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/transport/spdy"
	agentforward "k8s.io/cri-streaming/pkg/streaming/portforward"
	agentcommand "k8s.io/cri-streaming/pkg/streaming/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
)

const webPod = "/api/v1/namespaces/" + ns + "/pods/web"

// echo stands in for a container: it repeats what it was asked for, and then its input.
type echo struct{}

func (echo) ExecInContainer(_ context.Context, _, _, container string, command []string, in io.Reader, out, _ io.WriteCloser, _ bool, _ <-chan agentcommand.TerminalSize, _ time.Duration) error {
	_, err := io.Copy(out, io.MultiReader(strings.NewReader(fmt.Sprintf("%s %q ", container, command)), in))
	return err
}

func (echo) PortForward(_ context.Context, _, _ string, port int32, stream io.ReadWriteCloser) error {
	_, err := fmt.Fprint(stream, "port ", port)
	return err
}

func TestLogsComeFromThePodsAgent(t *testing.T) {
	c := start(t)
	c.agent.HandleFunc("GET /logs/shop/web/web", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("previous") == "true" {
			http.Error(w, "it has not restarted", http.StatusBadRequest)
		} else if _, err := fmt.Fprintf(w, "the last %s", r.FormValue("tailLines")); err != nil {
			t.Error(err)
		}
	})
	pods := c.CoreV1().Pods(ns)
	for name, node := range map[string]string{"web": "n1", "pending": "", "lost": "n2"} {
		must(pods.Create(t.Context(), newPod(name, node), create))(t)
	}
	logs := func(pod string, options corev1.PodLogOptions) (string, error) {
		result := pods.GetLogs(pod, &options).Do(t.Context())
		text, _ := result.Raw()
		return string(text), result.Error()
	}
	equal(t, "the log", must(logs("web", corev1.PodLogOptions{TailLines: new(int64(2))}))(t), "the last 2")
	equal(t, "the log of a pod with no node", must(logs("pending", corev1.PodLogOptions{}))(t), "")
	refused(t, failure(logs("web", corev1.PodLogOptions{Previous: true})), metav1.StatusReasonBadRequest, "it has not restarted")
	refused(t, failure(logs("web", corev1.PodLogOptions{Container: "../other"})), metav1.StatusReasonBadRequest, "is not valid for pod web")
	refused(t, failure(logs("web", corev1.PodLogOptions{TailLines: new(int64(-1))})), metav1.StatusReasonInvalid, "tailLines")
	refused(t, failure(logs("lost", corev1.PodLogOptions{})), metav1.StatusReasonServiceUnavailable, "node n2")
}

func TestExecRunsOverBothProtocolsAndNeedsTheRightToCreate(t *testing.T) {
	c := start(t)
	c.agent.HandleFunc("/exec/shop/web/{container}", func(w http.ResponseWriter, r *http.Request) {
		streams, err := agentcommand.NewOptions(r)
		if err != nil {
			t.Error(err)
			return
		}
		agentcommand.ServeExec(w, r, echo{}, "web", "", r.PathValue("container"), r.URL.Query()["command"], streams,
			time.Minute, time.Minute, agentcommand.SupportedStreamingProtocols)
	})
	must(c.CoreV1().Pods(ns).Create(t.Context(), newPod("web", "n1"), create))(t)
	target := must(url.Parse(c.front.URL + webPod + "/exec?command=say&command=two+words&stdin=true&stdout=true"))(t)
	for name, executor := range map[string]remotecommand.Executor{
		"SPDY":      must(remotecommand.NewSPDYExecutor(c.admin, http.MethodPost, target))(t),
		"WebSocket": must(remotecommand.NewWebSocketExecutor(c.admin, http.MethodGet, target.String()))(t),
	} {
		var out bytes.Buffer
		check(t, executor.StreamWithContext(t.Context(), remotecommand.StreamOptions{Stdin: strings.NewReader("input"), Stdout: &out}))
		equal(t, name, out.String(), `web ["say" "two words"] input`)
	}

	c.grant("reader", rule("get", "", "*"))
	for _, subresource := range []string{"exec", "attach", "portforward"} {
		c.send(c.certified(c.ca, "reader"), "GET "+webPod+"/"+subresource, "").is(t, http.StatusForbidden, "cannot create")
	}
}

func TestPortsForwardOverBothProtocols(t *testing.T) {
	c := start(t)
	c.agent.HandleFunc("/portforward/shop/web", func(w http.ResponseWriter, r *http.Request) {
		agentforward.ServePortForward(w, r, echo{}, "web", "", &agentforward.V4Options{}, time.Minute, time.Minute, agentforward.SupportedProtocols)
	})
	must(c.CoreV1().Pods(ns).Create(t.Context(), newPod("web", "n1"), create))(t)
	target := must(url.Parse(c.front.URL + webPod + "/portforward"))(t)
	transport, upgrader, err := spdy.RoundTripperFor(c.admin)
	check(t, err)
	for name, dialer := range map[string]httpstream.Dialer{
		"SPDY":      spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, target),
		"WebSocket": must(portforward.NewSPDYOverWebsocketDialerForStreaming(target, c.admin))(t),
	} {
		stop, ready, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
		forwarder := must(portforward.NewOnAddressesForStreaming(dialer, []string{"127.0.0.1"}, []string{":80"}, stop, ready, io.Discard, io.Discard))(t)
		go func() { ended <- forwarder.ForwardPorts() }()
		select {
		case <-ready:
		case err := <-ended:
			t.Fatalf("%s: %v", name, err)
		}
		conn := must(new(net.Dialer).DialContext(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", must(forwarder.GetPorts())(t)[0].Local)))(t)
		equal(t, name, string(must(io.ReadAll(conn))(t)), "port 80")
		check(t, conn.Close())
		close(stop)
		check(t, <-ended)
	}
}
