package job

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/reactors/loop"
	"wake/schemas/batch"
	"wake/schemas/core"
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

// podMaker makes the pods of one decision, under names that differ.
type podMaker struct {
	*run
	random *rand.Rand
	taken  map[string]bool
}

func (r *run) podMaker() podMaker { return podMaker{r, r.in.Rand(), map[string]bool{}} }

func (m podMaker) pod(index int) *corev1.Pod {
	template := m.spec.Template.DeepCopy()
	p := &corev1.Pod{Spec: template.Spec}
	p.Namespace, p.GenerateName = m.Object.Namespace, m.stem(index)
	p.Labels, p.Annotations, p.Finalizers = template.Labels, template.Annotations, template.Finalizers
	p.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(m.Object, m.Kind.GVK)}
	for p.Name == "" || m.taken[p.Name] || m.in.View.Lookup(core.Pods.SubjectOf(p)) != nil {
		p.Name = loop.GenerateName(m.random, p.GenerateName)
	}
	m.taken[p.Name] = true
	track(p)
	if index != noIndex {
		m.number(p, index)
	}
	return p
}

// number tells a pod its index.
func (m podMaker) number(p *corev1.Pod, index int) {
	p.Spec.Hostname = fmt.Sprintf("%s-%d", m.Object.Name, index)
	metav1.SetMetaDataLabel(&p.ObjectMeta, indexKey, strconv.Itoa(index))
	metav1.SetMetaDataAnnotation(&p.ObjectMeta, indexKey, strconv.Itoa(index))
	for c := range podspec.Containers(&p.Spec) {
		if !slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == indexVariable }) {
			label := &corev1.ObjectFieldSelector{FieldPath: "metadata.labels['" + indexKey + "']"}
			c.Env = append(c.Env, corev1.EnvVar{Name: indexVariable, ValueFrom: &corev1.EnvVarSource{FieldRef: label}})
		}
	}
	if failure, failed := m.retries[index]; failed {
		triesAfter(failure).store(p)
	} else if m.spec.BackoffLimitPerIndex != nil {
		tries{}.store(p)
	}
}
