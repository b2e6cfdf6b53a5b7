package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"wake/ops/terminal"
)

func kubeconfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kubeconfig --user NAME [--group GROUP]...",
		Short: "Print a kubeconfig with which someone signs in under their own name",
		Long: `Print a kubeconfig with which someone signs in under their own name. It grants nothing: bind the user or a group to a role.
It cannot be revoked before it expires, other than by removing those bindings.`,
		Example: `  wake kubeconfig --user alice --group shop -n shop > alice.kubeconfig
  kubectl create rolebinding shop --clusterrole edit --group shop -n shop`,
		Args: cobra.NoArgs,
	}
	user := cmd.Flags().String("user", "", "`NAME` under which the log records what they do")
	groups := cmd.Flags().StringArray("group", nil, "a `GROUP` that they are in; repeatable")
	ttl := ttlFlag(cmd, 90*24*time.Hour, "how long it can be used, at most 366d")
	flags := genericclioptions.NewConfigFlags(true)
	flags.AuthInfoName = nil // kubectl's own --user
	connect := connectWith(cmd, flags)
	cmd.RunE = interruptible(func(ctx context.Context, _ []string) error {
		if *user == "" {
			return errors.New("name the person with --user")
		}
		c, err := connect()
		if err != nil {
			return err
		}
		content, expires, err := c.KubeconfigFor(ctx, *user, *groups, *ttl)
		if err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "This signs in as %s until %s. It holds a private key.\n", terminal.Printable(*user), expires.Format(time.RFC3339))
		_, err = os.Stdout.Write(content)
		return err
	})
	return cmd
}
