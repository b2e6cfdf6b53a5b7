package configured

import (
	"cmp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
)

// outages are the calls that have failed on a fork, which is for one goroutine. A plan skips the back-off between a
// reactor's tries, but would sit through the timeout of each.
type outages map[attempt]error

type attempt struct {
	operation                    admission.Operation
	resource                     schema.GroupVersionResource
	subresource, namespace, name string
}

// call makes a call, unless an earlier try of the same write got no answer.
func (o *outages) call(a admission.Attributes, call func() error) error {
	key := attempt{a.GetOperation(), a.GetResource(), a.GetSubresource(), a.GetNamespace(), a.GetName()}
	if obj, ok := a.GetObject().(metav1.Object); ok && key.operation == admission.Create {
		key.name = cmp.Or(obj.GetGenerateName(), key.name)
	}
	if err, failed := (*o)[key]; failed {
		return err
	}
	err := call()
	if apierrors.IsInternalError(err) {
		if *o == nil {
			*o = outages{}
		}
		(*o)[key] = err
	}
	return err
}
