package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"wake/ops/render"
)

func blameCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "blame KIND/NAME",
		Short:   "Show who last set each field of an object, and when",
		Example: "  wake blame deployment/hello  # even a deleted one",
		Args:    cobra.RangeArgs(1, 2),
	}
	connect, output := connectionFlags(cmd), outputFlag(cmd, "json prints one document, with whole values")
	cmd.RunE = interruptible(func(ctx context.Context, args []string) error {
		c, err := connect()
		if err != nil {
			return err
		}
		blame, err := c.Blame(ctx, strings.Join(args, "/"))
		if err != nil {
			return err
		}
		return show(output, blame, render.Blame)
	})
	return cmd
}
