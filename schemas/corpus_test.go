package schemas_test

// The corpus in testdata says what the kinds' rules must answer, and the answers are those of Kubernetes.
//
// NAME.yaml is a list of sections. A section has a valid base object, and cases that are JSON merge patches to the part
// of it at a path. A case that is a list of patches creates the object with the first and updates it with the others,
// through /status if the patch has a status. The last answer counts.
//
// NAME.answers has, for a refusal, the path and type of each fault. For an acceptance, it has each value and table cell
// that the server added or changed, as far as it differs from what the section's base got.
//
// To record again, point KUBECONFIG at a disposable Kubernetes 1.34 whose controller manager is stopped, and run
//
//	go test ./schemas -run AsKubernetes -record

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"wake/schemas"
	"wake/schemas/kind"
)

var record = flag.Bool("record", false, "rewrite testdata/*.answers with the answers of the cluster in KUBECONFIG")

type document = map[string]any

type section struct {
	Name  string
	Base  document
	At    string
	Cases map[string]any
}

// server is what the cases are put to: the rules themselves, or a cluster.
type server interface {
	// write creates obj if old is nil. It returns the stored object, or else the faults.
	write(t *testing.T, k *kind.Kind, obj, old document, status bool) (document, []metav1.StatusCause)
	row(t *testing.T, k *kind.Kind, obj document) ([]metav1.TableColumnDefinition, []any)
	remove(t *testing.T, k *kind.Kind, obj document)
}

func TestRulesAnswerAsKubernetesDoes(t *testing.T) {
	files, err := filepath.Glob("testdata/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("no corpus: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			sections, recorded := load(t, file), strings.TrimSuffix(file, "yaml")+"answers"
			if *record {
				must(t, os.WriteFile(recorded, []byte(transcript(t, connect(t), sections)), 0o600))
			}
			want, err := os.ReadFile(recorded)
			must(t, err)
			if diff := cmp.Diff(byCase(string(want)), byCase(transcript(t, rules{}, sections))); diff != "" {
				t.Errorf("-Kubernetes +Wake:\n%s", diff)
			}
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, file string) (sections []section) {
	text, err := os.ReadFile(file)
	must(t, err)
	must(t, yaml.UnmarshalStrict(text, &sections))
	return sections
}

func byCase(transcript string) map[string][]string {
	cases, name := map[string][]string{}, ""
	for line := range strings.Lines(transcript) {
		if strings.HasPrefix(line, "\t") {
			cases[name] = append(cases[name], strings.TrimSpace(line))
		} else {
			name = strings.TrimSpace(line)
			cases[name] = []string{}
		}
	}
	return cases
}

func transcript(t *testing.T, s server, sections []section) string {
	var out strings.Builder
	write := func(name string, lines []string) {
		slices.Sort(lines)
		fmt.Fprintln(&out, strings.Join(append([]string{name}, slices.Compact(lines)...), "\n\t"))
	}
	for _, sec := range sections {
		usual, faults := ask(t, s, sec, sec.Name, document{})
		write(sec.Name, append(faults, departures(usual, nil)...))
		for _, name := range slices.Sorted(maps.Keys(sec.Cases)) {
			effects, lines := ask(t, s, sec, sec.Name+"-"+name, sec.Cases[name])
			if effects != nil {
				lines = departures(effects, usual)
			}
			write(sec.Name+"-"+name, lines)
		}
	}
	return out.String()
}

// ask runs one case, and returns either what the server did to the object or the faults that it found.
func ask(t *testing.T, s server, sec section, name string, steps any) (effects map[string]string, faults []string) {
	patches, ok := steps.([]any)
	if !ok {
		patches = []any{steps}
	}
	manifest := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(sec.Base)}
	k := schemas.Builtin.ByKind(manifest.GroupVersionKind().GroupKind())
	manifest.SetName(name)
	if k.Namespaced {
		manifest.SetNamespace(metav1.NamespaceDefault)
	}
	var stored document
	for i, patch := range patches {
		manifest.Object = patched(manifest.Object, sec.At, patch)
		sent := manifest.Object
		if i > 0 {
			sent = patched(stored, sec.At, patch)
		}
		next, causes := s.write(t, k, sent, stored, i > 0 && patch.(document)["status"] != nil)
		for _, cause := range causes {
			faults = append(faults, fmt.Sprintf("refused at step %d: %s %s", i+1, cause.Field, strings.TrimPrefix(string(cause.Type), "FieldValue")))
		}
		if faults != nil {
			return nil, faults
		}
		if stored = next; i == 0 {
			defer s.remove(t, k, stored)
		}
	}
	effects = changes(leaves(manifest.Object), leaves(stored))
	if k.Plural == "csinodes" { // its Go type has gained a status since 1.34, which is encoded even when empty
		delete(effects, ".status")
	}
	columns, cells := s.row(t, k, stored)
	for i, c := range columns {
		cell := clockwork.ReplaceAllString(strings.ReplaceAll(fmt.Sprint(cells[i]), manifest.GetName(), "NAME"), "TIME")
		effects[fmt.Sprintf("column %d %q %s/%s/%d", i, c.Name, c.Type, c.Format, c.Priority)] = cell
	}
	for path, value := range effects { // a Job's labels hold its name and uid
		if strings.HasSuffix(path, "job-name") {
			value = strings.ReplaceAll(value, name, "NAME")
		}
		effects[path] = strings.ReplaceAll(value, string((&unstructured.Unstructured{Object: stored}).GetUID()), "UID")
	}
	return effects, nil
}

