// Package flagfile sets a command's flags from a file.
//
// The file is one YAML mapping from flags' names to their values, with a list for a flag that can be repeated. Each
// value reaches its flag as the text that was written, so YAML never turns "off" or "007" into something else.
package flagfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

// File remembers where each flag that it set was written.
type File struct {
	path   string
	values map[string][]*yaml.Node
}

// Apply sets the flags that a file names, but for those given on the command line. It passes over the names that only
// the other sets have, and reports every mistake at once, each with its line.
func Apply(path string, flags *pflag.FlagSet, others ...*pflag.FlagSet) (*File, error) {
	f := &File{path: path, values: map[string][]*yaml.Node{}}
	pairs, err := f.read()
	if err != nil {
		return nil, err
	}
	var problems []error
	seen := map[string]int{}
	for i := 0; i < len(pairs); i += 2 {
		key, value := pairs[i], pairs[i+1]
		switch flag := lookup(key.Value, flags); {
		case seen[key.Value] != 0:
			problems = append(problems, f.errorf(key, "%s is already on line %d", key.Value, seen[key.Value]))
		case flag != nil:
			problems = append(problems, f.set(flag, key, value))
		case lookup(key.Value, others...) == nil:
			problems = append(problems, f.errorf(key, "unknown key %q; a key is the name of a flag, without its leading dashes", key.Value))
		}
		seen[key.Value] = key.Line
	}
	return f, errors.Join(problems...)
}

// Flag is the flag that names the file.
const Flag = "config"

func lookup(name string, sets ...*pflag.FlagSet) *pflag.Flag {
	for _, flags := range sets {
		if flag := flags.Lookup(name); flag != nil && name != Flag && name != "help" {
			return flag
		}
	}
	return nil
}

// read gives the file's keys and values, in turn.
func (f *File) read() ([]*yaml.Node, error) {
	content, err := os.ReadFile(f.path)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", Flag, err)
	}
	var mapping *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && mapping == nil:
			return nil, nil
		case errors.Is(err, io.EOF):
			return mapping.Content, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w", f.path, err)
		}
		switch root := document.Content[0]; {
		case isEmpty(root):
		case mapping != nil:
			return nil, f.errorf(root, "a second document begins here, and only one is read")
		case root.Kind != yaml.MappingNode:
			return nil, f.errorf(root, `each line should be "FLAG: VALUE", as in "node-name: n1"`)
		default:
			mapping = root
		}
	}
}

func isEmpty(n *yaml.Node) bool { return n.ShortTag() == "!!null" && n.Value == "" }

func (f *File) set(flag *pflag.Flag, key, value *yaml.Node) error {
	if flag.Changed {
		return nil
	}
	values := []*yaml.Node{value}
	if _, repeatable := flag.Value.(pflag.SliceValue); repeatable && value.Kind == yaml.SequenceNode {
		values = value.Content
	}
	for _, v := range values {
		switch {
		case isEmpty(v):
			return f.errorf(key, "%s has no value", flag.Name)
		case v.Kind != yaml.ScalarNode:
			return f.errorf(v, "%s takes plain text here, not a list, a mapping or an alias", flag.Name)
		}
		if err := flag.Value.Set(v.Value); err != nil {
			if number, ok := errors.AsType[*strconv.NumError](err); ok {
				err = fmt.Errorf("%w for a %s", number.Err, flag.Value.Type())
			}
			return f.errorf(v, "%s cannot be %q: %w", flag.Name, v.Value, err)
		}
		flag.Changed, f.values[flag.Name] = true, values
	}
	return nil
}

func (f *File) errorf(at *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", f.path, at.Line, fmt.Errorf(format, args...))
}

// Locate is for values that a command checks only after parsing. Each line of err that begins "--FLAG: ", for a flag
// that this file set, gets the place where that was written.
func (f *File) Locate(err error) error {
	if err == nil {
		return nil
	}
	var lines []error
	located := false
	for line := range strings.SplitSeq(err.Error(), "\n") {
		complaint, isFlag := strings.CutPrefix(line, "--")
		name, _, _ := strings.Cut(complaint, ": ")
		if values := f.values[name]; isFlag && values != nil {
			lines, located = append(lines, f.errorf(culprit(values, complaint), "%s", complaint)), true
		} else {
			lines = append(lines, errors.New(line))
		}
	}
	if !located {
		return err
	}
	return errors.Join(lines...)
}

// culprit is the value that a complaint quotes, or else the first.
func culprit(values []*yaml.Node, complaint string) *yaml.Node {
	for _, v := range values {
		if strings.Contains(complaint, strconv.Quote(v.Value)) {
			return v
		}
	}
	return values[0]
}
