package scheme

import (
	"bytes"
	"fmt"
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"wake/schemas"
	"wake/schemas/core"
)

func FuzzQuickJSONAnswersAsKubernetesDoes(f *testing.F) {
	for _, body := range []string{
		``, `null`, `[]`, `{}`, `{} x`, `{"kind":"Pod","apiVersion":"v1"}`, `{"kind":"Node"}`, `{"apiVersion":"a/b/c"}`, `{"apiVersion":"apps/v1"}`, `{"KIND":"Node"}`,
		`{"metadata":{"name":"a","name":"b"}}`, `{"metadata":{"Name":"a"}}`, `{"metadata":{"labels":{"a":"1","a":"2"}}}`, `{"spec":{"nonsense":1},"metadata":{"name":"a"}}`,
		`{"metadata":{"name":"a","generation":1.0}}`, `{"metadata":{"generation":"1"}}`, `{"metadata":{"generation":1e99}}`, `{"metadata":{"creationTimestamp":null,"labels":null}}`,
		"{\"metadata\":{\"name\":\"<\xff\\ud800\u2028&>\"}}", `{"metadata":{"managedFields":[{"fieldsV1":{ "f:a" : {} }}]}}`, `{"spec":{"containers":[null,{}],"volumes":[]}}`,
		`{"spec":{"containers":[{"resources":{"limits":{"cpu":0.5,"memory":"1Gi"}},"livenessProbe":{"httpGet":{"port":"http"}}}]}}`,
	} {
		f.Add([]byte(body), true)
		f.Add([]byte(body), false)
	}
	types, err := New(schemas.Builtin)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, body []byte, strict bool) {
		ours := newQuickJSON(types.Scheme, strict)
		through := func(s runtime.Serializer) (runtime.Object, string) {
			var written bytes.Buffer
			obj, gvk, err := s.Decode(body, &core.Pods.GVK, core.Pods.New())
			if err == nil {
				err = s.Encode(obj, &written)
			}
			return obj, fmt.Sprint(gvk, err, &written)
		}
		got, gotText := through(ours)
		if want, wantText := through(ours.Serializer); gotText != wantText || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %s, want %s", body, gotText, wantText)
		}
	})
}
