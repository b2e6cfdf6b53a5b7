package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"wake/ops/flagfile"
)

// configurable lets a command take its flags from a file, which may also hold those of the other commands.
func configurable(cmd *cobra.Command, others ...*cobra.Command) *cobra.Command {
	path := cmd.Flags().String(flagfile.Flag, "", "YAML `FILE` of \"FLAG: VALUE\" lines; the command line wins")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed(flagfile.Flag) {
			return run(cmd, args)
		}
		var tolerated []*pflag.FlagSet
		for _, other := range others {
			tolerated = append(tolerated, other.Flags())
		}
		file, err := flagfile.Apply(*path, cmd.Flags(), tolerated...)
		if err != nil {
			return err
		}
		return file.Locate(run(cmd, args))
	}
	return cmd
}
