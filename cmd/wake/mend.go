package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"wake/ops/cluster"
)

func mendCommand() *cobra.Command {
	o := cluster.DefaultOptions()
	cmd := &cobra.Command{
		Use:   "mend",
		Short: "Have this server get the log anew from its peers",
		Long: `Have this server get the log anew from its peers, because its own copy is damaged. This stops the server, if it runs,
and sets its copy aside. Its pods keep running. Then start it as at any boot, unless systemd does.`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().StringVar(&o.DataDir, "data-dir", o.DataDir, "as given to wake up or wake join")
	cmd.RunE = interruptible(func(ctx context.Context, _ []string) error {
		setAside, err := cluster.Mend(ctx, o)
		if err == nil {
			fmt.Printf("This server is stopped. Start it as at any boot, unless systemd does, and it gets the log from its peers.\nDelete its old copy, %s, once `wake status` counts it as a replica.\n", setAside)
		}
		return err
	})
	return cmd
}
