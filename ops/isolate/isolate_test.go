package isolate

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/moby/sys/mountinfo"
)

func TestMain(m *testing.M) { Main(m) }

func TestTheTestsHaveAHostOfTheirOwn(t *testing.T) {
	if parent := os.Getppid(); parent != 1 {
		t.Errorf("the parent is process %d, want 1", parent)
	}
	if entries, err := os.ReadDir("/run"); err != nil || len(entries) > 0 {
		t.Errorf("/run holds %v (%v), want nothing", entries, err)
	}
	links, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, link := range links {
		if up := link.Flags&net.FlagUp != 0; up != (link.Name == "lo") {
			t.Errorf("link %s: up is %v, but only loopback should be", link.Name, up)
		}
	}
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(membership)) {
		if !strings.HasSuffix(line, ":/\n") && !strings.HasSuffix(line, ":/init.scope\n") {
			t.Errorf("cgroup %q is not at the root of a namespace", line)
		}
	}
}

func TestWhereTheCgroupIsMade(t *testing.T) {
	for name, test := range map[string]struct {
		mounts     []*mountinfo.Info
		membership string
		want       []string
	}{
		"v2: at the root, which may pass controllers down": {
			[]*mountinfo.Info{{FSType: "cgroup2", Root: "/", Mountpoint: "/sys/fs/cgroup"}},
			"0::/user.slice/session-1.scope\n",
			[]string{"/sys/fs/cgroup"},
		},
		"v1: below our own, so that its limits hold": {
			[]*mountinfo.Info{
				{FSType: "cgroup", Root: "/", Mountpoint: "/sys/fs/cgroup/cpuset", VFSOptions: "rw,cpuset"},
				{FSType: "cgroup", Root: "/", Mountpoint: "/sys/fs/cgroup/cpu,cpuacct", VFSOptions: "rw,cpu,cpuacct"},
			},
			"3:cpu,cpuacct:/ci\n2:cpuset:/\n0::/unmounted\n",
			[]string{"/sys/fs/cgroup/cpu,cpuacct/ci", "/sys/fs/cgroup/cpuset"},
		},
		"v1 in a container that sees only its own part": {
			[]*mountinfo.Info{{FSType: "cgroup", Root: "/docker/1f", Mountpoint: "/sys/fs/cgroup/memory", VFSOptions: "rw,memory"}},
			"4:memory:/docker/1f/job\n",
			[]string{"/sys/fs/cgroup/memory/job"},
		},
	} {
		var got []string
		for _, h := range hierarchiesOf(test.mounts, test.membership) {
			got = append(got, h.parent)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestAMachineKeepsToItselfAndEndsWithItsPower(t *testing.T) {
	m := Boot(t, "other")
	var output strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "touch /run/mark; uname -n; echo $PPID; grep -c other /proc/self/cgroup || true")
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := errors.Join(m.Start(cmd), cmd.Wait()); err != nil || output.String() != "other\n0\n0\n" {
		t.Errorf("got %q (%v), want its own name, no parent in sight, and its cgroup as the root", &output, err)
	}
	if _, err := os.Stat("/run/mark"); err == nil {
		t.Error("it shares /run with the tests")
	}

	sleeper, ended := exec.CommandContext(t.Context(), "sleep", "1000"), make(chan error)
	if err := m.Start(sleeper); err != nil {
		t.Fatal(err)
	}
	go func() { ended <- sleeper.Wait() }()
	m.PowerOff(t)
	if err := <-ended; err == nil {
		t.Error("its process ended well")
	}
}