var (
	// clockwork is the ages and dates in cells.
	clockwork = regexp.MustCompile(`^\d+s$|\d+y(\d+d)?\b|^[-\d]+T[:\d]+Z$`)
	// incidental is what differs from run to run, or comes from admission.
	incidental = regexp.MustCompile(`^\.metadata\.(uid|resourceVersion|creationTimestamp|managedFields)|` +
		`^\.spec$|^\.spec\.(priority|preemptionPolicy|tolerations\[.*|taints\[.*)$|last(Phase)?TransitionTime$`)
)

// patched applies a merge patch to a copy of obj, at a path such as spec/containers/0.
func patched(obj document, at string, patch any) document {
	obj = runtime.DeepCopyJSON(obj)
	var target any = obj
	for step := range strings.FieldsFuncSeq(at, func(r rune) bool { return r == '/' }) {
		if i, err := strconv.Atoi(step); err == nil {
			target = target.([]any)[i]
		} else {
			target = target.(document)[step]
		}
	}
	merge(target.(document), runtime.DeepCopyJSON(patch.(document)))
	return obj
}

func merge(into, patch document) {
	for key, value := range patch {
		old, isMap := into[key].(document)
		switch more, both := value.(document); {
		case value == nil:
			delete(into, key)
		case isMap && both:
			merge(old, more)
		default:
			into[key] = value
		}
	}
}

// leaves flattens an object into its values by their paths.
func leaves(obj document) map[string]string {
	found := map[string]string{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch v := value.(type) {
		case document:
			for key, child := range v {
				walk(path+"."+key, child)
			}
			if len(v) == 0 {
				found[path] = "{}"
			}
		case []any:
			for i, child := range v {
				walk(fmt.Sprintf("%s[%d]", path, i), child)
			}
		case nil:
		default:
			text, _ := json.Marshal(v) // it came from JSON
			found[path] = string(text)
		}
	}
	walk("", obj)
	maps.DeleteFunc(found, func(path, _ string) bool { return incidental.MatchString(path) })
	return found
}

// changes gives the entries of after that before lacks, and marks those that only before has.
func changes(before, after map[string]string) map[string]string {
	changed := map[string]string{}
	for path, value := range after {
		if old, had := before[path]; !had || old != value {
			changed[path] = value
		}
	}
	for path := range before {
		if _, kept := after[path]; !kept {
			changed[path] = "(none)"
		}
	}
	return changed
}

func departures(effects, usual map[string]string) (lines []string) {
	for path, value := range changes(usual, effects) {
		if _, affected := effects[path]; !affected {
			value = "(as sent)"
		}
		lines = append(lines, strings.TrimSpace(path+" = "+value))
	}
	return lines
}
