package main

import (
	"context"

	"github.com/spf13/cobra"

	"wake/ops/render"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the leader, the log's head, each machine's lag, and disk use",
		Args:  cobra.NoArgs,
	}
	connect, output := connectionFlags(cmd), outputFlag(cmd, "json prints one document")
	cmd.RunE = interruptible(func(ctx context.Context, _ []string) error {
		c, err := connect()
		if err != nil {
			return err
		}
		status, err := c.Status(ctx)
		if err != nil {
			return err
		}
		return show(output, status, render.Status)
	})
	return cmd
}
