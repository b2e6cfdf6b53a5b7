package configured

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/mutating"

	"wake/schemas/event"
)

// Bounds on the paths of one mutation.
const (
	maxPaths     = 8
	maxPathBytes = 256
)

// patch is what a mutating webhook answered with.
type patch []struct {
	Path  string
	Value json.RawMessage
}

// finish adds the request's annotations to its record. Those by which Kubernetes' plugin tells of a webhook's patch, and
// then of whether that changed anything, become mutations. known are the containers that the object had before.
func (r *request) finish(ctx context.Context, known []string) {
	record := r.cluster.record(ctx, r)
	var added []string
	if slices.ContainsFunc(r.annotations, isPatch) {
		added = slices.DeleteFunc(containersOf(r.GetObject()), func(name string) bool { return slices.Contains(known, name) })
	}
	var told struct {
		mutating.MutationAuditAnnotation
		Patch patch
	}
	for _, a := range r.annotations {
		if !isPatch(a) && !strings.HasPrefix(a.key, mutating.MutationAuditAnnotationPrefix) {
			if record.Annotations == nil {
				record.Annotations = map[string]string{}
			}
			record.Annotations[a.key] = a.value
		} else if told.Mutated = false; json.Unmarshal([]byte(a.value), &told) == nil && told.Mutated {
			m := event.Mutation{Configuration: told.Configuration, Webhook: told.Webhook, Paths: told.Patch.paths()}
			m.Containers, added = told.Patch.split(added)
			record.Mutations = append(record.Mutations, m)
		}
	}
}

func isPatch(a annotation) bool { return strings.HasPrefix(a.key, mutating.PatchAuditAnnotationPrefix) }

func (p patch) paths() (paths []string) {
	for _, operation := range p {
		path := strings.ToValidUTF8(operation.Path[:min(len(operation.Path), maxPathBytes)], "")
		if len(paths) < maxPaths && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// split parts the containers that the patch names from the others. Its operations alone would not tell which it adds:
// a patch that is made by comparing two lists adds a container in front by renaming the first.
func (p patch) split(containers []string) (named, others []string) {
	for _, name := range containers {
		if p.names(name) {
			named = append(named, name)
		} else {
			others = append(others, name)
		}
	}
	return named, others
}

func (p patch) names(container string) bool {
	for _, operation := range p {
		if !strings.HasPrefix(operation.Path, "/metadata") && bytes.Contains(operation.Value, []byte(strconv.Quote(container))) {
			return true
		}
	}
	return false
}

// podSpecs are where objects keep one: in a pod, in a workload, and in a CronJob.
var podSpecs = [][]string{{"spec"}, {"spec", "template", "spec"}, {"spec", "jobTemplate", "spec", "template", "spec"}}

func containersOf(obj runtime.Object) (names []string) {
	if obj == nil {
		return nil
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return nil // nor can it be sent to a webhook
	}
	for _, spec := range podSpecs {
		for _, list := range []string{"initContainers", "containers"} {
			value, _, _ := unstructured.NestedFieldNoCopy(fields, slices.Concat(spec, []string{list})...)
			containers, _ := value.([]any)
			for _, container := range containers {
				container, _ := container.(map[string]any)
				if name, ok := container["name"].(string); ok {
					names = append(names, name)
				}
			}
		}
	}
	return names
}
