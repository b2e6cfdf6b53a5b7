package cluster_test

import (
	"os"
	"path/filepath"
	"testing"

	"wake/ops/cluster"
	"wake/ops/cluster/clustertest"
)

func TestADataDirectoryOfAnotherFormatIsLeftAlone(t *testing.T) {
	for settings, want := range map[string]string{
		`{"format": 2}`: "has format 2, and this Wake reads format 1",
		`{"format": 2, "podCIDR": ["10.244.0.0/16", "fd00::/56"]}`: "has format 2",
		`{"name": "another program's"}`:                            "names no format",
	} {
		o := cluster.DefaultOptions()
		o.DataDir, o.AdvertiseAddress, o.Port, o.NoAgent, o.NodeName = t.TempDir(), "127.0.0.1", clustertest.FreePort(t), true, "n1"
		path := filepath.Join(o.DataDir, "cluster.json")
		get(0, os.WriteFile(path, []byte(settings), 0o600))
		wantError(t, cluster.Up(t.Context(), o), want)
		for _, entry := range get(os.ReadDir(o.DataDir)) {
			if entry.IsDir() {
				t.Errorf("with %s, it made %s", settings, entry.Name())
			}
		}
		if got := string(get(os.ReadFile(path))); got != settings {
			t.Errorf("%s became %s", settings, got)
		}
	}
}
