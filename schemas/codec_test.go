package schemas_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"

	kjson "sigs.k8s.io/json"

	"wake/schemas"
	"wake/schemas/event"
)

func TestTheLogsJSONIsThatOfKubernetes(t *testing.T) {
	for _, k := range schemas.Builtin.All() {
		for seed := range int64(30) {
			obj, _ := randomObjects(k, seed)
			var want bytes.Buffer
			encoder := json.NewEncoder(&want)
			encoder.SetEscapeHTML(false)
			wantErr := encoder.Encode(obj)
			got, err := event.Marshal(obj)
			if (err != nil) != (wantErr != nil) || !bytes.Equal(got, bytes.TrimSpace(want.Bytes())) && err == nil {
				t.Fatalf("%s, seed %d: wrote %s (%v), want %s (%v)", k.Resource(), seed, got, err, &want, wantErr)
			}
			ours, theirs := k.New(), k.New()
			err, wantErr = event.Unmarshal(got, ours), kjson.UnmarshalCaseSensitivePreserveInts(got, theirs)
			if (err != nil) != (wantErr != nil) || !reflect.DeepEqual(ours, theirs) && err == nil {
				t.Fatalf("%s, seed %d: read %v (%v), want %v (%v)", k.Resource(), seed, ours, err, theirs, wantErr)
			}
		}
	}
}
