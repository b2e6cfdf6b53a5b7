package job

import (
	"fmt"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/batch"
	"wake/schemas/podspec"
)

const (
	noIndex = -1
	// indexKey names both a label and an annotation.
	indexKey      = batchv1.JobCompletionIndexAnnotation
	indexVariable = "JOB_COMPLETION_INDEX"
)

// indexOf gives noIndex unless the pod has one of the Job's indexes.
func (r *run) indexOf(p *corev1.Pod) int {
	index, err := strconv.Atoi(p.Annotations[indexKey])
	if !batch.Indexed(r.spec) || err != nil || index < 0 || index >= int(*r.spec.Completions) {
		return noIndex
	}
	return index
}

// stem is how the names of an index's pods begin. A long name is cut, and the index never.
func (r *run) stem(index int) string {
	const longest = 58 // a DNS label, less the random part
	name, tail := r.Object.Name+"-", ""
	if index != noIndex {
		name, tail = r.Object.Name, fmt.Sprintf("-%d-", index)
	}
	return name[:min(len(name), longest-len(tail))] + tail
}

func (r *run) newPod(index int) *corev1.Pod {
	p := r.owner.NewPod(&r.spec.Template)
	p.GenerateName = r.stem(index)
	track(p)
	if index != noIndex {
		r.number(p, index)
	}
	return p
}

// number tells a pod its index.
func (r *run) number(p *corev1.Pod, index int) {
	p.Spec.Hostname = fmt.Sprintf("%s-%d", r.Object.Name, index)
	metav1.SetMetaDataLabel(&p.ObjectMeta, indexKey, strconv.Itoa(index))
	metav1.SetMetaDataAnnotation(&p.ObjectMeta, indexKey, strconv.Itoa(index))
	for c := range podspec.Containers(&p.Spec) {
		if !slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == indexVariable }) {
			label := &corev1.ObjectFieldSelector{FieldPath: "metadata.labels['" + indexKey + "']"}
			c.Env = append(c.Env, corev1.EnvVar{Name: indexVariable, ValueFrom: &corev1.EnvVarSource{FieldRef: label}})
		}
	}
	if failure, failed := r.retries[index]; failed {
		triesAfter(failure).store(p)
	} else if r.spec.BackoffLimitPerIndex != nil {
		tries{}.store(p)
	}
}
