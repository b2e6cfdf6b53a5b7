package flagfile

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

// apply reads a file named c.yaml under a command line, and describes the flags that are then set.
func apply(t *testing.T, content string, args ...string) (*File, string, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	flags, other := pflag.NewFlagSet("", pflag.ContinueOnError), pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.String(Flag, "", "")
	flags.String("name", "", "")
	flags.Uint16("port", 6443, "")
	flags.Bool("quiet", false, "")
	flags.StringArray("mirror", nil, "")
	other.String("token", "", "")
	if err := errors.Join(flags.Parse(args), os.WriteFile("c.yaml", []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	file, err := Apply("c.yaml", flags, other)
	var set []string
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Changed {
			set = append(set, f.Name+"="+f.Value.String())
		}
	})
	return file, strings.Join(set, " "), err
}

func TestAFileSetsFlags(t *testing.T) {
	const clean, all = "name: n1\nport: 7000 # not the usual\nquiet: true\nmirror:\n- a\n- b\n", "mirror=[a,b] name=n1 port=7000 quiet=true"
	for content, want := range map[string]string{
		clean:                                   all,
		"\ufeff" + clean:                        all,
		strings.ReplaceAll(clean, "\n", "\r\n"): all,
		"---\n" + clean + "---\n":               all,
		"":                                      "",
		"\ufeff":                                "",
		"# port: 1\r\n":                         "",
		"mirror: []":                            "",
		"mirror: a":                             "mirror=[a]",
		"name: off":                             "name=off",
		"name: null":                            "name=null",
		"name: 007":                             "name=007",
		`{"name": ""}`:                          "name=",
		"token: another command's":              "",
	} {
		if _, got, err := apply(t, content); got != want || err != nil {
			t.Errorf("%q set %q (%v), want %q", content, got, err, want)
		}
	}
}

func TestTheCommandLineWins(t *testing.T) {
	_, got, err := apply(t, "port: 7000\nmirror: [a, b]\nname: n1\n", "--port=6443", "--mirror=c")
	if want := "mirror=[c] name=n1 port=6443"; got != want || err != nil {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"name: a\r\nprot: 1":        `c.yaml:2: unknown key "prot"`,
		"config: other.yaml":        `c.yaml:1: unknown key "config"`,
		"\nport: 70000":             `c.yaml:2: port cannot be "70000": value out of range`,
		"quiet: maybe\nport: x":     "c.yaml:1: quiet cannot be \"maybe\": invalid syntax for a bool\nc.yaml:2: port",
		"name: a\n\nname: b":        "c.yaml:3: name is already on line 1",
		"name:\nport: 1":            "c.yaml:1: name has no value",
		"name: [a, b]":              "c.yaml:1: name takes plain text",
		"mirror:\n- a\n- b: c":      "c.yaml:3: mirror takes plain text",
		"# flags\nname=a":           `c.yaml:2: each line should be "FLAG: VALUE"`,
		"name: a\n---\nport: 1":     "c.yaml:3: a second document",
		"name: a\nport: 1\n  b: c ": "c.yaml: yaml: line 3",
	} {
		if _, _, err := apply(t, content); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", content, err, want)
		}
	}
}

func TestALaterComplaintIsLocated(t *testing.T) {
	file, _, err := apply(t, "port: 1\nname: N\nmirror:\n- a\n- b\n", "--port=0")
	if err != nil {
		t.Fatal(err)
	}
	got := file.Locate(errors.New("--port: too low\n--name: too loud\n--mirror: \"b\" is no URL"))
	if want := "--port: too low\nc.yaml:2: name: too loud\nc.yaml:5: mirror: \"b\" is no URL"; got.Error() != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
