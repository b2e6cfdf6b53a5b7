package configured

import (
	"context"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/apis/audit"
	"k8s.io/apiserver/pkg/authentication/user"

	"wake/schemas/event"
)

// request is a write as webhooks and policies see it. It keeps what they annotate it with, for the write's event.
type request struct {
	admission.Attributes
	cluster Cluster
	user    user.Info

	mu          sync.Mutex // validating webhooks are called side by side
	annotations []annotation
}

type annotation struct{ key, value string }

func (c Cluster) newRequest(ctx context.Context, a admission.Attributes) *request {
	return &request{Attributes: a, cluster: c, user: c.Requester(ctx, a.GetUserInfo())}
}

func (c Cluster) record(ctx context.Context, a admission.Attributes) *event.Admission {
	return c.Record(ctx, a.GetResource().GroupResource().String())
}

func (r *request) GetUserInfo() user.Info { return r.user }
func (r *request) IsDryRun() bool         { return r.cluster.DryRun || r.Attributes.IsDryRun() }

func (r *request) AddAnnotation(key, value string) error {
	return r.AddAnnotationWithLevel(key, value, audit.LevelMetadata)
}

func (r *request) AddAnnotationWithLevel(key, value string, level audit.Level) error {
	if err := r.Attributes.AddAnnotationWithLevel(key, value, level); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.annotations = append(r.annotations, annotation{key, value})
	return nil
}

// unversioned converts an object to its own type, which Kubernetes' plugins ask for on the way from an internal type.
type unversioned struct{ admission.ObjectInterfaces }

func (u unversioned) GetObjectConvertor() runtime.ObjectConvertor {
	return copying{u.ObjectInterfaces.GetObjectConvertor()}
}

type copying struct{ runtime.ObjectConvertor }

func (c copying) Convert(in, out, context any) error {
	obj, isObject := in.(runtime.Object)
	if _, custom := in.(runtime.Unstructured); custom || !isObject || reflect.TypeOf(in) != reflect.TypeOf(out) {
		return c.ObjectConvertor.Convert(in, out, context)
	}
	reflect.ValueOf(out).Elem().Set(reflect.ValueOf(obj.DeepCopyObject()).Elem())
	return nil
}
