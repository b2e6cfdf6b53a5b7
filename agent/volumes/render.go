package volumes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"wake/agent/podenv"
	"wake/projections/view"
	"wake/schemas/core"
)

// asProjected gives a volume whose files come from the API in the most general form of that, or nil.
func asProjected(volume *corev1.Volume) *corev1.ProjectedVolumeSource {
	only := func(mode *int32, source corev1.VolumeProjection) *corev1.ProjectedVolumeSource {
		return &corev1.ProjectedVolumeSource{DefaultMode: mode, Sources: []corev1.VolumeProjection{source}}
	}
	switch {
	case volume.ConfigMap != nil:
		v := volume.ConfigMap
		return only(v.DefaultMode, corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: v.LocalObjectReference, Items: v.Items, Optional: v.Optional,
		}})
	case volume.Secret != nil:
		v := volume.Secret
		return only(v.DefaultMode, corev1.VolumeProjection{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: v.SecretName}, Items: v.Items, Optional: v.Optional,
		}})
	case volume.DownwardAPI != nil:
		v := volume.DownwardAPI
		return only(v.DefaultMode, corev1.VolumeProjection{DownwardAPI: &corev1.DownwardAPIProjection{Items: v.Items}})
	}
	return volume.Projected
}

// renderer works out the files of one volume.
type renderer struct {
	view   *view.View
	node   *corev1.Node
	pod    *corev1.Pod
	volume string
	source *corev1.ProjectedVolumeSource
	tokens *tokenCache
}

// render gives the files that the volume should hold, given those that it does. Of two at one path, the later wins.
func (r renderer) render(ctx context.Context, current files) (files, error) {
	all := files{}
	for _, source := range r.source.Sources {
		part, err := r.renderSource(ctx, source, current)
		if err != nil {
			return nil, err
		}
		for path, f := range part {
			if !filepath.IsLocal(path) || strings.HasPrefix(filepath.Clean(path), reservedPrefix) {
				return nil, fmt.Errorf("invalid path %q: it must stay inside the volume, and not start with %q", path, reservedPrefix)
			}
			if fsGroup(r.pod) != noGroup {
				f.mode |= 0o440
			}
			all[filepath.Clean(path)] = f
		}
	}
	return all, nil
}

func (r renderer) renderSource(ctx context.Context, source corev1.VolumeProjection, current files) (files, error) {
	switch {
	case source.ConfigMap != nil:
		return r.configMap(source.ConfigMap)
	case source.Secret != nil:
		return r.secret(source.Secret)
	case source.DownwardAPI != nil:
		return r.downward(source.DownwardAPI.Items)
	case source.ServiceAccountToken != nil:
		return r.token(ctx, source.ServiceAccountToken, current)
	case source == corev1.VolumeProjection{}:
		return files{}, nil
	}
	return nil, errors.New("only configMap, secret, downwardAPI and serviceAccountToken sources can be projected")
}

func (r renderer) configMap(source *corev1.ConfigMapProjection) (files, error) {
	data, optional := map[string][]byte{}, ptr.Deref(source.Optional, false)
	if entry, ok := view.Get(r.view, core.ConfigMaps, r.pod.Namespace, source.Name); ok {
		maps.Copy(data, entry.Object.BinaryData)
		for key, text := range entry.Object.Data {
			data[key] = []byte(text)
		}
	} else if !optional {
		return nil, fmt.Errorf("configmap %q not found", source.Name)
	}
	chosen, missing := r.choose(data, source.Items)
	if len(missing) > 0 && !optional {
		return nil, fmt.Errorf("configmap references non-existent config key: %s (in %q)", strings.Join(missing, ", "), source.Name)
	}
	return chosen, nil
}

func (r renderer) secret(source *corev1.SecretProjection) (files, error) {
	var data map[string][]byte
	optional := ptr.Deref(source.Optional, false)
	if entry, ok := view.Get(r.view, core.Secrets, r.pod.Namespace, source.Name); ok {
		data = entry.Object.Data
	} else if !optional {
		return nil, fmt.Errorf("secret %q not found", source.Name)
	}
	chosen, missing := r.choose(data, source.Items)
	if len(missing) > 0 && !optional {
		return nil, fmt.Errorf("references non-existent secret key: %s (in %q)", strings.Join(missing, ", "), source.Name)
	}
	return chosen, nil
}

// choose makes a file of each item or, if there are none, of each key.
func (r renderer) choose(data map[string][]byte, items []corev1.KeyToPath) (chosen files, missingKeys []string) {
	chosen = files{}
	if len(items) == 0 {
		for key, content := range data {
			chosen[key] = file{content: content, mode: r.mode(nil)}
		}
	}
	for _, item := range items {
		if content, ok := data[item.Key]; ok {
			chosen[item.Path] = file{content: content, mode: r.mode(item.Mode)}
		} else {
			missingKeys = append(missingKeys, item.Key)
		}
	}
	return chosen, missingKeys
}

func (r renderer) downward(items []corev1.DownwardAPIVolumeFile) (files, error) {
	rendered := files{}
	for _, item := range items {
		var text string
		var err error
		if item.FieldRef != nil {
			text, err = podenv.Field(r.pod, item.FieldRef.FieldPath)
		} else if item.ResourceFieldRef != nil {
			text, err = podenv.Resource(r.node, r.pod, item.ResourceFieldRef)
		}
		if err != nil {
			return nil, fmt.Errorf("file %q: %w", item.Path, err)
		}
		rendered[item.Path] = file{content: []byte(text), mode: r.mode(item.Mode)}
	}
	return rendered, nil
}

func (r renderer) token(ctx context.Context, source *corev1.ServiceAccountTokenProjection, current files) (files, error) {
	path := filepath.Clean(source.Path)
	token, err := r.tokens.get(ctx, filepath.Join(r.volume, path), r.pod, source, current[path].content)
	if err != nil {
		return nil, err
	}
	f := file{content: []byte(token), mode: r.mode(nil)}
	// A token is private wherever it is known who has to read it.
	if user, known := soleUser(r.pod); known || fsGroup(r.pod) != noGroup {
		f.mode, f.owner = 0o600, user
	}
	return files{path: f}, nil
}

func (r renderer) mode(own *int32) fs.FileMode {
	return fs.FileMode(ptr.Deref(own, ptr.Deref(r.source.DefaultMode, corev1.ProjectedVolumeSourceDefaultMode))).Perm()
}
