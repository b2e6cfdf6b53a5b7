package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"wake/ops/render"
	"wake/ops/terminal"
)

func subscriptionsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "subscriptions",
		Short: "List subscriptions, with each one's lag and last error",
		Args:  cobra.NoArgs,
	}
	connect, output := connectionFlags(cmd), outputFlag(cmd, "json prints one subscription a line")
	cmd.RunE = interruptible(func(ctx context.Context, _ []string) error {
		c, err := connect()
		if err != nil {
			return err
		}
		all, err := c.Subscriptions(ctx)
		switch {
		case err != nil:
			return err
		case output.isJSON():
			return printJSON(all...)
		case len(all) == 0:
			fmt.Fprintln(os.Stderr, "No subscriptions found.")
			return nil
		}
		page := terminal.NewPage(os.Stdout)
		render.Subscriptions(page, all)
		return page.Err()
	})
	return cmd
}
