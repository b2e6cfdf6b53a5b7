// Package layout_test holds the repository to its architecture: which folders there are, and which may import which.
package layout_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

// layers are the top-level folders. Each may import only itself and those before it.
var layers = []string{"schemas", "events", "projections", "reactors", "agent", "ops", "cmd"}

// impure are the packages under reactors/ that may do I/O. The others are reactors.
var impure = []string{"reactors/loop", "reactors/apiserver", "reactors/admission", "reactors/commit", "reactors/gateway", "reactors/delivery", "reactors/membership"}

func under(pkg string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return pkg == root || strings.HasPrefix(pkg, root+"/") })
}

func layer(pkg string) int {
	return slices.IndexFunc(layers, func(l string) bool { return under(pkg, l) })
}

// objection says why pkg may not import target, or returns "".
func objection(pkg, target string) string {
	own, ours := strings.CutPrefix(target, "wake/")
	pure := under(pkg, "schemas", "projections/view", "projections/diagnosis") || (under(pkg, "reactors") && !under(pkg, impure...))
	switch {
	case ours && layer(own) > layer(pkg):
		return "imports point up the layout, never down"
	case ours && under(pkg, "agent") && under(own, "reactors") && own != "reactors/loop":
		return "of reactors/, the agent may import only the loop"
	case under(pkg, "events") && (under(target, "k8s.io/api") || (ours && under(own, "schemas") && own != "schemas/event")):
		return "the log does not know what a Pod is"
	case pure && (under(target, "os", "net/http", "crypto/rand", "log", "syscall") || own == "projections" || under(own, "events")):
		return "it does no I/O"
	case pure && ours && under(own, impure...) && own != "reactors/loop":
		return "a reactor reads a view and returns a decision"
	}
	return ""
}

func violations(t *testing.T, tree fs.FS) (found []string) {
	t.Helper()
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, name == ".":
			return err
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || name == "bin"):
			return fs.SkipDir
		case entry.IsDir() && !strings.Contains(name, "/") && name != "docs" && layer(name) < 0:
			found = append(found, name+": not a folder of the layout")
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go"), strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		for _, spec := range file.Imports {
			target, _ := strconv.Unquote(spec.Path.Value)
			if why := objection(path.Dir(name), target); why != "" {
				found = append(found, name+" imports "+target+": "+why)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestTheRepositoryKeepsItsLayout(t *testing.T) {
	for _, violation := range violations(t, os.DirFS("../..")) {
		t.Error(violation)
	}
}

func TestEachRuleCatchesItsBreach(t *testing.T) {
	tree := fstest.MapFS{}
	for name, target := range map[string]string{
		"events/a.go": "wake/projections", "events/b.go": "k8s.io/api/core/v1", "agent/a.go": "wake/reactors/scheduler",
		"schemas/core/a.go": "os", "reactors/scheduler/a.go": "wake/reactors/apiserver/store", "pkg/a.go": "fmt",
	} {
		tree[name] = &fstest.MapFile{Data: []byte("package a\nimport " + strconv.Quote(target))}
	}
	if found := violations(t, tree); len(found) != len(tree) {
		t.Errorf("of %d breaches, it found: %s", len(tree), strings.Join(found, "\n"))
	}
}
