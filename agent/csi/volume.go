package csi

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	spec "github.com/container-storage-interface/spec/lib/go/csi"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/schemas/core"
)

// Volume is what a pod asks of a driver.
type Volume struct {
	pod *corev1.Pod
	// name is the PersistentVolume's or, for one inside the pod's spec, the pod's own for it.
	name      string
	source    corev1.CSIPersistentVolumeSource
	lifecycle storagev1.VolumeLifecycleMode
	modes     []corev1.PersistentVolumeAccessMode
	options   []string
}

// Persistent is a pod's use of a PersistentVolume, which has a CSI source.
func Persistent(pod *corev1.Pod, pv *corev1.PersistentVolume, readOnly bool) Volume {
	v := Volume{
		pod: pod, name: pv.Name, source: *pv.Spec.CSI, lifecycle: storagev1.VolumeLifecyclePersistent,
		modes: pv.Spec.AccessModes, options: pv.Spec.MountOptions,
	}
	v.source.ReadOnly = v.source.ReadOnly || readOnly
	return v
}

// Inline is a CSI volume inside a pod's spec, which lasts as long as the pod.
func Inline(pod *corev1.Pod, volume *corev1.Volume) Volume {
	inline := volume.CSI
	source := corev1.CSIPersistentVolumeSource{
		Driver: inline.Driver, VolumeHandle: fmt.Sprintf("csi-%x", sha256.Sum256([]byte(string(pod.UID)+volume.Name))),
		ReadOnly: ptr.Deref(inline.ReadOnly, false), FSType: ptr.Deref(inline.FSType, ""), VolumeAttributes: inline.VolumeAttributes,
	}
	if ref := inline.NodePublishSecretRef; ref != nil {
		source.NodePublishSecretRef = &corev1.SecretReference{Namespace: pod.Namespace, Name: ref.Name}
	}
	return Volume{
		pod: pod, name: volume.Name, source: source, lifecycle: storagev1.VolumeLifecycleEphemeral,
		modes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
	}
}

func (v Volume) id() volumeID { return volumeID{v.source.Driver, v.source.VolumeHandle} }

func (v Volume) persistent() bool { return v.lifecycle == storagev1.VolumeLifecyclePersistent }

func (v Volume) offers(mode corev1.PersistentVolumeAccessMode) bool {
	return slices.Contains(v.modes, mode)
}

func (v Volume) capability(p *plugin) *spec.VolumeCapability {
	mount := &spec.VolumeCapability_MountVolume{FsType: v.source.FSType, MountFlags: v.options}
	if security := v.pod.Spec.SecurityContext; security != nil && security.FSGroup != nil && p.can(spec.NodeServiceCapability_RPC_VOLUME_MOUNT_GROUP) {
		mount.VolumeMountGroup = strconv.FormatInt(*security.FSGroup, 10)
	}
	return &spec.VolumeCapability{
		AccessType: &spec.VolumeCapability_Mount{Mount: mount}, AccessMode: &spec.VolumeCapability_AccessMode{Mode: v.accessMode(p)},
	}
}

// accessMode goes by the volume's first, as drivers expect.
func (v Volume) accessMode(p *plugin) spec.VolumeCapability_AccessMode_Mode {
	switch mode := v.modes[0]; {
	case mode == corev1.ReadWriteMany:
		return spec.VolumeCapability_AccessMode_MULTI_NODE_MULTI_WRITER
	case mode == corev1.ReadOnlyMany:
		return spec.VolumeCapability_AccessMode_MULTI_NODE_READER_ONLY
	case !p.can(spec.NodeServiceCapability_RPC_SINGLE_NODE_MULTI_WRITER):
		return spec.VolumeCapability_AccessMode_SINGLE_NODE_WRITER
	case mode == corev1.ReadWriteOncePod:
		return spec.VolumeCapability_AccessMode_SINGLE_NODE_SINGLE_WRITER
	}
	return spec.VolumeCapability_AccessMode_SINGLE_NODE_MULTI_WRITER
}

// needsHandOver reports whether it falls to the agent to give the volume's files to the pod's fsGroup.
func (v Volume) needsHandOver(p *plugin, driver *storagev1.CSIDriverSpec) bool {
	policy := ptr.Deref(driver.FSGroupPolicy, "")
	if v.source.ReadOnly || policy == storagev1.NoneFSGroupPolicy || p.can(spec.NodeServiceCapability_RPC_VOLUME_MOUNT_GROUP) {
		return false
	}
	return policy == storagev1.FileFSGroupPolicy || v.source.FSType != "" && (v.offers(corev1.ReadWriteOnce) || v.offers(corev1.ReadWriteOncePod))
}

func secrets(v *view.View, ref *corev1.SecretReference) (map[string]string, error) {
	values := map[string]string{}
	if ref == nil {
		return values, nil
	}
	secret, ok := view.Get(v, core.Secrets, ref.Namespace, ref.Name)
	if !ok {
		return nil, fmt.Errorf("the driver's Secret %s/%s does not exist", ref.Namespace, ref.Name)
	}
	for key, value := range secret.Object.Data {
		values[key] = string(value)
	}
	return values, nil
}

const keyPrefix = "csi.storage.k8s.io/"

// publishRequest holds all that the driver has asked to be told of the pod.
func (n *Node) publishRequest(ctx context.Context, v Volume, driver *storagev1.CSIDriverSpec) (*spec.NodePublishVolumeRequest, error) {
	secret, err := secrets(n.cluster.View(), v.source.NodePublishSecretRef)
	if err != nil {
		return nil, err
	}
	told := map[string]string{}
	maps.Copy(told, v.source.VolumeAttributes)
	if ptr.Deref(driver.PodInfoOnMount, false) {
		maps.Copy(told, map[string]string{
			keyPrefix + "pod.name": v.pod.Name, keyPrefix + "pod.namespace": v.pod.Namespace, keyPrefix + "pod.uid": string(v.pod.UID),
			keyPrefix + "serviceAccount.name": v.pod.Spec.ServiceAccountName, keyPrefix + "ephemeral": strconv.FormatBool(!v.persistent()),
		})
	}
	if len(driver.TokenRequests) > 0 {
		carrier := told
		if ptr.Deref(driver.ServiceAccountTokenInSecrets, false) {
			carrier = secret
		}
		if carrier[keyPrefix+"serviceAccount.tokens"], err = n.tokens(ctx, v.pod, driver.TokenRequests); err != nil {
			return nil, err
		}
	}
	return &spec.NodePublishVolumeRequest{VolumeId: v.source.VolumeHandle, Readonly: v.source.ReadOnly, Secrets: secret, VolumeContext: told}, nil
}

func (n *Node) tokens(ctx context.Context, pod *corev1.Pod, requests []storagev1.TokenRequest) (string, error) {
	byAudience := map[string]authenticationv1.TokenRequestStatus{}
	for _, r := range requests {
		asked := authenticationv1.TokenRequestSpec{ExpirationSeconds: r.ExpirationSeconds}
		if r.Audience != "" {
			asked.Audiences = []string{r.Audience}
		}
		var err error
		if byAudience[r.Audience], err = n.cluster.Token(ctx, pod, asked); err != nil {
			return "", fmt.Errorf("cannot get the driver a token for the audience %q: %w", r.Audience, err)
		}
	}
	text, err := json.Marshal(byAudience)
	return string(text), err
}
