package main

import (
	"context"

	"github.com/spf13/cobra"

	"wake/ops/cluster"
)

func downCommand() *cobra.Command {
	o := cluster.DefaultOptions()
	cmd := &cobra.Command{
		Use:   "down",
		Short: "Stop Wake and remove its containers, links, rules and mounts; keep the history",
		Args:  cobra.NoArgs,
		RunE:  interruptible(func(ctx context.Context, _ []string) error { return cluster.Down(ctx, o) }),
	}
	cmd.Flags().StringVar(&o.DataDir, "data-dir", o.DataDir, "as given to wake up or wake join")
	cmd.Flags().StringVar(&o.ContainerdAddress, "containerd-address", "", "as given to wake up or wake join")
	return cmd
}
