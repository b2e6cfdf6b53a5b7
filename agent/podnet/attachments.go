package podnet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/types"

	"wake/agent/netfilter"
)

// portmapSection is the chain that the portmap plugin makes for all its users, and never removes.
var portmapSection = netfilter.Section{Table: "nat", Prefix: "CNI-HOSTPORT-DNAT"}

// attachments is the pods that the plugins know of. Each is recorded before they add it and forgotten after
// they delete it, so a crash at any step leaves enough to undo it. No file is synced: after a power cut, no
// attachment is left.
type attachments struct{ dir string }

func attachmentsIn(dir string) attachments { return attachments{filepath.Join(dir, "network")} }

func (all attachments) records() string     { return filepath.Join(all.dir, "pods") }
func (all attachments) leaseRoot() string   { return filepath.Join(all.dir, "leases") }
func (all attachments) portmapUsed() string { return filepath.Join(all.dir, "portmap-used") }

func (all attachments) record(uid types.UID) string {
	return filepath.Join(all.records(), url.PathEscape(string(uid))+".json")
}

func (all attachments) attach(ctx context.Context, a attachment) (netip.Addr, error) {
	call, err := all.invoke(a)
	if err != nil {
		return netip.Addr{}, err
	}
	if err := all.write(a); err != nil {
		return netip.Addr{}, fmt.Errorf("cannot record the pod's network: %w", err)
	}
	return call.add(ctx)
}

func (all attachments) write(a attachment) error {
	encoded, err := json.Marshal(a)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(all.records(), 0o700); err != nil {
		return err
	}
	if len(a.HostPorts) > 0 {
		if err := os.WriteFile(all.portmapUsed(), nil, 0o600); err != nil {
			return err
		}
	}
	return os.WriteFile(all.record(a.UID), encoded, 0o600)
}

// read finds a pod's record. One that is cut short counts as none, and is removed: either the plugins never
// ran, or the machine has since restarted.
func (all attachments) read(uid types.UID) (a attachment, found bool, err error) {
	encoded, err := os.ReadFile(all.record(uid))
	if errors.Is(err, fs.ErrNotExist) {
		return a, false, nil
	} else if err != nil {
		return a, false, err
	}
	if json.Unmarshal(encoded, &a) != nil {
		return a, false, os.Remove(all.record(uid))
	}
	return a, true, nil
}

func (all attachments) list() ([]attachment, error) {
	files, err := os.ReadDir(all.records())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var list []attachment
	for _, file := range files {
		a, found, err := all.read(types.UID(strings.TrimSuffix(file.Name(), ".json")))
		if err != nil {
			return nil, err
		}
		if found {
			list = append(list, a)
		}
	}
	return list, nil
}

func (all attachments) detach(ctx context.Context, uid types.UID) error {
	a, found, err := all.read(uid)
	if !found {
		return err
	}
	if !a.alive() {
		a.Namespace = "" // tells the plugins that there is no link to delete
	}
	call, err := all.invoke(a)
	if err != nil {
		return err
	}
	if err := call.delete(ctx); err != nil {
		return err
	}
	return os.Remove(all.record(uid))
}

// alive reports whether the pod's namespace is still pinned. A reboot leaves a plain file, or nothing.
func (a attachment) alive() bool {
	var stat unix.Statfs_t
	return unix.Statfs(a.Namespace, &stat) == nil && stat.Type == unix.NSFS_MAGIC
}

// sweep detaches the pods whose namespaces are gone.
func (all attachments) sweep(ctx context.Context) error {
	list, err := all.list()
	if err != nil {
		return err
	}
	survivors := false
	for _, a := range list {
		if a.alive() {
			survivors = true
		} else if err := all.detach(ctx, a.UID); err != nil {
			return err
		}
	}
	if survivors {
		return nil
	}
	return all.dropLeases()
}

// dropLeases frees the addresses whose records a power cut lost. host-local names a lease for its address. Its
// note of the last address given stays, so that new pods do not take those that Services may still lead to.
func (all attachments) dropLeases() error {
	dir := filepath.Join(all.leaseRoot(), networkName)
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, file := range files {
		if _, err := netip.ParseAddr(file.Name()); err != nil {
			continue
		}
		if err := os.Remove(filepath.Join(dir, file.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (all attachments) reopenHostPorts(ctx context.Context) error {
	list, err := all.list()
	errs := []error{err}
	for _, a := range list {
		if len(a.HostPorts) == 0 {
			continue
		}
		call, err := all.invoke(a)
		if err == nil {
			err = call.repeatLast(ctx)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// detachAll also removes portmap's own chain, if Wake has used it and no one else does.
func (all attachments) detachAll(ctx context.Context) error {
	list, err := all.list()
	for _, a := range list {
		err = errors.Join(err, all.detach(ctx, a.UID))
	}
	if _, unused := os.Stat(all.portmapUsed()); err != nil || unused != nil {
		return err
	}
	if others, err := portmapSection.Rules(ctx); err != nil || others > 0 {
		return err
	}
	return portmapSection.Remove(ctx)
}
