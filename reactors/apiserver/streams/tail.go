package streams

import (
	"context"
	"io"
	"net/url"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// maxTail bounds a tail, in bytes.
const maxTail = 16 << 10

// Tail fetches the last lines of a container's log, for a caller who is known to have the right. It ends with ctx.
func (a Agents) Tail(ctx context.Context, pod *corev1.Pod, container string, previous bool, lines int) ([]string, error) {
	query := url.Values{"previous": {strconv.FormatBool(previous)}, "tailLines": {strconv.Itoa(lines)}}
	stream := &logStream{transport: a.transport(pod.Spec.NodeName), url: location("logs", pod, container, query).String()}
	body, _, _, err := stream.InputStream(ctx, "", "")
	if err != nil {
		return nil, err
	}
	defer body.Close()
	text, err := io.ReadAll(io.LimitReader(body, maxTail))
	if err != nil || len(text) == 0 {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n"), nil
}
