package volumes

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"wake/agent/csi"
)

// republishEvery is how often a driver that asks for it is given a volume's secrets and tokens anew.
const republishEvery = time.Minute

// publishBy has a CSI driver mount one of the pod's volumes.
func (s *Set) publishBy(ctx context.Context, pod *corev1.Pod, name string, volume csi.Volume) error {
	mounted, err := s.storage.Drivers.Mount(ctx, volume)
	if mounted.Path == "" {
		return err
	}
	if mounted.HandOver && s.claimed[name] == "" {
		if err := openLocal(ctx, mounted.Path, pod, false); err != nil {
			return err
		}
	}
	if s.claimed[name] = mounted.Path; mounted.Republish {
		s.republished[name] = time.Now()
	} else {
		delete(s.republished, name)
	}
	return err
}

// settled reports whether a volume needs no look yet.
func (s *Set) settled(name string, now time.Time) bool {
	last, repeats := s.republished[name]
	return s.made[name] && (!repeats || now.Before(last.Add(republishEvery)))
}

// nextLook is when Sync is next due for a token or a driver, or zero.
func (s *Set) nextLook(now time.Time) time.Time {
	next := s.tokens.nextRenewal(now)
	for _, last := range s.republished {
		if due := last.Add(republishEvery); next.IsZero() || due.Before(next) {
			next = due
		}
	}
	return next
}
