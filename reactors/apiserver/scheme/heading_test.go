package scheme

import (
	"fmt"
	"testing"

	kjson "k8s.io/apimachinery/pkg/runtime/serializer/json"
)

func FuzzHeadingAnswersAsKubernetesDoes(f *testing.F) {
	for _, body := range []string{
		``, `null`, `[]`, `{}`, `{"kind":"Pod"} x`, `{"kind":1}`, `{"apiVersion":"a/b/c"}`, `{"spec":{"kind":"Node"},"kind":"Pod","apiVersion":"v1"}`,
		`{"KIND":"Pod","apiversion":"apps/v1"}`, `{"kind":"Pod","kind":"Node"}`, `{"kind":"Pod","kind":null}`, `{"api_version":"v1","\u212aind":"Pod"}`,
	} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if got, want := fmt.Sprint(Heading{}.Interpret(body)), fmt.Sprint(kjson.DefaultMetaFactory.Interpret(body)); got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	})
}
