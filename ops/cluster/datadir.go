package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"

	"wake/ops/durable"
	"wake/ops/pki"
)

// What a data directory holds, besides the store's log and projections.
const (
	settingsFile   = "cluster.json"
	pidFile        = "pid"
	kubeconfigFile = "kubeconfig"
	keysDir        = "pki"
	agentDir       = "agent"
)

// dataFormat numbers the arrangement of a data directory.
const dataFormat = 1

// settings are what a cluster was founded with, and cannot change.
type settings struct {
	Format      int          `json:"format"`
	PodCIDR     netip.Prefix `json:"podCIDR"`
	ServiceCIDR netip.Prefix `json:"serviceCIDR"`
}

// openDataDir founds a cluster in a locked data directory, or checks that the one there fits c. It gives its keys.
func openDataDir(c config) (*pki.Keys, error) {
	path, keys := filepath.Join(c.dataDir, settingsFile), filepath.Join(c.dataDir, keysDir)
	want := settings{dataFormat, c.node.PodCIDR, c.node.ServiceCIDR}
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = found(path, keys, want)
	} else if err == nil {
		err = want.check(path, content)
	}
	if err != nil {
		return nil, err
	}
	return pki.Load(keys)
}

// found writes the settings last, so a crash before that leaves a directory that is founded again.
func found(path, keys string, s settings) error {
	if _, err := os.Stat(keys); errors.Is(err, fs.ErrNotExist) {
		if err := pki.Create(keys); err != nil {
			return fmt.Errorf("making the cluster's keys: %w", err)
		}
	}
	content, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return durable.WriteFile(path, append(content, '\n'))
}

func (s settings) check(path string, content []byte) error {
	var stored settings
	switch err := json.Unmarshal(content, &stored); {
	case err != nil:
		return fmt.Errorf("reading %s: %w", path, err)
	case stored.Format != s.Format:
		return fmt.Errorf("%s has format %d, and this Wake reads format %d; use a newer one", filepath.Dir(path), stored.Format, s.Format)
	case stored != s:
		return fmt.Errorf("this cluster was made with --pod-cidr %s --service-cidr %s, which cannot change; pass those, or use another --data-dir",
			stored.PodCIDR, stored.ServiceCIDR)
	}
	return nil
}
