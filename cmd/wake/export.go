package main

import (
	"bufio"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"wake/ops/terminal"
)

func exportCommand() *cobra.Command {
	var since, until string
	cmd := &cobra.Command{
		Use:     "export",
		Short:   "Print a range of the log in a form that can be checked offline",
		Example: "  wake export --since 24h > audit.jsonl\n  wake verify audit.jsonl",
		Args:    cobra.NoArgs,
	}
	connect := connectionFlags(cmd)
	outputFlag(cmd, "an export is always JSON Lines")
	cmd.RunE = interruptible(func(ctx context.Context, _ []string) error {
		c, err := connect()
		if err != nil {
			return err
		}
		if terminal.Is(os.Stdout) {
			return c.Export(ctx, since, until, printLine)
		}
		out, progress, count := bufio.NewWriter(os.Stdout), terminal.NewProgress(os.Stderr), 0
		defer progress.Clear()
		err = c.Export(ctx, since, until, func(line []byte) error {
			count++
			progress.Showf("Exported %d events", count)
			_, err := out.Write(line)
			return err
		})
		return errors.Join(err, out.Flush())
	})
	cmd.Flags().StringVar(&since, "since", "", "start after `WHEN`: a sequence, an RFC 3339 time, or an age such as 10m")
	cmd.Flags().StringVar(&until, "until", "", "end at `WHEN` (default: now)")
	return cmd
}
