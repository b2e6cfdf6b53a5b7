package containers

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/moby/sys/user"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/opencontainers/runtime-spec/specs-go"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func parsePod(t *testing.T, text string) *corev1.Pod {
	t.Helper()
	var pod corev1.Pod
	must(t, yaml.UnmarshalStrict([]byte(text), &pod))
	return &pod
}

func TestSpecFor(t *testing.T) {
	var (
		args = func(s *specs.Spec) any { return s.Process.Args }
		who  = func(s *specs.Spec) any {
			return []any{s.Process.User.UID, s.Process.User.GID, s.Process.User.AdditionalGids}
		}
		caps   = func(s *specs.Spec) any { return s.Process.Capabilities.Bounding }
		score  = func(s *specs.Spec) any { return *s.Process.OOMScoreAdj }
		limits = func(s *specs.Spec) any {
			r := s.Linux.Resources
			return []any{*r.CPU.Shares, *r.CPU.Quota, *r.Memory.Limit, *r.Memory.Swap}
		}
	)
	for name, c := range map[string]struct {
		container, pod, imageUser string
		qos                       corev1.PodQOSClass
		part                      func(*specs.Spec) any
		want                      string
	}{
		"the image's command":   {part: args, want: "[entry cmd]"},
		"args replace cmd":      {container: `args: [a]`, part: args, want: "[entry a]"},
		"command replaces both": {container: `command: [c]`, part: args, want: "[c]"},
		"later variables win": {
			container: `env: [{name: A, value: pod}]`, part: func(s *specs.Spec) any { return s.Process.Env }, want: "[PATH=/bin HOSTNAME=web A=pod]",
		},

		"root by default":           {part: who, want: "[0 0 [0]]"},
		"the image's user, by name": {imageUser: "app", part: who, want: "[1000 1001 [50 1001]]"},
		"and its group":             {imageUser: "app:staff", part: who, want: "[1000 50 [50]]"},
		"a user that it lacks":      {imageUser: "ghost", want: `user "ghost" is not in`},
		"a number that would wrap":  {imageUser: "4294967296", pod: `securityContext: {runAsNonRoot: true}`, want: "non-numeric user"},
		"the container's user wins": {
			container: `securityContext: {runAsUser: 7}`, pod: `securityContext: {runAsUser: 8, runAsGroup: 9, fsGroup: 3, supplementalGroups: [4]}`,
			imageUser: "app:staff", part: who, want: "[7 9 [3 4 9]]",
		},
		"strict groups": {imageUser: "app", pod: `securityContext: {supplementalGroupsPolicy: Strict}`, part: who, want: "[1000 1001 [1001]]"},
		"not root":      {pod: `securityContext: {runAsNonRoot: true}`, want: "image will run as root"},

		"default capabilities": {part: caps, want: "[CAP_CHOWN CAP_KILL]"},
		"drop all, add one":    {container: `securityContext: {capabilities: {drop: [ALL], add: [NET_ADMIN]}}`, part: caps, want: "[CAP_NET_ADMIN]"},
		"add all, drop one":    {container: `securityContext: {capabilities: {add: [ALL], drop: [kill]}}`, part: caps, want: "[CAP_CHOWN CAP_NET_ADMIN]"},
		"only what is held":    {container: `securityContext: {capabilities: {add: [SYS_RESOURCE]}}`, part: caps, want: "[CAP_CHOWN CAP_KILL]"},
		"privileged": {
			container: `securityContext: {privileged: true, seccompProfile: {type: RuntimeDefault}}`, want: "[3 0 true]",
			part: func(s *specs.Spec) any {
				return []any{len(s.Process.Capabilities.Effective), len(s.Linux.MaskedPaths), s.Linux.Seccomp == nil}
			},
		},
		"the pod's seccomp profile": {
			pod: `securityContext: {seccompProfile: {type: RuntimeDefault}}`, part: func(s *specs.Spec) any { return s.Linux.Seccomp.DefaultAction }, want: "SCMP_ACT_ERRNO",
		},

		"requests and limits": {container: `resources: {requests: {cpu: 250m}, limits: {cpu: 500m, memory: 1Mi}}`, part: limits, want: "[256 50000 1048576 1048576]"},
		"the pod's limits":    {pod: `resources: {limits: {cpu: 1m, memory: 1Ki}}`, part: limits, want: "[2 1000 1024 1024]"},
		"best effort":         {qos: corev1.PodQOSBestEffort, part: score, want: "1000"},
		"burstable":           {qos: corev1.PodQOSBurstable, container: `resources: {requests: {memory: 256Mi}}`, part: score, want: "750"},
		"guaranteed, clamped": {qos: corev1.PodQOSGuaranteed, part: score, want: "-10"},
	} {
		t.Run(name, func(t *testing.T) {
			pod := parsePod(t, fmt.Sprintf("spec: {containers: [{%s}], %s}", c.container, c.pod))
			pod.Status.QOSClass = c.qos
			img := &image{
				config: ocispec.ImageConfig{Entrypoint: []string{"entry"}, Cmd: []string{"cmd"}, Env: []string{"PATH=/bin", "A=image"}, User: c.imageUser},
				users:  []user.User{{Name: "root"}, {Name: "app", Uid: 1000, Gid: 1001}},
				groups: []user.Group{{Name: "staff", Gid: 50, List: []string{"app"}}},
			}
			h := host{capabilities: []string{"CAP_CHOWN", "CAP_KILL", "CAP_NET_ADMIN"}, minOOMScoreAdj: -10, memory: 1 << 30, sharesCPU: true, limitsSwap: true}
			spec, err := specFor(t.Context(), "id", Request{Pod: pod, Container: &pod.Spec.Containers[0], Hostname: "web"}, img, h)
			if c.part == nil {
				if err == nil || !strings.Contains(err.Error(), c.want) {
					t.Fatalf("got %v, want an error with %q", err, c.want)
				}
				return
			}
			must(t, err)
			if got := fmt.Sprint(c.part(spec)); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestNoMountHidesADeeperOne(t *testing.T) {
	spec := &specs.Spec{Linux: &specs.Linux{}}
	addMounts(spec, []specs.Mount{
		{Destination: "/etc/hosts", Source: "sandbox"}, {Destination: "/a/b", Source: "inner", Options: []string{"rslave"}},
		{Destination: "a/", Source: "outer"}, {Destination: "/etc/hosts", Source: "volume"},
	})
	var sources []string
	for _, m := range spec.Mounts {
		sources = append(sources, m.Source)
	}
	if got := fmt.Sprint(sources, spec.Linux.RootfsPropagation); got != "[outer inner volume cgroup]rslave" {
		t.Error(got)
	}
}

func TestALocalhostProfileIsReadFromItsFolderOnly(t *testing.T) {
	profiles := fstest.MapFS{"audit.json": {Data: []byte(`{"defaultAction": "SCMP_ACT_LOG"}`)}}
	load := func(name string) (*specs.LinuxSeccomp, error) {
		return seccompFor(nil, &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeLocalhost, LocalhostProfile: &name}, profiles)
	}
	if filter, err := load("audit.json"); err != nil || filter.DefaultAction != specs.ActLog {
		t.Errorf("got %v, %v", filter, err)
	}
	if _, err := load("../audit.json"); err == nil {
		t.Error("a path that climbs is accepted")
	}
}
