package main

import (
	"context"

	"github.com/spf13/cobra"

	"wake/ops/render"
)

func nodeCommand() *cobra.Command {
	remove := &cobra.Command{
		Use:   "remove NAME",
		Short: "Revoke a machine at once, delete its Node, and free its name",
		Long: `Revoke a machine at once, delete its Node, and free its name.
Its pods are replaced elsewhere with no grace; run "wake kubectl drain NAME" first to move them gently.`,
		Args: cobra.ExactArgs(1),
	}
	connect, output := connectionFlags(remove), outputFlag(remove, "json prints the events that record it")
	remove.RunE = interruptible(func(ctx context.Context, args []string) error {
		c, err := connect()
		if err != nil {
			return err
		}
		removal, err := c.RemoveNode(ctx, args[0])
		if err != nil {
			return err
		}
		return show(output, removal, render.Removal)
	})
	cmd := group("node", "Manage the cluster's machines")
	cmd.AddCommand(remove)
	return cmd
}
