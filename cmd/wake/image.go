package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"wake/ops/client"
	"wake/ops/terminal"
)

func imageCommand() *cobra.Command {
	var nodes []string
	load := &cobra.Command{
		Use:   "import FILE",
		Short: "Load an image archive (OCI or docker save; - for standard input) into the nodes, with no registry",
		Args:  cobra.ExactArgs(1),
	}
	load.Flags().StringSliceVar(&nodes, "node", nil, "import only into this `NODE`; repeatable")
	connect := connectionFlags(load)
	load.RunE = interruptible(func(ctx context.Context, args []string) error {
		c, err := connect()
		if err == nil && len(nodes) == 0 {
			nodes, err = c.AgentNodes(ctx)
		}
		if err != nil {
			return err
		}
		if args[0] == "-" && len(nodes) > 1 {
			return fmt.Errorf("standard input can go to one node, and there are %d; name a file, or pass --node", len(nodes))
		}
		for _, node := range nodes {
			if err := importFile(ctx, c, node, args[0]); err != nil {
				return err
			}
		}
		return nil
	})
	cmd := group("image", "Manage the nodes' images")
	cmd.AddCommand(load)
	return cmd
}

func importFile(ctx context.Context, c *client.Client, node, path string) (err error) {
	archive := os.Stdin
	if path != "-" {
		if archive, err = os.Open(path); err != nil {
			return err
		}
		defer archive.Close()
	}
	names, err := c.ImportImages(ctx, node, archive)
	for _, name := range names {
		fmt.Printf("%s imported into %s\n", terminal.Printable(name), node)
	}
	return err
}
