package delta_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"wake/projections/delta"
)

func stored(t *testing.T, manifest string) []byte {
	t.Helper()
	if manifest == "" {
		return nil
	}
	encoded, err := yaml.YAMLToJSON([]byte("{" + manifest + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestFieldsNamesWhatChanged(t *testing.T) {
	for name, c := range map[string]struct{ before, after, want string }{
		"bookkeeping": {
			`metadata: {resourceVersion: "1", generation: 1}, status: {replicas: 1}`,
			`metadata: {resourceVersion: "2", managedFields: [{}], annotations: {deployment.kubernetes.io/revision: "2"}}`, ``},
		"a DaemonSet's count of its templates": {
			`metadata: {annotations: {deprecated.daemonset.template.generation: "1"}}`,
			`metadata: {annotations: {deprecated.daemonset.template.generation: "2"}}`, ``},
		"an item by its key": {
			`spec: {containers: [{name: log, image: a}, {name: web, image: a}]}`, `spec: {containers: [{name: web, image: b}]}`,
			`spec.containers[name=log] {"image":"a","name":"log"}>; spec.containers[name=web].image "a">"b"`},
		"another key where names repeat": {
			`m: [{name: v, mountPath: /a}, {name: v, mountPath: /b}]`, `m: [{name: v, mountPath: /a}, {name: w, mountPath: /b}]`,
			`m[mountPath=/b].name "v">"w"`},
		"items with no key":  {`rules: [{verbs: [get]}]`, `rules: [{verbs: [get, list]}]`, `rules[0].verbs ["get"]>["get","list"]`},
		"a new order":        {`init: [{name: a}, {name: b}]`, `init: [{name: b}, {name: a}]`, `init ["name=a","name=b"]>["name=b","name=a"]`},
		"an empty map":       {`v: {hostPath: {path: /}}`, `v: {emptyDir: {}}`, `v.emptyDir >{}; v.hostPath.path "/">`},
		"a map that fills":   {`resources: {}`, `resources: {limits: {cpu: "1"}}`, `resources.limits.cpu >"1"`},
		"another type":       {`a: {b: 1}`, `a: [{b: 1}]`, `a {"b":1}>[{"b":1}]`},
		"large numbers":      {`a: 9007199254740992`, `a: 9007199254740993`, `a 9007199254740992>9007199254740993`},
		"names that mislead": {`l: [{name: "a].b"}]`, `l: [{name: "a].b", x.y: <}]`, `l[name="a].b"]["x.y"] >"<"`},
		"a creation":         {``, `kind: ConfigMap, metadata: {name: a, uid: u}, data: {k: v}`, `data.k >"v"`},
		"a deletion":         {`kind: ConfigMap, data: {k: v}`, ``, `data.k "v">`},
	} {
		changes, err := delta.Fields(stored(t, c.before), stored(t, c.after))
		var got []string
		for _, change := range changes {
			got = append(got, fmt.Sprintf("%s %s>%s", change.Path, change.Old, change.New))
		}
		if err != nil || strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %q (%v), want %s", name, got, err, c.want)
		}
	}
	if _, err := delta.Fields([]byte("[]"), nil); err == nil {
		t.Error("a list passed for an object")
	}
}

func TestALineageFindsTheVersionThatSetEachField(t *testing.T) {
	var versions []delta.Object
	for _, manifest := range []string{
		``,
		`back: 1, kept: 1, grew: x, ports: [{port: 80, protocol: TCP}]`,
		`back: 2, kept: 1, grew: {}, ports: [{name: http, port: 80, protocol: TCP}]`,
		`back: 1, kept: 1, grew: {a: 1}, ports: [{name: tls, port: 443}, {name: http, port: 80, protocol: TCP}, {name: old}]`,
		`back: 1, kept: 1, grew: {a: 1}, ports: [{name: http, port: 81, protocol: TCP}, {name: tls, port: 443}]`,
	} {
		object, err := delta.Parse(stored(t, manifest))
		if err != nil {
			t.Fatal(err)
		}
		versions = append(versions, object)
	}
	lineage, got := delta.Trace(versions[4]), map[string]int{}
	for version := 4; !lineage.Done(); version-- {
		for _, i := range lineage.Back(versions[version-1]) {
			got[lineage.Fields[i].Path] = version
		}
	}
	want := map[string]int{
		"back": 3, "kept": 1, "grew.a": 3, "ports[name=tls].name": 3, "ports[name=tls].port": 3,
		"ports[name=http].name": 2, "ports[name=http].port": 4, "ports[name=http].protocol": 1,
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
