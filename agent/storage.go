package agent

import (
	"context"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"wake/agent/csi"
	"wake/agent/volumes"
)

func (c Config) volumeFolder() volumes.Folder { return volumes.Folder(filepath.Join(c.Dir, "volumes")) }

func (c Config) csiFolders() csi.Folders {
	return csi.Folders{Dir: filepath.Join(c.Dir, "csi"), Root: csi.KubeletDir}
}

// serveStorage starts the parts that look after the volumes which outlast pods.
func (a *agent) serveStorage(ctx context.Context, parts *errgroup.Group) (err error) {
	a.storage.Folder = a.volumeFolder()
	if a.storage.Drivers, err = csi.Open(a.link, a.csiFolders()); err != nil {
		return err
	}
	parts.Go(func() error { a.storage.Drivers.Run(ctx); return nil })
	parts.Go(func() error { a.storage.Folder.Reclaim(ctx, a.link); return nil })
	return nil
}
