package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"wake/ops/client"
	"wake/ops/otlp"
	"wake/ops/render"
	"wake/ops/terminal"
	"wake/ops/ui"
	"wake/schemas/event"
	"wake/schemas/report"
)

// replaying is the command's flags, and then its connection.
type replaying struct {
	*client.Client
	query       client.RolloutQuery
	output      *format
	pace        terminal.Pace
	list, check bool
	since       string
}

func replayCommand() *cobra.Command {
	r := &replaying{}
	cmd := &cobra.Command{
		Use:   "replay (deployment|statefulset|daemonset)/NAME",
		Short: "Show a rollout from its request to its last ready endpoint",
		Example: `  wake replay deployment/hello                 # the latest rollout, even of a deleted Deployment
  wake replay deployment/hello --list          # every revision, with its author and outcome
  wake replay deployment/hello --revision 2 --speed 0.1
  wake replay deployment/hello -o html > rollout.html
  wake replay deployment/hello --check         # do the reactors still decide the same?
  wake replay --check --since 24h              # the same for every decision of a day`,
		Args: cobra.MaximumNArgs(2),
	}
	connect := connectionFlags(cmd)
	r.output = outputFlag(cmd, "json prints an event, a revision or a verdict a line; otlp prints an OpenTelemetry trace, and html a page that needs no other file", "otlp", "html")
	cmd.RunE = interruptible(func(ctx context.Context, args []string) (err error) {
		r.query.Target = strings.Join(args, "/")
		if err = r.validate(cmd.Flags().Changed); err == nil {
			r.Client, err = connect()
		}
		switch {
		case err != nil:
			return err
		case r.list:
			return r.printList(ctx)
		case r.check:
			return r.printCheck(ctx)
		}
		return r.printReplay(ctx)
	})
	flags := cmd.Flags()
	flags.IntVar(&r.query.Revision, "revision", 0, "replay revision `N` instead of the latest")
	flags.Uint64Var((*uint64)(&r.query.Request), "request", 0, "replay the rollout that event `SEQ` asked for, as --list shows it")
	flags.BoolVar(&r.list, "list", false, "list every rollout")
	flags.Float64Var(&r.pace.Speed, "speed", 0, "play it back, `FACTOR` times as fast as it happened")
	flags.BoolVar(&r.check, "check", false, "run the reactors again on each decision's recorded input, and exit 1 if any differs")
	flags.StringVar(&r.since, "since", "", "with --check and no workload, check only what came after `WHEN`")
	cmd.MarkFlagsMutuallyExclusive("list", "revision", "request", "since")
	cmd.MarkFlagsMutuallyExclusive("list", "check", "speed")
	return cmd
}

func (r *replaying) validate(given func(flag string) bool) error {
	switch whole := r.query.Target == ""; {
	case whole && (!r.check || given("revision") || given("request")):
		return errors.New("name a Deployment, StatefulSet or DaemonSet, as in `wake replay deployment/hello`")
	case !whole && given("since"):
		return errors.New("--since is for --check with no workload")
	case given("revision") && r.query.Revision < 1:
		return errors.New("--revision counts from 1")
	case given("speed") && !(r.pace.Speed > 0):
		return errors.New("--speed must be more than 0; 1 is as fast as it happened")
	case r.output.chosen != "" && !r.output.isJSON() && (r.list || r.check || given("speed")):
		return fmt.Errorf("-o %s does not go with --list, --check or --speed", r.output)
	}
	return nil
}

func (r *replaying) printList(ctx context.Context) error {
	all, err := r.Rollouts(ctx, r.query.Target)
	if err != nil {
		return err
	} else if r.output.isJSON() {
		return printJSON(all...)
	}
	return show(r.output, all, render.Rollouts)
}

// find fixes which rollout is meant, so that one that begins meanwhile cannot take its place.
func (r *replaying) find(ctx context.Context) (*report.Replay, error) {
	replay, err := r.Replay(ctx, r.query)
	if err == nil {
		r.query.Revision, r.query.Request = 0, replay.Request.Event
	}
	return replay, err
}

func (r *replaying) printReplay(ctx context.Context) error {
	replay, err := r.find(ctx)
	switch {
	case err != nil:
		return err
	case r.output.chosen == "":
		return render.Replay(terminal.NewPage(os.Stdout), replay, func(t time.Time) error { return r.pace.Reach(ctx, t) })
	case r.output.chosen == "html":
		return r.printPage(ctx, replay)
	case !r.output.isJSON():
		render.Omissions(terminal.NewPage(os.Stderr), replay)
		return printJSON(otlp.Rollout(replay))
	}
	render.Hidden(terminal.NewPage(os.Stderr), replay.Hidden)
	return r.ReplayEvents(ctx, r.query, func(line []byte) error {
		var ev event.Event
		if err := json.Unmarshal(line, &ev); err != nil {
			return err
		}
		if err := r.pace.Reach(ctx, ev.Time.Time); err != nil {
			return err
		}
		return printLine(line)
	})
}

func (r *replaying) printPage(ctx context.Context, replay *report.Replay) error {
	// A timeline's end is exclusive, and a rollout's last event may be at it.
	conditions, err := r.Conditions(ctx, replay.Subject, replay.Request.Time, replay.Until.Add(time.Millisecond))
	if err != nil {
		return err
	}
	return ui.WriteRollout(os.Stdout, replay, conditions)
}

func (r *replaying) printCheck(ctx context.Context) error {
	page, progress, tally := terminal.NewPage(os.Stdout), terminal.NewProgress(os.Stderr), &render.Tally{}
	err := r.verdicts(ctx, func(v report.Verdict) error {
		if tally.Add(v); r.output.isJSON() {
			return printJSON(v)
		}
		if !v.Same {
			progress.Clear()
			render.Disagreement(page, v)
		}
		progress.Showf("checked %d decisions, up to event %d", tally.Decisions, v.Event)
		return page.Err()
	})
	if progress.Clear(); err != nil {
		return err
	}
	if !r.output.isJSON() {
		render.Verdicts(page, tally)
	}
	if tally.Differ > 0 {
		return exitCode(1)
	}
	return page.Err()
}

func (r *replaying) verdicts(ctx context.Context, use func(report.Verdict) error) error {
	if r.query.Target == "" {
		return r.CheckLog(ctx, r.since, use)
	}
	replay, err := r.find(ctx)
	if err != nil {
		return err
	}
	render.Hidden(terminal.NewPage(os.Stderr), replay.Hidden)
	return r.CheckRollout(ctx, r.query, use)
}
