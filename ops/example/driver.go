package example

import (
	"context"
	"io"
	"runtime"
)

// WriteDriverArchive is WriteArchive for wake.local/driver:1, the image of package wake/ops/example/driver.
func WriteDriverArchive(ctx context.Context, w io.Writer) error {
	return writeArchive(ctx, w, "wake.local/driver:1", runtime.GOARCH, "driver", nil)
}
