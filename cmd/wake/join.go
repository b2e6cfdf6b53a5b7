package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"wake/ops/cluster"
)

func joinCommand() *cobra.Command {
	o := cluster.DefaultOptions()
	cmd := &cobra.Command{
		Use:   "join https://HOST:6443 --token TOKEN",
		Short: "Run this machine as a node of another's cluster, in the foreground",
		Long: `Run this machine as a node of another's cluster, in the foreground. It waits for a server that is down.
The token says whether it is an agent or a server; an agent has no use for the flags of ports, credentials and the log.
Run the same command at every boot, though the token is spent. Pods keep running when it stops; "wake down" removes them.`,
		Args: cobra.ExactArgs(1),
	}
	logging := machineFlags(cmd, &o)
	token := cmd.Flags().String("token", "", "what \"wake token create\" printed; needed only until the machine has joined")
	cmd.RunE = interruptible(func(ctx context.Context, args []string) error {
		cluster.LogTo(os.Stderr, *logging)
		return cluster.Join(ctx, args[0], *token, o)
	})
	return cmd
}
