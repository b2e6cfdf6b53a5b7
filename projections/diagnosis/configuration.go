package diagnosis

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/report"
)

// snapshot is configuration that a container takes at its start, and that no later edit reaches.
type snapshot struct {
	source event.Subject
	keys   []string // nil for all
	how    string
}

// oldConfiguration reports the sources that have changed since a container took its snapshots of them.
func (w *walk) oldConfiguration(c container) {
	if c.State.Running == nil {
		return
	}
	started := cmp.Or(c.pod.Marks.Progress, c.pod.Marks.Created)
	for _, s := range c.snapshots() {
		source := w.View.Lookup(s.source)
		if source == nil || source.Marks.Spec < started || (w.Differs != nil && !w.Differs(s.source, s.keys, started)) || !w.admits(s.source) {
			continue
		}
		f := c.stuck(report.StageOldConfiguration)
		f.Severity, f.Evidence, f.Source = report.SeverityWarning, source.Marks.Spec, s.source
		f.Cause = fmt.Sprintf("container %s still runs on old configuration: %s has changed since it started, and %s", c.Name, name(source.Facts), s.how)
		f.Next = fmt.Sprintf("replace the pod, as with `kubectl rollout restart`; the annotation %s=true on a Deployment does so at each change", apps.RestartOnConfigChange)
		w.add(f)
	}
}

func (c container) snapshots() (all []snapshot) {
	namespace := c.pod.Subject.Namespace
	configMap := func(name string) event.Subject { return core.ConfigMaps.Subject(namespace, name) }
	secret := func(name string) event.Subject { return core.Secrets.Subject(namespace, name) }

	const env = "its environment is read only once"
	for _, from := range c.spec.EnvFrom {
		if ref := from.ConfigMapRef; ref != nil {
			all = append(all, snapshot{configMap(ref.Name), nil, env})
		}
		if ref := from.SecretRef; ref != nil {
			all = append(all, snapshot{secret(ref.Name), nil, env})
		}
	}
	for _, variable := range c.spec.Env {
		from := cmp.Or(variable.ValueFrom, &corev1.EnvVarSource{})
		if ref := from.ConfigMapKeyRef; ref != nil {
			all = append(all, snapshot{configMap(ref.Name), []string{ref.Key}, env})
		}
		if ref := from.SecretKeyRef; ref != nil {
			all = append(all, snapshot{secret(ref.Name), []string{ref.Key}, env})
		}
	}
	for _, volume := range c.pod.Object.Spec.Volumes {
		if slices.ContainsFunc(c.spec.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name && m.SubPath+m.SubPathExpr != "" }) {
			only := &corev1.Pod{ObjectMeta: c.pod.Object.ObjectMeta, Spec: corev1.PodSpec{Volumes: []corev1.Volume{volume}}}
			for _, source := range core.PodSources(only) {
				all = append(all, snapshot{source, nil, "a subPath mount is never updated"})
			}
		}
	}
	return all
}
