package pods

import (
	"errors"
	"fmt"
	"time"

	containerd "github.com/containerd/containerd/v2/client"
	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"

	"wake/agent/images"
	"wake/agent/pods/lifecycle"
	"wake/projections/view"
	"wake/schemas/core"
)

// image gets the container's image as its pull policy says.
func (s *start) image() (containerd.Image, error) {
	name, policy := s.spec.Image, s.spec.ImagePullPolicy
	image, err := s.config.Images.Find(s.wanted, name)
	absent := errors.Is(err, images.ErrAbsent)
	switch {
	case errors.Is(err, images.ErrInvalidName):
		return nil, setback{lifecycle.InvalidImageName, err}
	case absent && policy == corev1.PullNever:
		return nil, setback{lifecycle.ErrImageNeverPull, fmt.Errorf("Container image %q is not present with pull policy of Never", name)} //nolint:staticcheck // tools match on it
	case absent, policy == corev1.PullAlways:
		return s.pull()
	case err != nil:
		return nil, setback{lifecycle.ImageInspectError, err}
	}
	s.pulled = fmt.Sprintf("Container image %q already present on machine", name)
	return image, nil
}

func (s *start) pull() (containerd.Image, error) {
	s.update(func(in lifecycle.Input) { s.state.Pulling(in, s.spec.Name) })
	var secrets []*corev1.Secret
	for _, ref := range s.pod.Spec.ImagePullSecrets {
		if secret, ok := view.Get(s.config.Cluster.View(), core.Secrets, s.pod.Namespace, ref.Name); ok {
			secrets = append(secrets, secret.Object)
		} else {
			s.update(func(lifecycle.Input) { s.state.LacksPullSecret(ref.Name) })
		}
	}
	began := time.Now()
	image, err := s.config.Images.Pull(s.wanted, s.spec.Image, secrets)
	if err != nil {
		return nil, setback{lifecycle.ErrImagePull, err}
	}
	s.pulled = fmt.Sprintf("Successfully pulled image %q in %s", s.spec.Image, time.Since(began).Round(time.Millisecond))
	return image, nil
}

// imageID names the very content that runs, in a form that can be pulled.
func imageID(fullName string, image containerd.Image) string {
	digest := image.Target().Digest.String()
	if ref, err := reference.ParseNamed(fullName); err == nil {
		return ref.Name() + "@" + digest
	}
	return digest
}
