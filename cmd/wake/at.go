package main

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func atCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "at WHEN -- COMMAND [ARG]...",
		Short: "Run kubectl, helm or k9s on the cluster as it was",
		Long: `Run a command with a kubeconfig whose server is the cluster as it was, read-only.
WHEN is a sequence, an RFC 3339 time, or an age such as 10m.`,
		Example: `  wake at 10m -- kubectl get pods
  wake at 812 -- kubectl logs hello-d87759d4d-kghk7  # even if it has been deleted
  wake at 2026-01-02T03:00:00Z -- k9s`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 || cmd.ArgsLenAtDash() > 1 || cmd.ArgsLenAtDash() == 0 {
				return errors.New("give a moment, then -- and a command, as in: wake at 10m -- kubectl get pods")
			}
			return nil
		},
	}
	connect := connectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := connect()
		if err != nil {
			return err
		}
		past, err := c.Revisit(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		defer past.Close()
		// The terminal sends its interrupt to the command too, which decides whether that ends it.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGQUIT)
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		err = past.Command(ctx, args[1:]).Run()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
				return exitCode(128 + status.Signal())
			}
			return exitCode(exit.ExitCode())
		}
		return err
	}
	return cmd
}
