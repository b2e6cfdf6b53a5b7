package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"wake/ops/terminal"
)

// format is the value of --output. It is empty for text.
type format struct {
	chosen  string
	choices []string
}

// outputFlag gives a command -o json, and any further formats.
func outputFlag(cmd *cobra.Command, usage string, further ...string) *format {
	f := &format{choices: append([]string{"json"}, further...)}
	cmd.Flags().VarP(f, "output", "o", usage)
	return f
}

func (f *format) isJSON() bool   { return f.chosen == "json" }
func (f *format) String() string { return f.chosen }
func (f *format) Type() string   { return strings.Join(f.choices, "|") }

func (f *format) Set(text string) error {
	if f.chosen = text; !slices.Contains(f.choices, text) {
		return fmt.Errorf("the formats are plain text, by default, and %s", strings.Join(f.choices, " and "))
	}
	return nil
}

// jsonOut is where every command's JSON goes.
var jsonOut = terminal.JSON(os.Stdout)

// printLine prints a line of JSON as the server sent it.
func printLine(line []byte) error {
	_, err := jsonOut.Write(line)
	return err
}

// printJSON prints each value on a line.
func printJSON[T any](values ...T) error {
	encoder := json.NewEncoder(jsonOut)
	encoder.SetEscapeHTML(false)
	for _, value := range values {
		if err := encoder.Encode(value); err != nil {
			return err
		}
	}
	return nil
}

// show prints an answer in the chosen format.
func show[T any](f *format, answer T, text func(*terminal.Page, T)) error {
	if f.isJSON() {
		return printJSON(answer)
	}
	page := terminal.NewPage(os.Stdout)
	text(page, answer)
	return page.Err()
}

// failIf gives exit code 1 for an answer that is bad news.
func failIf(bad bool) error {
	if bad {
		return exitCode(1)
	}
	return nil
}

// exitCode is the error of a command that has already said all that it has to.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }
