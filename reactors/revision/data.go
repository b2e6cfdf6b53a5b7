package revision

import (
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// encode gives a revision's data: the patch that `kubectl rollout undo` sends to put the template back.
// Its keys are sorted, since kubectl compares it with one of its own, byte for byte, to tell that there is nothing to undo.
func encode(template *corev1.PodTemplateSpec) []byte {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(template)
	var data []byte
	if err == nil {
		fields["$patch"] = "replace"
		data, err = json.Marshal(map[string]any{"spec": map[string]any{"template": fields}})
	}
	if err != nil {
		panic(fmt.Sprintf("a template came from JSON but does not encode: %v", err))
	}
	return data
}

// decode gives the template in a revision, or nil if it holds none.
func decode(r *appsv1.ControllerRevision) *corev1.PodTemplateSpec {
	var patch struct {
		Spec struct{ Template *corev1.PodTemplateSpec }
	}
	if json.Unmarshal(r.Data.Raw, &patch) != nil {
		return nil
	}
	return patch.Spec.Template
}
