package images

import (
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/containerd/containerd/v2/core/containers"
	"github.com/containerd/errdefs"
	"google.golang.org/protobuf/types/known/anypb"
)

func TestCollectionBeginsAt85PercentAndAimsFor80(t *testing.T) {
	for used, want := range map[int64]int64{0: 0, 849: 0, 850: 50, 1000: 200} {
		if got := (disk{capacity: 1000, used: used}).excess(); got != want {
			t.Errorf("with %d of 1000 used, the excess is %d, want %d", used, got, want)
		}
	}
	space, err := measure(t.TempDir())
	if err != nil || space.used <= 0 || space.used > space.capacity {
		t.Errorf("measured %+v, %v", space, err)
	}
}

func TestChooseGarbage(t *testing.T) {
	now := time.Now()
	idle := func(name, digest string, hours time.Duration) holding {
		return holding{name: name, digest: digest, size: 10, pulled: true, lastUsed: now.Add(-hours * time.Hour)}
	}
	running, imported := idle("running", "d", 9), idle("imported", "e", 9)
	running.inUse, imported.pulled = true, false
	held := []holding{
		idle("recent", "a", 1), idle("old", "b", 2), idle("oldest", "c", 3), idle("alias of recent", "a", 8),
		running, idle("alias of running", "d", 9), imported, idle("just pulled", "f", 0),
	}
	for bytes, want := range map[int64][]string{
		0:    nil,
		10:   {"oldest"},
		11:   {"oldest", "old"},
		1000: {"oldest", "old", "recent", "alias of recent"},
	} {
		if got := chooseGarbage(held, bytes, now); !slices.Equal(got, want) {
			t.Errorf("to free %d: got %q, want %q", bytes, got, want)
		}
	}
}

func TestAFullDiskCostsOnlyTheImagesThatAreIdleAndCanBePulledAgain(t *testing.T) {
	s, ctx := newStore(t, newRegistry(t, nil, "idle", "running", "replaced")), t.Context()
	for _, version := range []string{"idle", "running", "replaced"} {
		isVersion(t, s, version)(s.Pull(ctx, "app:"+version, nil))
	}
	_, err := s.Import(ctx, archiveOf(t, build(t, "imported"), "app:replaced"))
	must(t, err)
	_, err = s.client.ContainerService().Create(ctx, containers.Container{
		ID: "c", Image: "docker.io/library/app:running", Runtime: containers.RuntimeInfo{Name: "none"}, Spec: &anypb.Any{TypeUrl: "none"},
	})
	must(t, err)

	must(t, s.collect(ctx, math.MaxInt64, time.Now()))
	isVersion(t, s, "idle")(s.Find(ctx, "app:idle"))

	must(t, s.collect(ctx, math.MaxInt64, time.Now().Add(time.Hour)))
	if _, err := s.Find(ctx, "app:idle"); !errors.Is(err, ErrAbsent) {
		t.Errorf("looking for the idle image gave %v", err)
	}
	if _, err := s.client.ContentStore().Info(ctx, build(t, "idle").Layer.Digest); !errdefs.IsNotFound(err) {
		t.Errorf("looking for its layer gave %v", err)
	}
	isVersion(t, s, "running")(s.Find(ctx, "app:running"))
	isVersion(t, s, "imported")(s.Find(ctx, "app:replaced"))
	isVersion(t, s, "idle")(s.Pull(ctx, "app:idle", nil))
}
