package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"wake/ops/client"
	"wake/ops/render"
	"wake/ops/terminal"
	"wake/schemas/event"
)

func logCommand() *cobra.Command {
	var q client.LogQuery
	cmd := &cobra.Command{
		Use:   "log [KIND[/NAME]]",
		Short: "Show what happened, who did it and why",
		Example: `  wake log deployment/hello        # one object, even a deleted one
  wake log --root 812              # everything that event 812 led to
  wake log -A -f --tail 0 -o json  # every new event, as JSON Lines`,
		Args: cobra.MaximumNArgs(2),
	}
	connect, output := connectionFlags(cmd), outputFlag(cmd, "json prints each event as the log holds it, one a line")
	cmd.RunE = interruptible(func(ctx context.Context, args []string) error {
		c, err := connect()
		if err != nil {
			return err
		}
		if q.Target = strings.Join(args, "/"); output.isJSON() {
			return c.Log(ctx, q, printLine)
		}
		return printLog(ctx, c, q)
	})
	flags := cmd.Flags()
	flags.BoolVarP(&q.Follow, "follow", "f", false, "keep printing events as they happen")
	flags.BoolVarP(&q.AllNamespaces, "all-namespaces", "A", false, "include every namespace, and objects that have none")
	flags.IntVar(&q.Tail, "tail", -1, "show only the last `N` events; -1 shows all")
	flags.StringVar(&q.Since, "since", "", "show only what came after `WHEN`: a sequence, an RFC 3339 time, or an age such as 10m")
	flags.StringSliceVar(&q.Types, "type", nil, "show only events of this `TYPE`, such as PodScheduled; repeatable")
	flags.StringArrayVar(&q.Actors, "actor", nil, "show only events by this `ACTOR`, such as wake:scheduler; repeatable")
	flags.StringVar(&q.Root, "root", "", "show only the root event `SEQ` and all that it led to")
	return cmd
}

func printLog(ctx context.Context, c *client.Client, q client.LogQuery) error {
	log := render.Log{Page: terminal.NewPage(os.Stdout), Namespaces: q.AllNamespaces}
	err := c.Log(ctx, q, func(line []byte) error {
		var ev event.Event
		if err := json.Unmarshal(line, &ev); err != nil {
			return fmt.Errorf("the server sent what is not an event: %w", err)
		}
		log.Add(&ev)
		return log.Page.Err()
	})
	if err == nil && log.Shown == 0 && !q.Follow {
		fmt.Fprintln(os.Stderr, "No events found.")
	}
	return err
}
