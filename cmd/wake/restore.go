package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"wake/ops/client"
	"wake/ops/render"
	"wake/schemas/report"
)

func restoreCommand() *cobra.Command {
	var q client.RestoreQuery
	cmd := &cobra.Command{
		Use:   "restore KIND/NAME --to WHEN",
		Short: "Bring an object, or all of a namespace, back as it was",
		Long: `Write an object again as it was at some moment, deleted or not. That appends new events; history stays as it is.
If any write would be refused, none is made.`,
		Example: `  wake restore deployment/hello --to 10m --with-config --dry-run
  wake restore namespace/shop --to 812`,
		Args: cobra.RangeArgs(1, 2),
	}
	connect, output := connectionFlags(cmd), outputFlag(cmd, "json prints the result as one document")
	cmd.RunE = interruptible(func(ctx context.Context, args []string) error {
		if q.To == "" {
			return errors.New("--to is required; `wake log KIND/NAME` lists the moments to choose from")
		}
		c, err := connect()
		if err != nil {
			return err
		}
		q.Target = strings.Join(args, "/")
		restoration, err := c.Restore(ctx, q)
		if err != nil {
			return err
		}
		return cmp.Or(show(output, restoration, render.Restoration), failIf(report.AnyRefused(restoration.Writes)))
	})
	flags := cmd.Flags()
	flags.StringVar(&q.To, "to", "", "`WHEN` to go back to: a sequence, an RFC 3339 time, or an age such as 10m")
	flags.BoolVar(&q.WithConfig, "with-config", false, "first restore the ConfigMaps and Secrets that it used then")
	flags.BoolVar(&q.DryRun, "dry-run", false, "say what would be written, and write nothing")
	return cmd
}
