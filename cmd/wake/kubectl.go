package main

import (
	"os"

	"github.com/spf13/cobra"
	"k8s.io/component-base/cli"
	"k8s.io/component-base/logs"
	kubectl "k8s.io/kubectl/pkg/cmd"
	"k8s.io/kubectl/pkg/cmd/util"
)

func kubectlCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "kubectl",
		Short:              "Run the built-in kubectl, by default on Wake's own kubeconfig",
		DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error {
			if err := preferOwnKubeconfig(); err != nil {
				return err
			}
			// kubectl reads os.Args itself, to find plugins and aliases.
			os.Args = append([]string{"kubectl"}, args...)
			_, _ = logs.GlogSetter(kubectl.GetLogVerbosity(os.Args)) // parsing the flags reports a bad -v
			util.CheckErr(cli.RunNoErrOutput(kubectl.NewDefaultKubectlCommand()))
			return nil
		},
	}
}
