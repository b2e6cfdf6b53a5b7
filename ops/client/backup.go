package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"wake/ops/backup"
	"wake/schemas/report"
)

// Backup copies a backup to out, and checks it on the way. Unless it succeeds, what out got is of no use.
func (c *Client) Backup(ctx context.Context, out io.Writer) (*report.Backup, error) {
	answer, err := c.do(ctx, http.MethodGet, report.BackupRoute, nil, nil)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	taken, _, err := backup.Check(io.TeeReader(explained{answer}, out))
	return taken, err
}

// explained tells a failure of the server's from one of the disk's.
type explained struct{ io.Reader }

func (e explained) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("the backup broke off, and the server's messages say why; take another: %w", err)
	}
	return n, err
}
