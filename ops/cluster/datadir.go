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
	"wake/schemas/member"
)

// What a data directory holds, besides the store's log and projections.
const (
	settingsFile   = "cluster.json"
	pidFile        = "pid"
	kubeconfigFile = "kubeconfig"
	keysDir        = "pki"
	nodeKeyFile    = "node.key"
	agentDir       = "agent"
)

// dataFormat numbers the arrangement of a data directory.
const dataFormat = 1

// settings are what a data directory was made for, and cannot change.
type settings struct {
	Format int `json:"format"`
	// Role is empty for the machine that founded its cluster, which alone has the ranges.
	Role        member.Role  `json:"role,omitempty"`
	PodCIDR     netip.Prefix `json:"podCIDR,omitzero"`
	ServiceCIDR netip.Prefix `json:"serviceCIDR,omitzero"`
	// Joined is zero once the machine has been removed.
	Joined joined `json:"joined,omitzero"`
}

// joined says which cluster a machine joined, and as whom.
type joined struct {
	Node string             `json:"node"`
	CA   member.Fingerprint `json:"ca"`
}

func readSettings(dir string) (s settings, exists bool, err error) {
	path := filepath.Join(dir, settingsFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, false, nil
	} else if err == nil {
		err = json.Unmarshal(content, &s)
	}
	if err != nil {
		return s, true, fmt.Errorf("reading %s: %w", path, err)
	}
	if s.Format != dataFormat {
		return s, true, fmt.Errorf("%s has format %d, and this Wake reads format %d; use a newer one", dir, s.Format, dataFormat)
	}
	return s, true, nil
}

func (s settings) write(dir string) error {
	content, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(dir, settingsFile), append(content, '\n'))
}

// openDataDir founds a cluster in a locked data directory, or checks that the one there fits c. It gives its keys.
func openDataDir(c config) (*pki.Keys, error) {
	want := settings{Format: dataFormat, PodCIDR: c.node.PodCIDR, ServiceCIDR: c.node.ServiceCIDR}
	stored, exists, err := readSettings(c.dataDir)
	switch {
	case err != nil:
	case !exists:
		err = found(c.dataDir, want)
	case stored.Role == member.Agent:
		err = fmt.Errorf("%s is an agent's, for `wake join`; to found a cluster, pass another --data-dir", c.dataDir)
	case stored != want:
		err = fmt.Errorf("this cluster was made with --pod-cidr %s --service-cidr %s, which cannot change; pass those, or use another --data-dir",
			stored.PodCIDR, stored.ServiceCIDR)
	}
	if err != nil {
		return nil, err
	}
	return pki.Load(filepath.Join(c.dataDir, keysDir))
}

// found writes the settings last, so a crash before that leaves a directory that is founded again.
func found(dir string, s settings) error {
	keys := filepath.Join(dir, keysDir)
	if _, err := os.Stat(keys); errors.Is(err, fs.ErrNotExist) {
		if err := pki.Create(keys); err != nil {
			return fmt.Errorf("making the cluster's keys: %w", err)
		}
	}
	return s.write(dir)
}
