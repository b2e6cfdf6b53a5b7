package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"

	"wake/events/durable"
	"wake/ops/join"
	"wake/ops/pki"
	"wake/schemas/member"
)

// What a data directory holds, besides the store's folders and the files of package join.
const (
	settingsFile   = "cluster.json"
	pidFile        = "pid"
	kubeconfigFile = "kubeconfig"
	keysDir        = "pki"
	queuesDir      = "queues"
	agentDir       = "agent"
)

// dataFormat numbers the arrangement of a data directory.
const dataFormat = 1

// founder is the role of the server that runs `wake up`.
const founder member.Role = ""

// settings are what a data directory was made for.
type settings struct {
	Format int         `json:"format"`
	Role   member.Role `json:"role,omitempty"`
	// An agent is told the ranges at each start.
	PodCIDR     netip.Prefix `json:"podCIDR,omitzero"`
	ServiceCIDR netip.Prefix `json:"serviceCIDR,omitzero"`
	// Joined is zero for a founder that holds the log alone, and for an agent that has been removed.
	Joined joined `json:"joined,omitzero"`
	// Replicated is set once a founder has handed its log over to the replicas.
	Replicated bool `json:"replicated,omitempty"`
	// Removed is set once a server has learnt that it has been.
	Removed bool `json:"removed,omitempty"`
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
	switch {
	case s.Format > dataFormat: // whose other fields need not make sense here
		return s, true, fmt.Errorf("%s has format %d, and this Wake reads format %d; use a newer one", dir, s.Format, dataFormat)
	case err != nil:
		return s, true, fmt.Errorf("reading %s: %w", path, err)
	case s.Format != dataFormat:
		return s, true, fmt.Errorf("%s names no format of Wake's; is %s the right --data-dir?", path, dir)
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

// checkServer says why a server may not start with c.
func (s settings) checkServer(c config) error {
	switch several := s.Joined != (joined{}); {
	case s.Removed:
		return fmt.Errorf("%w; to join again, pass a new --token and another --data-dir than %s, which keeps the history until you delete it", join.ErrRemoved, c.dataDir)
	case several && s.Joined.Node != c.node.NodeName:
		return s.Joined.renamed(c.node.NodeName)
	case several && c.natsPort == 0:
		return errors.New("--nats-port: it cannot be off on one of several servers, since the others' agents connect there")
	}
	return nil
}

func (j joined) renamed(name string) error {
	return fmt.Errorf("--node-name: this machine joined as %s, which cannot change to %s; pass the old name", j.Node, name)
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
	case stored.Role == member.Server:
		err = fmt.Errorf("%s is that of a server which joined its cluster; start it with the same `wake join` as before", c.dataDir)
	case stored.PodCIDR != want.PodCIDR || stored.ServiceCIDR != want.ServiceCIDR:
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
