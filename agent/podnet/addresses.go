package podnet

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// Addresses gives the address of each attached pod, whether or not its status has it yet.
func (n *Network) Addresses() (map[types.UID]netip.Addr, error) {
	dir := filepath.Join(n.attachments.leaseRoot(), networkName)
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list the pods' addresses: %w", err)
	}
	addresses := map[types.UID]netip.Addr{}
	for _, file := range files {
		address, err := netip.ParseAddr(file.Name())
		if err != nil {
			continue // host-local's lock, or its note of the last address given
		}
		lease, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			return nil, fmt.Errorf("cannot tell which pod has %s: %w", address, err)
		}
		if holder := strings.Fields(string(lease)); len(holder) > 0 {
			addresses[types.UID(holder[0])] = address
		}
	}
	return addresses, nil
}
