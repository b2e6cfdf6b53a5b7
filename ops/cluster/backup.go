package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"wake/events/durable"
	"wake/ops/backup"
	"wake/reactors/apiserver/store"
	"wake/schemas"
	"wake/schemas/event"
)

// A restore builds a whole data directory in stagingDir, and writes originFile there last. Before that, a crash loses
// only the work. After it, every start goes on moving what was built into place, originFile last again.
const (
	stagingDir = "restoring"
	originFile = "restored.json"
)

// origin is the backup that a data directory was restored from.
type origin struct {
	Path     string     `json:"path"`
	Checksum event.Hash `json:"checksum"`
}

// describe gives what a backup holds besides streams.
func (c config) describe() (backup.Cluster, error) {
	keys, err := durable.ReadDir(filepath.Join(c.dataDir, keysDir))
	return backup.Cluster{Server: c.node.NodeName, Version: Version, PodCIDR: c.node.PodCIDR, ServiceCIDR: c.node.ServiceCIDR, Keys: keys}, err
}

// restore acts on --restore, and finishes a restore that was cut short. It touches nothing unless the backup is whole.
func (c config) restore(ctx context.Context) error {
	file, err := c.dueBackup()
	if err == nil && file != nil {
		defer file.Close()
		err = c.whileLocked(func() error { return c.stage(ctx, file) })
	}
	if err == nil && c.has(stagingDir, originFile) {
		err = c.whileLocked(c.adoptStaged)
	}
	if err != nil {
		return fmt.Errorf("--restore: %w", err)
	}
	return nil
}

func (c config) has(path ...string) bool {
	_, err := os.Lstat(filepath.Join(c.dataDir, filepath.Join(path...)))
	return err == nil
}

func (c config) whileLocked(work func() error) error {
	release, err := c.claimMachine()
	if err != nil {
		return err
	}
	defer release()
	return work()
}

// dueBackup opens the file to restore, or gives nil if there is none or that has been done.
func (c config) dueBackup() (*backup.File, error) {
	switch {
	case c.backup == "":
		return nil, nil
	case c.has(stagingDir, originFile):
		return nil, c.checkOrigin(filepath.Join(c.dataDir, stagingDir, originFile))
	case c.has(originFile) && c.has(settingsFile):
		return nil, c.checkOrigin(filepath.Join(c.dataDir, originFile))
	}
	if err := c.checkUnused(); err != nil {
		return nil, err
	}
	file, err := backup.Open(c.backup)
	if err == nil && (file.PodCIDR != c.node.PodCIDR || file.ServiceCIDR != c.node.ServiceCIDR) {
		return nil, errors.Join(fmt.Errorf("that cluster was made with --pod-cidr %s --service-cidr %s, which cannot change; pass those",
			file.PodCIDR, file.ServiceCIDR), file.Close())
	}
	return file, err
}

// checkOrigin lets a machine boot whose backup has since been put away, as a file that holds the keys should be.
func (c config) checkOrigin(path string) error {
	var was origin
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &was)
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	switch sum, err := backup.Checksum(c.backup); {
	case errors.Is(err, fs.ErrNotExist) && c.backup == was.Path:
	case err != nil:
		return err
	case sum != was.Checksum:
		return fmt.Errorf("%s was restored from another backup than %s is now; %s", c.dataDir, c.backup, whatElse)
	}
	return nil
}

const whatElse = "to start what is there, leave out --restore; to restore, pass an empty --data-dir"

func (c config) checkUnused() error {
	entries, err := os.ReadDir(c.dataDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if name := entry.Name(); name == settingsFile || name == keysDir || store.Keeps(name) {
			return fmt.Errorf("%s is in use: it has %s; %s", c.dataDir, name, whatElse)
		}
	}
	return err
}

func (c config) stage(ctx context.Context, file *backup.File) error {
	staged := c
	staged.dataDir = filepath.Join(c.dataDir, stagingDir)
	// The first look was without the lock.
	if err := c.checkUnused(); err != nil {
		return err
	}
	if err := os.RemoveAll(staged.dataDir); err != nil {
		return err
	}
	slog.Info("restoring", "backup", c.backup, "taken", file.Taken, "event", file.Report.Last)
	if err := staged.build(ctx, file); err != nil {
		return errors.Join(err, os.RemoveAll(staged.dataDir))
	}
	return nil
}

func (c config) build(ctx context.Context, file *backup.File) error {
	if err := os.Mkdir(c.dataDir, 0o700); err != nil {
		return err
	}
	if err := durable.WriteDir(filepath.Join(c.dataDir, keysDir), file.Keys); err != nil {
		return err
	}
	keys, err := openDataDir(c)
	if err != nil {
		return err
	}
	if err := file.Restore(ctx, store.Config{Dir: c.dataDir, Server: c.node.NodeName, SealingKey: keys.Sealing, Catalog: schemas.Builtin}); err != nil {
		return err
	}
	content, err := json.Marshal(origin{c.backup, file.Report.Checksum})
	if err := errors.Join(err, durable.SyncFilesystem(c.dataDir)); err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(c.dataDir, originFile), append(content, '\n'))
}

func (c config) adoptStaged() error {
	staging := filepath.Join(c.dataDir, stagingDir)
	move := func(name string) error {
		return durable.Rename(filepath.Join(staging, name), filepath.Join(c.dataDir, name))
	}
	entries, err := os.ReadDir(staging)
	for _, entry := range entries {
		if err == nil && entry.Name() != originFile {
			err = move(entry.Name())
		}
	}
	if err == nil {
		err = move(originFile)
	}
	if err != nil {
		return err
	}
	return os.Remove(staging)
}
