// Package podenv works out what a container is told about itself and its cluster: environment variables,
// the downward API, its host name, /etc/hosts and /etc/resolv.conf. It does no I/O.
package podenv

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/schemas/core"
)

// Environment resolves a container's variables, each once and with a literal value. From weakest to strongest,
// they come from Services, envFrom and env. The pod's status must hold its addresses.
// An error is the message of CreateContainerConfigError, and never holds a value.
func Environment(v *view.View, node *corev1.Node, pod *corev1.Pod, c *corev1.Container) ([]corev1.EnvVar, error) {
	e := environment{view: v, node: node, pod: pod, container: c, position: map[string]int{}}
	for _, link := range serviceLinks(v, pod) {
		e.set(link.Name, link.Value)
	}
	for _, from := range c.EnvFrom {
		if err := e.addAll(from); err != nil {
			return nil, err
		}
	}
	for _, variable := range c.Env {
		if err := e.add(variable); err != nil {
			return nil, err
		}
	}
	for _, variable := range e.variables {
		if strings.ContainsRune(variable.Value, 0) {
			return nil, fmt.Errorf("environment variable %q holds a NUL byte, which no process can be given; mount the value as a file",
				variable.Name)
		}
	}
	return e.variables, nil
}

type environment struct {
	view      *view.View
	node      *corev1.Node
	pod       *corev1.Pod
	container *corev1.Container

	variables []corev1.EnvVar
	position  map[string]int // in variables, by name
}

func (e *environment) set(name, value string) {
	if i, ok := e.position[name]; ok {
		e.variables[i].Value = value
		return
	}
	e.position[name] = len(e.variables)
	e.variables = append(e.variables, corev1.EnvVar{Name: name, Value: value})
}

func (e *environment) addAll(from corev1.EnvFromSource) error {
	var data map[string]string
	var err error
	switch {
	case from.ConfigMapRef != nil:
		data, err = e.configMap(from.ConfigMapRef.Name, from.ConfigMapRef.Optional)
	case from.SecretRef != nil:
		data, err = e.secret(from.SecretRef.Name, from.SecretRef.Optional)
	}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		e.set(from.Prefix+key, data[key])
	}
	return err
}

func (e *environment) add(variable corev1.EnvVar) error {
	value, present, err := e.resolve(variable)
	if present && err == nil {
		e.set(variable.Name, value)
	}
	return err
}

// resolve gives a variable's value, which is not present if it refers to something optional that is missing.
func (e *environment) resolve(variable corev1.EnvVar) (value string, present bool, err error) {
	switch from := variable.ValueFrom; {
	case from == nil:
		return Expand(variable.Value, e.variables), true, nil
	case from.FieldRef != nil:
		value, err = Field(e.pod, from.FieldRef.FieldPath)
		return value, true, err
	case from.ResourceFieldRef != nil:
		ref := *from.ResourceFieldRef
		if ref.ContainerName == "" {
			ref.ContainerName = e.container.Name
		}
		value, err = Resource(e.node, e.pod, &ref)
		return value, true, err
	case from.ConfigMapKeyRef != nil:
		ref := from.ConfigMapKeyRef
		return e.key(e.configMap, "ConfigMap", ref.Name, ref.Key, ref.Optional)
	case from.SecretKeyRef != nil:
		ref := from.SecretKeyRef
		return e.key(e.secret, "Secret", ref.Name, ref.Key, ref.Optional)
	default:
		return "", false, fmt.Errorf("environment variable %q: Wake takes values only from fieldRef, resourceFieldRef, configMapKeyRef and secretKeyRef",
			variable.Name)
	}
}

// source reads a ConfigMap or Secret in the pod's namespace. One that is optional and missing has no keys.
type source func(name string, optional *bool) (map[string]string, error)

func (e *environment) key(read source, kind, name, key string, optional *bool) (string, bool, error) {
	data, err := read(name, optional)
	if err != nil {
		return "", false, err
	}
	value, present := data[key]
	if !present && !ptr.Deref(optional, false) {
		return "", false, fmt.Errorf("couldn't find key %s in %s %s/%s", key, kind, e.pod.Namespace, name)
	}
	return value, present, nil
}

func (e *environment) configMap(name string, optional *bool) (map[string]string, error) {
	if entry, ok := view.Get(e.view, core.ConfigMaps, e.pod.Namespace, name); ok {
		return entry.Object.Data, nil
	}
	return nil, missing("configmap", name, optional)
}

func (e *environment) secret(name string, optional *bool) (map[string]string, error) {
	entry, ok := view.Get(e.view, core.Secrets, e.pod.Namespace, name)
	if !ok {
		return nil, missing("secret", name, optional)
	}
	data := make(map[string]string, len(entry.Object.Data))
	for key, value := range entry.Object.Data {
		data[key] = string(value)
	}
	return data, nil
}

func missing(kind, name string, optional *bool) error {
	if ptr.Deref(optional, false) {
		return nil
	}
	return fmt.Errorf("%s %q not found", kind, name)
}
