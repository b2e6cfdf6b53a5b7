package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"wake/events/durable"
	"wake/ops/backup"
	"wake/ops/render"
	"wake/ops/terminal"
	"wake/schemas/report"
)

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save the running cluster, its history and its keys, for \"wake up --restore\"",
		Long: `Save the running cluster, its history and its keys, for "wake up --restore".
FILE may be an earlier backup, which only a whole one replaces. With -, the backup goes to standard output and nothing else does.`,
		Args: cobra.ExactArgs(1),
	}
	connect, output := connectionFlags(cmd), outputFlag(cmd, "json describes the backup in one document")
	cmd.RunE = interruptible(func(ctx context.Context, args []string) error {
		c, err := connect()
		if err != nil {
			return err
		}
		var taken *report.Backup
		take := func(out io.Writer) (err error) {
			taken, err = c.Backup(ctx, out)
			return err
		}
		path := args[0]
		if path == "-" {
			if terminal.Is(os.Stdout) {
				return errors.New("a backup is not for a terminal; name a file, or redirect it")
			}
			return take(os.Stdout)
		}
		if err := backup.MayReplace(path); err != nil {
			return err
		}
		if err := durable.Write(path, take); err != nil {
			return fmt.Errorf("%s was not written: %w", path, err)
		}
		return show(output, taken, render.Backup)
	})
	return cmd
}
