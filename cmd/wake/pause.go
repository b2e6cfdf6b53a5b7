package main

import (
	"github.com/spf13/cobra"

	"wake/agent"
)

func pauseCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "pause",
		Short:  "Be process 1 of a pod that shares its process namespace",
		Hidden: true,
		Run:    func(*cobra.Command, []string) { agent.Pause() },
	}
}
