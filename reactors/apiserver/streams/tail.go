package streams

import (
	"context"
	"io"
	"net/url"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Bounds in bytes. Lines are cut one by one, so that a long one cannot crowd out the last, which most often says why.
const (
	maxTailLine = 2 << 10
	maxTailRead = 4 << 20
)

// Tail fetches the last lines of a container's log, for a caller who is known to have the right. It ends with ctx.
func (a Agents) Tail(ctx context.Context, pod *corev1.Pod, container string, previous bool, lines int) ([]string, error) {
	query := url.Values{"previous": {strconv.FormatBool(previous)}, "tailLines": {strconv.Itoa(lines)}}
	stream := &logStream{transport: a.transport(pod.Spec.NodeName), url: location("logs", pod, container, query).String()}
	body, _, _, err := stream.InputStream(ctx, "", "")
	if err != nil {
		return nil, err
	}
	defer body.Close()
	text, err := io.ReadAll(io.LimitReader(body, maxTailRead))
	if err != nil {
		return nil, err
	}
	var tail []string
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSuffix(line, "\n"); len(line) > maxTailLine {
			line = strings.ToValidUTF8(line[:maxTailLine], "") + "…"
		}
		tail = append(tail, line)
	}
	return tail[max(0, len(tail)-lines):], nil
}
