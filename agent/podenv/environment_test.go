package podenv_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"wake/agent/podenv"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/kind"
)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), value); err != nil {
		t.Fatal(err)
	}
	return value
}

func cluster(t *testing.T) *view.View {
	editor := view.Empty().Edit()
	add := func(k *kind.Kind, obj kind.Object) {
		editor.Set(&view.Any{Object: obj, Facts: &view.Facts{Kind: k, Subject: k.Subject(obj.GetNamespace(), obj.GetName())}})
	}
	add(core.ConfigMaps.Kind, parse[corev1.ConfigMap](t,
		`{metadata: {namespace: shop, name: settings}, data: {COLOUR: red, SIZE: small, RAW: $(COLOUR)}, binaryData: {BLOB: AA==}}`))
	add(core.Secrets.Kind, parse[corev1.Secret](t, `{metadata: {namespace: shop, name: login}, data: {word: c2VzYW1l}}`))
	add(core.Secrets.Kind, parse[corev1.Secret](t, `{metadata: {namespace: shop, name: binary}, data: {key: c2VjAHJldA==}}`))
	add(core.Secrets.Kind, parse[corev1.Secret](t, `{metadata: {namespace: bank, name: vault}, data: {word: c2VzYW1l}}`))
	for _, service := range []string{
		`{metadata: {namespace: default, name: kubernetes}, spec: {clusterIP: 10.96.0.1, ports: [{name: https, port: 443}]}}`,
		`{metadata: {namespace: shop, name: my-db}, spec: {clusterIP: 10.96.0.7, ports: [{name: a-b, port: 1}, {port: 2, protocol: UDP}]}}`,
		`{metadata: {namespace: shop, name: headless}, spec: {clusterIP: None, ports: [{port: 1}]}}`,
		`{metadata: {namespace: bank, name: teller}, spec: {clusterIP: 10.96.0.8, ports: [{port: 1}]}}`,
	} {
		add(core.Services.Kind, parse[corev1.Service](t, service))
	}
	return editor.Done(1)
}

// environment gives, as NAME=value words, the variables of a container in a pod with the given further spec.
func environment(t *testing.T, spec, container string, keep func(name string) bool) (string, error) {
	t.Helper()
	pod := parse[corev1.Pod](t, `{metadata: {namespace: shop, name: app}, spec: {`+spec+`, containers: [{name: app, `+container+`}]}}`)
	env, err := podenv.Environment(cluster(t), &corev1.Node{}, pod, &pod.Spec.Containers[0])
	var words []string
	for _, variable := range env {
		if keep(variable.Name) {
			words = append(words, variable.Name+"="+variable.Value)
		}
	}
	return strings.Join(words, " "), err
}

func notAPI(name string) bool { return !strings.HasPrefix(name, "KUBERNETES_") }

