package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"wake/ops/render"
	"wake/ops/terminal"
	"wake/schemas/report"
)

func forgetCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "forget secret/NAME",
		Short: "Destroy the past values of a Secret, for good",
		Long:  "Destroy the keys of a Secret's past versions. They stay in history, without their values. The current version is spared.",
		Args:  cobra.RangeArgs(1, 2),
	}
	connect, output := connectionFlags(cmd), outputFlag(cmd, "json prints the result as one document")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := connect()
		if err != nil {
			return err
		}
		target := strings.Join(args, "/")
		f, err := c.Forget(cmd.Context(), target, !yes)
		if err == nil && !yes && len(f.Versions) > 0 {
			if err = confirmForgetting(f); err == nil {
				f, err = c.Forget(cmd.Context(), target, false)
			}
		}
		if err != nil {
			return err
		}
		return show(output, f, render.Forgetting)
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return cmd
}

func confirmForgetting(f *report.Forgetting) error {
	render.Forgetting(terminal.NewPage(os.Stderr), f)
	if !terminal.Is(os.Stdin) {
		return errors.New("nothing was destroyed; pass --yes to go ahead")
	}
	fmt.Fprint(os.Stderr, "Type yes to go ahead: ")
	if answer, _ := bufio.NewReader(os.Stdin).ReadString('\n'); strings.TrimSpace(answer) != "yes" { // no answer is a no
		return errors.New("nothing was destroyed")
	}
	return nil
}
