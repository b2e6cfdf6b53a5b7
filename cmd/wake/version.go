package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"wake/ops/cluster"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print Wake's version",
		Args:  cobra.NoArgs,
		Run:   func(*cobra.Command, []string) { fmt.Println("wake", cluster.Version) },
	}
}
