package custom_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"wake/ops/cluster/clustertest"
)

const (
	definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	definition  = definitions + "/backups.example.com"
	backups     = "/apis/example.com/v1/namespaces/default/backups"
	nightly     = backups + "/nightly"
	betaBackups = "/apis/example.com/v2beta1/namespaces/default/backups"
	configMaps  = "/api/v1/namespaces/default/configmaps"
)

func must[T any](value T, err error) T { return clustertest.Must(value, err) }

// cluster is one in which Backups are defined. Its methods take paths, and bodies in YAML.
type cluster struct {
	*clustertest.Server
	t *testing.T
}

func up(t *testing.T) cluster {
	c := cluster{clustertest.Up(t), t}
	c.create(definitions, string(must(os.ReadFile("testdata/backups.yaml")))).ok()
	c.awaitServed()
	return c
}

func (c cluster) awaitServed() {
	c.Until("Backups being served", func() bool { return c.AtRest() && c.get(backups).err == nil })
}

func (c cluster) awaitGone(path string) {
	c.t.Helper()
	c.Until("the end of "+path, func() bool { return apierrors.IsNotFound(c.get(path).err) })
}

func (c cluster) request(method, target string) *rest.Request {
	return c.CoreV1().RESTClient().Verb(method).RequestURI(target).SetHeader("Accept", "application/json")
}

func (c cluster) do(r *rest.Request) answer {
	result := r.Do(c.t.Context())
	body, _ := result.Raw() // its error lacks the server's words
	a := answer{t: c.t, body: body, err: result.Error()}
	for _, w := range result.Warnings() {
		a.warnings += w.Text
	}
	return a
}

func (c cluster) send(method, target, contentType, body string) answer {
	return c.do(c.request(method, target).SetHeader("Content-Type", contentType).Body(must(yaml.YAMLToJSON([]byte(body)))))
}

func (c cluster) get(target string) answer    { return c.do(c.request("GET", target)) }
func (c cluster) delete(target string) answer { return c.do(c.request("DELETE", target)) }

func (c cluster) create(target, body string) answer {
	return c.send("POST", target, "application/json", body)
}

func (c cluster) merge(target, patch string) answer {
	return c.send("PATCH", target, string(types.MergePatchType), patch)
}

// redefine applies a JSON patch to the definition.
func (c cluster) redefine(operations string) answer {
	return c.send("PATCH", definition, string(types.JSONPatchType), operations)
}

func backup(metadata, spec string) string {
	return "{apiVersion: example.com/v1, kind: Backup, metadata: {" + metadata + "}, spec: {" + spec + "}}"
}

type answer struct {
	t        *testing.T
	body     []byte
	err      error
	warnings string
}

func (a answer) ok() answer {
	a.t.Helper()
	if a.err != nil {
		a.t.Fatal(a.err)
	}
	return a
}

// at gives the value at a dotted path, in JSON without its quotes.
func (a answer) at(path string) string {
	a.t.Helper()
	var whole map[string]any
	must(0, json.Unmarshal(a.ok().body, &whole))
	value, _, _ := unstructured.NestedFieldNoCopy(whole, strings.Split(path, ".")...)
	return strings.ReplaceAll(string(must(json.Marshal(value))), `"`, "")
}

func (a answer) is(path, want string) answer {
	a.t.Helper()
	if got := a.at(path); got != want {
		a.t.Errorf("%s is %s, want %s", path, got, want)
	}
	return a
}

func (a answer) has(path, part string) answer {
	a.t.Helper()
	contains(a.t, a.at(path), part)
	return a
}

func (a answer) refused(words string) {
	a.t.Helper()
	if a.err == nil || !strings.Contains(a.err.Error(), words) {
		a.t.Errorf("the error is %v, want %q", a.err, words)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in: %.2000s", part, text)
		}
	}
}
