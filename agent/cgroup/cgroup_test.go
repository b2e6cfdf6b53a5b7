package cgroup

import (
	"math"
	"testing"
	"testing/fstest"
)

func TestBothVersionsAreRead(t *testing.T) {
	for name, test := range map[string]struct {
		files map[string]string
		want  Memory
	}{
		"v1": {map[string]string{
			"memory/a/memory.limit_in_bytes": "900\n", "memory/a/memory.usage_in_bytes": "500\n",
			"memory/a/memory.stat": "inactive_file 1\ntotal_inactive_file 200\n",
		}, Memory{900, 300}},
		"v2": {map[string]string{
			"cgroup.controllers": "", "a/memory.max": "900\n", "a/memory.current": "500\n", "a/memory.stat": "anon 7\ninactive_file 200\n",
		}, Memory{900, 300}},
		"v2 with no limit": {map[string]string{"cgroup.controllers": "", "a/memory.max": "max\n", "a/memory.current": "500\n"}, Memory{math.MaxInt64, 500}},
		"gone":             {nil, Memory{math.MaxInt64, 0}},
	} {
		mounts := fstest.MapFS{}
		for path, text := range test.files {
			mounts[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := memoryIn(mounts, "a"); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}
