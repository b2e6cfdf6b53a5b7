package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"wake/ops/client"
	"wake/ops/render"
	"wake/ops/terminal"
	"wake/schemas/event"
	"wake/schemas/report"
)

func diffCommand() *cobra.Command {
	var q client.DiffQuery
	cmd := &cobra.Command{
		Use:   "diff FROM [TO] [KIND[/NAME]]",
		Short: "Show what differs between two moments",
		Long: `Show what differs between two moments, or between one and now. A moment is a sequence, an RFC 3339 time,
or an age such as 10m. As with diff, the exit code is 0 for no difference, 1 for some, and 2 for trouble.`,
		Example: `  wake diff 1h                        # this namespace, an hour ago and now
  wake diff 812 960 deployment/hello  # one object, after two events
  wake diff 10m namespace/shop        # a namespace, and all that is in it
  wake diff 24h configmaps -A         # one kind, everywhere`,
		Annotations: map[string]string{answersWithOne: "true"},
		Args:        cobra.RangeArgs(1, 4),
	}
	connect, output := connectionFlags(cmd), outputFlag(cmd, "json prints an object a line, with its fields and its diff")
	cmd.RunE = interruptible(func(ctx context.Context, args []string) error {
		if q.From, args = args[0], args[1:]; len(args) > 0 && namesMoment(args[0]) {
			q.To, args = args[0], args[1:]
		}
		q.Target = strings.Join(args, "/")
		c, err := connect()
		if err != nil {
			return err
		}
		return printDiff(ctx, c, q, output)
	})
	cmd.Flags().BoolVarP(&q.AllNamespaces, "all-namespaces", "A", false, "compare every namespace, and objects that have none")
	return cmd
}

// namesMoment also takes a mistyped moment, so that the error is about that: no kind's name starts with a digit.
func namesMoment(arg string) bool {
	_, err := event.ParseWhen(arg, time.Now())
	return err == nil || strings.IndexAny(arg, "0123456789") == 0
}

func printDiff(ctx context.Context, c *client.Client, q client.DiffQuery, output *format) error {
	page, differ := terminal.NewPage(os.Stdout), false
	var forbidden []string
	err := c.Diff(ctx, q, func(d report.Difference) error {
		if d.Change == report.ResourceForbidden {
			forbidden = append(forbidden, d.Resource)
			return nil
		}
		if differ = true; output.isJSON() {
			return printJSON(d)
		}
		render.Difference(page, d)
		return page.Err()
	})
	if render.Uncompared(terminal.NewPage(os.Stderr), forbidden); err == nil && differ {
		return exitCode(1)
	}
	return err
}
