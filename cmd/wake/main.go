// BusyBox's wget, which many pods use to reach the API, names no signature algorithm, and TLS 1.2 then means SHA-1.
// A client that names a better one gets that.
//go:debug tlssha1=1

// Command wake is the whole of Wake in one binary: the server, the agent, its own commands, and kubectl.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/tools/clientcmd"

	"wake/ops/client"
	"wake/ops/cluster"
	"wake/ops/terminal"
)

func main() {
	root := &cobra.Command{
		Use:           "wake",
		Short:         "Wake runs containers for kubectl and helm, and never forgets what happened.",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		atCommand(),
		backupCommand(),
		blameCommand(),
		diffCommand(),
		configurable(downCommand(), upCommand(), joinCommand()),
		exportCommand(),
		forgetCommand(),
		imageCommand(),
		configurable(joinCommand()),
		kubeconfigCommand(),
		kubectlCommand(),
		logCommand(),
		configurable(mendCommand(), upCommand(), joinCommand()),
		nodeCommand(),
		pauseCommand(),
		planCommand(),
		replayCommand(),
		restoreCommand(),
		statusCommand(),
		subscribeCommand(),
		subscriptionsCommand(),
		tokenCommand(),
		uiCommand(),
		unsubscribeCommand(),
		configurable(upCommand()),
		verifyCommand(),
		versionCommand(),
		whyCommand(),
	)
	cmd, err := root.ExecuteC()
	if code, ok := errors.AsType[exitCode](err); ok {
		os.Exit(int(code))
	} else if err != nil {
		fmt.Fprint(os.Stderr, "wake: ")
		for line := range strings.SplitSeq(err.Error(), "\n") {
			fmt.Fprintln(os.Stderr, terminal.Printable(line))
		}
		if cmd.Annotations[answersWithOne] != "" {
			os.Exit(2)
		}
		os.Exit(1)
	}
}

// group is a command that only holds others. Left to itself, cobra would answer a mistyped one with help, and succeed.
func group(name, short string) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
}

// answersWithOne annotates a command for which exit code 1 is an answer, so that its errors exit with 2.
const answersWithOne = "answersWithOne"

// interruptible runs a command with a context that the first SIGINT or SIGTERM ends. A second ends the process.
func interruptible(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop)
		return run(ctx, args)
	}
}

// connectionFlags gives a command kubectl's flags for reaching a cluster, and returns the way to connect with them.
func connectionFlags(cmd *cobra.Command) func() (*client.Client, error) {
	return connectWith(cmd, genericclioptions.NewConfigFlags(true))
}

func connectWith(cmd *cobra.Command, flags *genericclioptions.ConfigFlags) func() (*client.Client, error) {
	flags.AddFlags(cmd.PersistentFlags())
	return func() (*client.Client, error) {
		if err := preferOwnKubeconfig(); err != nil {
			return nil, err
		}
		c, err := client.New(flags)
		if err == nil {
			c.Warn = func(text string) { fmt.Fprintln(os.Stderr, "Warning:", terminal.Printable(text)) }
		}
		return c, err
	}
}

// preferOwnKubeconfig puts Wake's file in the place of ~/.kube/config. $KUBECONFIG and --kubeconfig still come first.
func preferOwnKubeconfig() error {
	if os.Getenv(clientcmd.RecommendedConfigPathEnvVar) != "" {
		return nil
	}
	return os.Setenv(clientcmd.RecommendedConfigPathEnvVar, cluster.DefaultKubeconfig())
}
