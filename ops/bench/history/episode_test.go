package history

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"wake/ops/client"
	"wake/ops/testbed"
	"wake/schemas/core"
	"wake/schemas/event"
)

const original = "original"

// The Service is headless, since no two copies could have one address.
const manifest = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: original, labels: {app: original}}
spec:
  replicas: 3
  selector: {matchLabels: {app: original}}
  template:
    metadata: {labels: {app: original}}
    spec:
      containers:
      - name: main
        image: IMAGE
        ports: [{name: http, containerPort: 8080}]
        readinessProbe: {httpGet: {path: /health, port: http}}
        resources: {requests: {cpu: 10m, memory: 16Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: original, labels: {app: original}}
spec:
  clusterIP: None
  selector: {app: original}
  ports: [{name: http, port: 80, targetPort: http}]
`

// record runs the manifest on a real node, rolls it and deletes it, and returns the lines that this put on the log.
func record(b *testing.B) (lines []byte) {
	site := testbed.New(b)
	host := site.Host("n1", testbed.Near)
	defer host.PowerOff()
	host.Up()
	site.AwaitNodes()
	site.Apply(manifest)
	site.Kubectl("rollout status deployment/original")
	site.Kubectl("set env deployment/original VERSION=2")
	site.Kubectl("rollout status deployment/original")
	site.Kubectl("delete deployment,service original")
	site.Await("", "get replicasets,pods,endpointslices,endpoints -l app=original -o name")

	flags := genericclioptions.NewConfigFlags(false)
	flags.KubeConfig, flags.CacheDir = &site.Kubeconfig, new(b.TempDir())
	must(0, must(client.New(flags)).Log(b.Context(), client.LogQuery{Tail: -1}, func(line []byte) error {
		var ev event.Event
		err := json.Unmarshal(line, &ev)
		if strings.HasPrefix(ev.Subject.Name, original) {
			lines = append(append(lines, strings.TrimSpace(string(line))...), '\n')
		}
		return err
	}))
	return lines
}

// episode is the events of one Deployment's whole life, as the real reactors and the real agent made them.
type episode struct {
	// lines has each event, cut so that every second piece is one that varies.
	lines [][]string
	pods  int
}

// varies matches the name, uids, times, and containers' ids and decisions' digests, but not an image's digest.
// Left alike in every copy, they would compress better than they do in life.
var varies = regexp.MustCompile(original + `|"[0-9a-f-]{36}"|"[0-9-]{10}T[0-9:]{8}|["/][0-9a-f]{64}`)

// recorded gives the episode of the kept logs, and records it if there are none.
func recorded(b *testing.B) (e episode) {
	path := filepath.Join(kept(), "episode")
	lines, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		lines = record(b)
		err = os.WriteFile(path, lines, 0o600)
	}
	must(0, err)
	for line := range strings.Lines(string(lines)) {
		var ev event.Event
		must(0, json.Unmarshal([]byte(line), &ev))
		if ev.Subject.Resource == core.Pods.Resource() && ev.Data.Op == event.Delete {
			e.pods++
		}
		var pieces []string
		done := 0
		for _, match := range varies.FindAllStringIndex(line, -1) {
			pieces, done = append(pieces, line[done:match[0]], line[match[0]:match[1]]), match[1]
		}
		e.lines = append(e.lines, append(pieces, line[done:]))
	}
	return e
}

// copyAs gives the episode's events as if they had happened just now, to a Deployment of that name.
// Their ids and causes are still those of the recording.
func (e episode) copyAs(name string) []event.Event {
	copied, fresh := make([]event.Event, len(e.lines)), map[string]string{original: name}
	for i, pieces := range e.lines {
		pieces = slices.Clone(pieces)
		for j := 1; j < len(pieces); j += 2 {
			if fresh[pieces[j]] == "" {
				fresh[pieces[j]] = another(pieces[j])
			}
			pieces[j] = fresh[pieces[j]]
		}
		must(0, event.Unmarshal([]byte(strings.Join(pieces, "")), &copied[i]))
	}
	return copied
}

// another gives a new uid, time or digest, with the punctuation that varies took with the old one.
func another(old string) string {
	id := uuid.New()
	switch {
	case strings.HasSuffix(old, `"`):
		return `"` + id.String() + `"`
	case strings.Contains(old, "T"):
		return time.Now().UTC().Format(`"2006-01-02T15:04:05`)
	}
	digest := sha256.Sum256(id[:])
	return old[:1] + hex.EncodeToString(digest[:])
}