func TestEnvironment(t *testing.T) {
	for _, c := range []struct{ name, container, want, fails string }{
		{name: "env beats envFrom, whose values are not expanded",
			container: `envFrom: [{configMapRef: {name: settings}}, {prefix: L_, secretRef: {name: login}}], env: [{name: SIZE, value: large}]`,
			want:      "COLOUR=red RAW=$(COLOUR) SIZE=large L_word=sesame"},
		{name: "a value sees only what comes before it",
			container: `env: [{name: A, value: a}, {name: B, value: $(A)$(C)}, {name: C, value: c}, {name: A, value: $(A)2}]`,
			want:      "A=a2 B=a$(C) C=c"},
		{name: "a value sees Services", container: `env: [{name: API, value: $(KUBERNETES_SERVICE_HOST)}]`, want: "API=10.96.0.1"},
		{name: "keys and the downward API",
			container: `resources: {limits: {cpu: 2}}, env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: RAW}}},
				{name: B, valueFrom: {secretKeyRef: {name: login, key: word}}}, {name: C, valueFrom: {fieldRef: {fieldPath: metadata.name}}},
				{name: D, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]`,
			want: "A=$(COLOUR) B=sesame C=app D=2"},
		{name: "what is optional and missing sets nothing",
			container: `envFrom: [{configMapRef: {name: absent, optional: true}}, {secretRef: {name: absent, optional: true}}],
				env: [{name: A, value: kept}, {name: A, valueFrom: {secretKeyRef: {name: login, key: absent, optional: true}}},
				{name: B, valueFrom: {configMapKeyRef: {name: absent, key: a, optional: true}}}]`,
			want: "A=kept"},
		{name: "a missing ConfigMap", container: `envFrom: [{configMapRef: {name: absent}}]`, fails: `configmap "absent" not found`},
		{name: "another namespace's Secret", container: `envFrom: [{secretRef: {name: vault}}]`, fails: `secret "vault" not found`},
		{name: "a missing key", container: `env: [{name: A, valueFrom: {secretKeyRef: {name: login, key: pin}}}]`,
			fails: "couldn't find key pin in Secret shop/login"},
		{name: "binary data is not for variables", container: `env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: BLOB}}}]`,
			fails: "couldn't find key BLOB in ConfigMap shop/settings"},
		{name: "a NUL byte", container: `envFrom: [{secretRef: {name: binary}}]`, fails: `environment variable "key" holds a NUL byte`},
		{name: "a file", container: `env: [{name: A, valueFrom: {fileKeyRef: {volumeName: v, path: p, key: k}}}]`, fails: `"A": Wake takes`},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := environment(t, "enableServiceLinks: false", c.container, notAPI)
			if got != c.want || (err != nil) != (c.fails != "") || (err != nil && !strings.Contains(err.Error(), c.fails)) {
				t.Errorf("got %q, %v; want %q, %s", got, err, c.want, c.fails)
			}
		})
	}
}

func TestServicesOfTheNamespaceAreLinked(t *testing.T) {
	got, err := environment(t, "enableServiceLinks: true", `env: [{name: MY_DB_PORT, value: mine}]`, notAPI)
	want := "MY_DB_SERVICE_HOST=10.96.0.7 MY_DB_SERVICE_PORT=1 MY_DB_PORT=mine MY_DB_SERVICE_PORT_A_B=1 " +
		"MY_DB_PORT_1_TCP=tcp://10.96.0.7:1 MY_DB_PORT_1_TCP_PROTO=tcp MY_DB_PORT_1_TCP_PORT=1 MY_DB_PORT_1_TCP_ADDR=10.96.0.7 " +
		"MY_DB_PORT_2_UDP=udp://10.96.0.7:2 MY_DB_PORT_2_UDP_PROTO=udp MY_DB_PORT_2_UDP_PORT=2 MY_DB_PORT_2_UDP_ADDR=10.96.0.7"
	if got != want || err != nil {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}

func TestTheAPIIsLinkedEvenIfLinksAreOff(t *testing.T) {
	got, err := environment(t, "enableServiceLinks: false", "image: app", func(name string) bool { return strings.Contains(name, "_SERVICE_") })
	if want := "KUBERNETES_SERVICE_HOST=10.96.0.1 KUBERNETES_SERVICE_PORT=443 KUBERNETES_SERVICE_PORT_HTTPS=443"; got != want || err != nil {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}

func TestExpand(t *testing.T) {
	env := []corev1.EnvVar{{Name: "A", Value: "a"}, {Name: "REF", Value: "$(A)"}, {Name: "EMPTY"}}
	for text, want := range map[string]string{
		"$(A)-$(A)": "a-a", "$(EMPTY)": "", "$(REF)": "$(A)", "$(B)": "$(B)", "$()": "$()",
		"$$(A)": "$(A)", "$$$(A)": "$a", "$$$$": "$$", "$A ${A} $": "$A ${A} $",
		"$(A": "$(A", "$(A $$": "$(A $", "$(x$(A))": "$(x$(A))", "$(A))": "a)", "é$(A)é": "éaé",
	} {
		if got := podenv.Expand(text, env); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
	for text, want := range map[string]string{"$(A)/$(B)/$(C)": "B", "$$(B)": "", "$(A)": ""} {
		if got, _ := podenv.Unresolved(text, env); got != want {
			t.Errorf("%q lacks %q, want %q", text, got, want)
		}
	}
}
