package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"wake/ops/client"
	"wake/ops/render"
	"wake/ops/terminal"
	"wake/projections/why"
	"wake/schemas/report"
)

func whyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why KIND/NAME",
		Short: "Say who is behind an object's fate, and what holds it up",
		Example: `  wake why pod/hello-d87759d4d-kghk7   # why it was made, restarted or deleted
  wake why deployment/hello            # what its rollout is stuck on
  wake why service/web                 # why it gets no traffic
  wake why service/web --from client   # whether NetworkPolicies let that pod call it
  wake why ingress/shop --at 10m       # where its requests broke off ten minutes ago`,
		Args: cobra.RangeArgs(1, 2),
	}
	connect := connectionFlags(cmd)
	output := outputFlag(cmd, "json prints the chain's events, root first, one a line; report prints the whole answer as JSON", "report")
	var q client.WhyQuery
	cmd.Flags().IntVar(&q.Restarts, "restarts", why.DefaultRestarts, "list a pod's last `N` restarts")
	cmd.Flags().StringVar(&q.At, "at", "", "answer as of a past `MOMENT`: a sequence, an RFC 3339 time, or a duration before now")
	cmd.Flags().StringVar(&q.From, "from", "", "follow a request to a Service from this `[NAMESPACE/]POD`")
	cmd.RunE = interruptible(func(ctx context.Context, args []string) error {
		c, err := connect()
		if err != nil {
			return err
		}
		q.Target, q.From = strings.Join(args, "/"), strings.TrimPrefix(q.From, "pod/")
		switch answer, err := c.WhyWith(ctx, q); {
		case err != nil:
			return err
		case output.isJSON():
			return printJSON(answer.Events()...)
		case output.chosen != "":
			return printJSON(answer)
		default:
			return show(output, answer, func(page *terminal.Page, w *report.Why) { render.Why(page, w, time.Now()) })
		}
	})
	return cmd
}
