package schemas_test

import (
	"encoding/json"
	"errors"
	"os"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	kjson "sigs.k8s.io/json"

	"wake/schemas/kind"
)

// rules answers with a kind's rules, in the order in which the API server calls them.
type rules struct{}

// today stands still, so that no answer depends on the day of the test.
var today = time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)

func (rules) write(t *testing.T, k *kind.Kind, sent, stored document, status bool) (document, []metav1.StatusCause) {
	obj := decode(t, k, sent)
	k.Default(obj)
	var faults field.ErrorList
	switch {
	case stored == nil:
		obj.SetCreationTimestamp(metav1.NewTime(today))
		obj.SetUID("00000000-0000-0000-0000-000000000000")
		k.PrepareCreate(obj)
		faults = k.Validate(obj)
		obj.SetResourceVersion("1")
	case status:
		k.PrepareStatus(obj, decode(t, k, stored))
		faults = k.ValidateStatus(obj, decode(t, k, stored))
	default:
		k.PrepareUpdate(obj, decode(t, k, stored))
		faults = k.ValidateUpdate(obj, decode(t, k, stored))
	}
	if len(faults) > 0 {
		return nil, apierrors.NewInvalid(k.GVK.GroupKind(), obj.GetName(), faults).Status().Details.Causes
	}
	text, err := k.Encode(obj)
	must(t, err)
	var reply document
	must(t, json.Unmarshal(text, &reply))
	return reply, nil
}

func (rules) row(t *testing.T, k *kind.Kind, obj document) ([]metav1.TableColumnDefinition, []any) {
	return k.Columns, k.Cells(decode(t, k, obj), today)
}

func (rules) remove(*testing.T, *kind.Kind, document) {}

// decode is strict, so that a slip in a case cannot pass for a test.
func decode(t *testing.T, k *kind.Kind, doc document) kind.Object {
	obj := k.New()
	unknown, err := kjson.UnmarshalStrict(encode(t, doc), obj)
	must(t, errors.Join(append(unknown, err)...))
	return obj
}

func encode(t *testing.T, doc document) []byte {
	text, err := json.Marshal(doc)
	must(t, err)
	return text
}

// cluster answers through the API server in KUBECONFIG.
type cluster struct{ client rest.Interface }

func connect(t *testing.T) cluster {
	if os.Getenv("KUBECONFIG") == "" {
		t.Fatal("recording writes to a cluster: set KUBECONFIG to a disposable one")
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	must(t, err)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	client, err := discovery.NewDiscoveryClientForConfig(config)
	must(t, err)
	return cluster{client.RESTClient()}
}

func (c cluster) request(verb string, k *kind.Kind, obj document) *rest.Request {
	r := c.client.Verb(verb).AbsPath("apis", k.GVK.Group, k.GVK.Version)
	if k.GVK.Group == "" {
		r = r.AbsPath("api", k.GVK.Version)
	}
	r = r.NamespaceIfScoped(metav1.NamespaceDefault, k.Namespaced).Resource(k.Plural).SetHeader("Content-Type", "application/json")
	if verb != "POST" {
		r = r.Name((&unstructured.Unstructured{Object: obj}).GetName())
	}
	return r
}

func (c cluster) write(t *testing.T, k *kind.Kind, obj, old document, status bool) (document, []metav1.StatusCause) {
	r := c.request("POST", k, obj)
	if old != nil {
		r = c.request("PUT", k, obj)
	}
	if status {
		r = r.SubResource("status")
	}
	result := r.Body(encode(t, obj)).Do(t.Context())
	var refusal *apierrors.StatusError
	if errors.As(result.Error(), &refusal) {
		if apierrors.IsInvalid(refusal) {
			return nil, refusal.Status().Details.Causes
		}
		return nil, []metav1.StatusCause{{Field: refusal.Error()}}
	}
	text, err := result.Raw()
	must(t, err)
	var reply document
	must(t, json.Unmarshal(text, &reply))
	return reply, nil
}

func (c cluster) row(t *testing.T, k *kind.Kind, obj document) ([]metav1.TableColumnDefinition, []any) {
	text, err := c.request("GET", k, obj).SetHeader("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1").DoRaw(t.Context())
	must(t, err)
	var table metav1.Table
	must(t, json.Unmarshal(text, &table))
	return table.ColumnDefinitions, table.Rows[0].Cells
}

func (c cluster) remove(t *testing.T, k *kind.Kind, obj document) {
	must(t, c.request("DELETE", k, obj).Do(t.Context()).Error())
}
