package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"wake/ops/render"
	"wake/ops/terminal"
)

func unsubscribeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unsubscribe NAME",
		Short: "End a subscription, and its credentials with it",
		Args:  cobra.ExactArgs(1),
	}
	connect, output := connectionFlags(cmd), outputFlag(cmd, "json prints the subscription as it ended")
	cmd.RunE = interruptible(func(ctx context.Context, args []string) error {
		c, err := connect()
		if err != nil {
			return err
		}
		ended, err := c.Unsubscribe(ctx, args[0])
		if err != nil {
			return err
		}
		if output.isJSON() {
			return printJSON(ended)
		}
		page := terminal.NewPage(os.Stdout)
		render.Unsubscribed(page, ended)
		return page.Err()
	})
	return cmd
}
