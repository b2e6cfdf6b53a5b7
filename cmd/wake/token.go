package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"wake/ops/render"
	"wake/schemas/member"
)

func tokenCommand() *cobra.Command {
	create := &cobra.Command{
		Use:   "create",
		Short: "Print a token with which one machine can run \"wake join\"",
		Args:  cobra.NoArgs,
	}
	role := create.Flags().String("role", string(member.Agent), "what the machine will be: an agent runs pods, and a server also holds the log and the cluster's keys")
	ttl := ttlFlag(create, time.Hour, "how long the token can be used, at most 7d")
	connect, output := connectionFlags(create), outputFlag(create, "json adds when it expires, and its name on the log")
	create.RunE = interruptible(func(ctx context.Context, _ []string) error {
		c, err := connect()
		if err != nil {
			return err
		}
		token, err := c.CreateToken(ctx, member.Role(*role), *ttl)
		if err != nil {
			return err
		}
		return show(output, token, render.Token)
	})
	cmd := group("token", "Let machines join")
	cmd.AddCommand(create)
	return cmd
}
