package containers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	diffapi "github.com/containerd/containerd/api/services/diff/v1"
	"github.com/containerd/containerd/api/types"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
)

// syncLayers intercepts calls to containerd, and puts each layer on the disk between its unpacking and its commit.
// containerd syncs only its record of a layer, so a power cut would leave an image of empty files for good.
// Version 1.6 has no option for this.
func syncLayers(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	err := invoke(ctx, method, request, reply, conn, options...)
	if apply, ok := request.(*diffapi.ApplyRequest); ok {
		for _, mount := range apply.GetMounts() {
			if err == nil {
				err = syncFilesystem(writableDir(mount))
			}
		}
	}
	return err
}

// writableDir is where the writes to a snapshot's mount land.
func writableDir(mount *types.Mount) string {
	for _, option := range mount.GetOptions() {
		if dir, ok := strings.CutPrefix(option, "upperdir="); ok {
			return dir
		}
	}
	return mount.GetSource()
}

func syncFilesystem(dir string) error {
	file, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) { // the snapshotter's mounts are not folders of this host
		return nil
	} else if err == nil {
		err = errors.Join(unix.Syncfs(int(file.Fd())), file.Close())
	}
	if err != nil {
		return fmt.Errorf("writing an image's layer to the disk: %w", err)
	}
	return nil
}
