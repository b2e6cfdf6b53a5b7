package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"wake/ops/client"
	"wake/ops/render"
	"wake/ops/terminal"
	"wake/schemas/event"
	"wake/schemas/report"
)

func verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [FILE] [HASH]",
		Short: "Check that history is whole and unchanged",
		Long: `Read the whole stored log, check its hash chain, check the projections against a rebuild, and print the head's hash.
With FILE, or - for standard input, check an export instead, with no cluster.
With a HASH that an earlier run printed, also prove that history has only been extended since.`,
		Args: cobra.MaximumNArgs(2),
	}
	connect, output := connectionFlags(cmd), outputFlag(cmd, "json prints the result as one document")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, earlier, err := fileAndHash(args)
		if err != nil {
			return err
		}
		var result *report.Verification
		if file != "" {
			result, err = verifyExport(file, earlier)
		} else {
			result, err = verifyCluster(cmd.Context(), connect, earlier)
		}
		if err != nil {
			return err
		}
		err = show(output, result, func(page *terminal.Page, v *report.Verification) { render.Verification(page, v, file == "") })
		return cmp.Or(err, failIf(result.Problem != ""))
	}
	return cmd
}

func fileAndHash(args []string) (file string, earlier *event.Hash, _ error) {
	for _, arg := range args {
		hash := new(event.Hash)
		switch err := hash.UnmarshalText([]byte(arg)); {
		case err == nil && earlier == nil:
			earlier = hash
		case file == "" && arg != "":
			file = arg
		default:
			return "", nil, fmt.Errorf("%q is not a hash of 64 hexadecimal digits, and there can be only one file", arg)
		}
	}
	return file, earlier, nil
}

func verifyCluster(ctx context.Context, connect func() (*client.Client, error), earlier *event.Hash) (*report.Verification, error) {
	c, err := connect()
	if err != nil {
		return nil, err
	}
	progress := terminal.NewProgress(os.Stderr)
	defer progress.Clear()
	return c.Verify(ctx, earlier, func(done, of event.Seq) { progress.Showf("Checked %d of %d events", done, of) })
}

func verifyExport(path string, earlier *event.Hash) (_ *report.Verification, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, fmt.Errorf("that is neither a hash of 64 hexadecimal digits nor a file: %w", err)
		}
		defer file.Close()
	}
	progress := terminal.NewProgress(os.Stderr)
	defer progress.Clear()
	return client.VerifyExport(file, earlier, func(done event.Seq) { progress.Showf("Checked up to event %d", done) }), nil
}
