package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/resource"

	"wake/ops/render"
	"wake/ops/terminal"
)

func planCommand() *cobra.Command {
	var files resource.FilenameOptions
	cmd := &cobra.Command{
		Use:   "plan -f FILE|DIR",
		Short: "Show what kubectl apply would lead to, and change nothing",
		Long: `Apply manifests to a fork of the cluster and run the real reactors on it: what changes, which pods are
replaced, and where the new ones land. Exits with 1 if anything would be refused or stay Pending.`,
		Example: "  wake plan -f deploy/\n  helm template web ./chart | wake plan -f -",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("name manifests with -f, as in `wake plan -f %s`", args[0])
			}
			return nil
		},
	}
	connect, output := connectionFlags(cmd), outputFlag(cmd, "json prints the events that would be appended, one a line")
	cmd.RunE = interruptible(func(ctx context.Context, _ []string) error {
		c, err := connect()
		if err != nil {
			return err
		}
		plan, err := c.Plan(ctx, &files)
		if err != nil {
			return err
		}
		if page := terminal.NewPage(os.Stdout); output.isJSON() {
			err = printJSON(plan.Events...)
			render.PlanFailures(terminal.NewPage(os.Stderr), plan)
		} else {
			render.Plan(page, plan)
			err = page.Err()
		}
		return cmp.Or(err, failIf(plan.Fails()))
	})
	flags := cmd.Flags()
	flags.StringSliceVarP(&files.Filenames, "filename", "f", nil, "`FILE`, folder or URL of manifests, or - for standard input; repeatable")
	flags.BoolVarP(&files.Recursive, "recursive", "R", false, "read the folders inside folders too")
	flags.StringVarP(&files.Kustomize, "kustomize", "k", "", "`DIR` of a kustomization")
	cmd.MarkFlagsOneRequired("filename", "kustomize")
	return cmd
}
