package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"wake/ops/ui"
)

func uiCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve a web page that plays back any rollout and any moment",
		Long: `Serve a read-only web page of the cluster's history, and print its URL. The page sees what your kubeconfig may see.
The URL lets one browser in; once it has been used, another is printed.`,
		Args: cobra.NoArgs,
	}
	connect := connectionFlags(cmd)
	listen := cmd.Flags().String("listen", "", "serve on `ADDRESS`, as HOST:PORT (default "+ui.DefaultAddress+", or a free port if that is taken)")
	cmd.RunE = interruptible(func(ctx context.Context, _ []string) error {
		c, err := connect()
		if err != nil {
			return err
		}
		warn := c.Warn
		c.Warn = nil // the page asks every second, and says itself what is missing from an answer
		return ui.Serve(ctx, ui.Options{Cluster: c, Listen: *listen, Warn: warn, Invite: func(url string, again bool) {
			if again {
				fmt.Fprintln(os.Stderr, "That URL has been used. For another browser:")
			} else {
				fmt.Fprintln(os.Stderr, "Open this URL, which works once. Ctrl-C stops serving.")
			}
			fmt.Println(url)
		}})
	})
	return cmd
}
