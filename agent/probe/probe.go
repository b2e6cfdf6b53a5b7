// Package probe runs a container's probes and lifecycle hooks: HTTP, TCP, gRPC and exec.
//
// Failure texts are the same from one try to the next if the fault is, so that the log can drop repeats.
package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Target is the container that is probed.
type Target struct {
	IP    string
	Ports []corev1.ContainerPort
	// Exec runs a command in the container. If ctx ends it kills the command, and its error wraps that of ctx.
	// Any other error means that the command could not be run.
	Exec func(ctx context.Context, command []string) (output []byte, exitCode int, err error)
}

// errUnknown marks a try that could not be made, as with a command that the image lacks.
// That says nothing about the container, so it moves no verdict.
var errUnknown = errors.New("probe errored")

// maxOutput bounds, in bytes, how much of a command's output goes into a failure text.
const maxOutput = 1024

// try probes once. Nil is success.
func try(ctx context.Context, p *corev1.Probe, t Target) error {
	timeout := seconds(max(p.TimeoutSeconds, 1))
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	switch {
	case p.HTTPGet != nil:
		return tryHTTP(ctx, p.HTTPGet, t)
	case p.TCPSocket != nil:
		return tryTCP(ctx, p.TCPSocket, t)
	case p.GRPC != nil:
		return tryGRPC(ctx, p.GRPC, t, timeout)
	case p.Exec != nil:
		return tryExec(ctx, p.Exec.Command, t, timeout)
	}
	return fmt.Errorf("%w: it has no httpGet, tcpSocket, grpc or exec", errUnknown)
}

func tryTCP(ctx context.Context, action *corev1.TCPSocketAction, t Target) error {
	address, err := t.address(action.Host, action.Port)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnknown, err)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return steady(err)
	}
	_ = conn.Close() // connecting was the whole test
	return nil
}

func tryExec(ctx context.Context, command []string, t Target, timeout time.Duration) error {
	output, code, err := t.Exec(ctx, command)
	switch {
	case err == nil && code == 0:
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("command timed out: %q timed out after %s", strings.Join(command, " "), timeout)
	case err != nil:
		return fmt.Errorf("%w: %w", errUnknown, err)
	}
	return errors.New(cmp.Or(excerpt(output), fmt.Sprintf("command exited with code %d", code)))
}

// address resolves a port's name. The host defaults to the pod.
func (t Target) address(host string, port intstr.IntOrString) (string, error) {
	number := port.IntValue()
	for _, declared := range t.Ports {
		if port.Type == intstr.String && declared.Name == port.StrVal {
			number = int(declared.ContainerPort)
		}
	}
	if number == 0 {
		return "", fmt.Errorf("the container has no port named %q", port.StrVal)
	}
	// An empty host would be dialled as the node itself.
	if host = cmp.Or(host, t.IP); host == "" {
		return "", errors.New("the pod has no address")
	}
	return net.JoinHostPort(host, strconv.Itoa(number)), nil
}

var sourceAddress = regexp.MustCompile(`\S+:\d+->`)

// steady drops our end of the connection from a network error, because its port differs at every try.
func steady(err error) error {
	return errors.New(sourceAddress.ReplaceAllString(err.Error(), ""))
}

func excerpt(output []byte) string {
	return strings.TrimSpace(strings.ToValidUTF8(string(output[:min(len(output), maxOutput)]), "?"))
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }
