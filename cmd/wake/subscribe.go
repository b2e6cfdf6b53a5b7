package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"wake/ops/render"
	"wake/ops/terminal"
	"wake/schemas/report"
)

func subscribeCommand() *cobra.Command {
	var (
		request       report.SubscribeRequest
		allNamespaces bool
	)
	cmd := &cobra.Command{
		Use:   "subscribe NAME (--webhook URL | --nats)",
		Short: "Send events to another program, in order and at least once",
		Example: `  wake subscribe audit -A --since 0 --webhook https://example.com/events  # all of history, and what follows
  wake subscribe crashes --type ContainerExited --nats                    # for any NATS client to pull`,
		Args: cobra.ExactArgs(1),
	}
	connect, output := connectionFlags(cmd), outputFlag(cmd, "json prints the subscription with its secret")
	cmd.RunE = interruptible(func(ctx context.Context, args []string) error {
		c, err := connect()
		if err != nil {
			return err
		}
		request.Name = args[0]
		made, err := c.Subscribe(ctx, request, allNamespaces)
		if err != nil {
			return err
		}
		if output.isJSON() {
			return printJSON(made)
		}
		page := terminal.NewPage(os.Stdout)
		render.Subscribed(page, made)
		return page.Err()
	})
	flags := cmd.Flags()
	flags.BoolVarP(&allNamespaces, "all-namespaces", "A", false, "include every namespace, and objects that have none")
	flags.StringSliceVar(&request.Types, "type", nil, "send only events of this `TYPE`, such as PodScheduled; repeatable")
	flags.StringVar(&request.Since, "since", "", "start after `WHEN`: a sequence, an RFC 3339 time, or an age such as 10m (default: now)")
	flags.StringVar(&request.Webhook, "webhook", "", "POST each event to this `URL`, as a signed CloudEvent")
	flags.BoolVar(&request.NATS, "nats", false, "print credentials with which a NATS client pulls the events")
	cmd.MarkFlagsOneRequired("webhook", "nats")
	cmd.MarkFlagsMutuallyExclusive("webhook", "nats")
	return cmd
}
