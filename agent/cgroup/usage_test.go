package cgroup

import (
	"testing"
	"testing/fstest"
	"time"
)

func TestCPUTimeIsReadInBothVersions(t *testing.T) {
	v1 := fstest.MapFS{"cpuacct/a/cpuacct.usage": {Data: []byte("2000000\n")}}
	v2 := fstest.MapFS{"cgroup.controllers": {}, "a/cpu.stat": {Data: []byte("usage_usec 2000\nuser_usec 5\n")}}
	for _, mounts := range []fstest.MapFS{v1, v2} {
		if used, ok := cpuIn(mounts, "a"); !ok || used != 2*time.Millisecond {
			t.Errorf("got %s, %t", used, ok)
		}
		if _, ok := cpuIn(mounts, "gone"); ok {
			t.Error("a group that is gone has a reading")
		}
	}
}

func TestTheRootOfVersion2IsSummedFromItsParts(t *testing.T) {
	mounts := fstest.MapFS{"cgroup.controllers": {}, "memory.stat": {Data: []byte("anon 300\nfile 500\nfile_mapped 9\ninactive_file 200\n")}}
	if got := memoryIn(mounts, ".").Used; got != 600 {
		t.Errorf("got %d", got)
	}
}
