package registry

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"wake/reactors/apiserver/store"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// Scales reads and writes a workload's replica count, in the same shape for every kind.
type Scales struct{ parent *Collection }

// Scales is the kind's scale subresource. The kind must be one that replicasOf knows.
func (c *Collection) Scales() Scales { return Scales{c} }

// replicas is where a workload keeps its counts.
type replicas struct {
	wanted   **int32
	actual   int32
	selector *metav1.LabelSelector
}

func replicasOf(obj runtime.Object) replicas {
	switch obj := obj.(type) {
	case *appsv1.Deployment:
		return replicas{&obj.Spec.Replicas, obj.Status.Replicas, obj.Spec.Selector}
	case *appsv1.StatefulSet:
		return replicas{&obj.Spec.Replicas, obj.Status.Replicas, obj.Spec.Selector}
	case *appsv1.ReplicaSet:
		return replicas{&obj.Spec.Replicas, obj.Status.Replicas, obj.Spec.Selector}
	default:
		panic(fmt.Sprintf("a %T has no replica count", obj))
	}
}

func scaleOf(o runtime.Object) (*autoscalingv1.Scale, error) {
	obj, counts := o.(kind.Object), replicasOf(o)
	selector, err := metav1.LabelSelectorAsSelector(counts.selector)
	if err != nil {
		return nil, fmt.Errorf("reading the selector of %s: %w", obj.GetName(), err)
	}
	return &autoscalingv1.Scale{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID(),
			ResourceVersion: obj.GetResourceVersion(), CreationTimestamp: obj.GetCreationTimestamp(),
		},
		Spec:   autoscalingv1.ScaleSpec{Replicas: **counts.wanted},
		Status: autoscalingv1.ScaleStatus{Replicas: counts.actual, Selector: selector.String()},
	}, nil
}

// New implements rest.Updater.
func (Scales) New() runtime.Object { return &autoscalingv1.Scale{} }

// Get implements rest.Getter.
func (s Scales) Get(ctx context.Context, name string, options *metav1.GetOptions) (runtime.Object, error) {
	obj, err := s.parent.Get(ctx, name, options)
	if err != nil {
		return nil, err
	}
	return scaleOf(obj)
}

// Update implements rest.Updater. Admission sees Scales, and the kind's rules see the workload.
func (s Scales) Update(ctx context.Context, name string, info rest.UpdatedObjectInfo, _ rest.ValidateObjectFunc, validate rest.ValidateObjectUpdateFunc, _ bool, options *metav1.UpdateOptions) (runtime.Object, bool, error) {
	validateScales := func(ctx context.Context, obj, old runtime.Object) error {
		after, err := scaleOf(obj)
		if err != nil {
			return err
		}
		before, err := scaleOf(old)
		if err != nil {
			return err
		}
		return validate(ctx, after, before)
	}
	obj, _, err := s.parent.Update(ctx, name, scaling{info, s.parent}, nil, validateScales, false, options)
	if err != nil {
		return nil, false, err
	}
	scale, err := scaleOf(obj)
	return scale, false, err
}

// ConvertToTable implements rest.TableConvertor.
func (Scales) ConvertToTable(ctx context.Context, obj, options runtime.Object) (*metav1.Table, error) {
	columns := []table.Column{table.Name, {Name: "Desired", Type: "integer"}, {Name: "Available", Type: "integer"}, table.Age}
	return tabulate(obj, options, columns, func(item runtime.Object) []any {
		scale := item.(*autoscalingv1.Scale)
		return []any{scale.Name, int64(scale.Spec.Replicas), int64(scale.Status.Replicas), table.AgeOf(scale, store.Now(ctx))}
	})
}

// scaling turns a change to a Scale into one to its workload, and carries the ownership of spec.replicas both ways.
type scaling struct {
	rest.UpdatedObjectInfo
	parent *Collection
}

func (s scaling) UpdatedObject(ctx context.Context, old runtime.Object) (runtime.Object, error) {
	obj := old.DeepCopyObject().(kind.Object)
	gv := s.parent.kind.GVK.GroupVersion()
	owners := managedfields.NewScaleHandler(obj.GetManagedFields(), gv,
		managedfields.ResourcePathMappings{gv.String(): fieldpath.MakePathOrDie("spec", "replicas")})

	before, err := scaleOf(obj)
	if err != nil {
		return nil, err
	}
	if before.ManagedFields, err = owners.ToSubresource(); err != nil {
		return nil, fmt.Errorf("reading the managed fields of %s: %w", obj.GetName(), err)
	}
	changed, err := s.UpdatedObjectInfo.UpdatedObject(ctx, before)
	if err != nil {
		return nil, err
	}
	scale := changed.(*autoscalingv1.Scale)
	if errs := apivalidation.ValidateNonnegativeField(int64(scale.Spec.Replicas), field.NewPath("spec", "replicas")); len(errs) > 0 {
		return nil, apierrors.NewInvalid(autoscalingv1.SchemeGroupVersion.WithKind("Scale").GroupKind(), obj.GetName(), errs)
	}
	if scale.UID != "" && scale.UID != obj.GetUID() {
		return nil, s.parent.conflict(obj.GetName(), "its uid is %s, not %s", obj.GetUID(), scale.UID)
	}
	managed, err := owners.ToParent(scale.ManagedFields)
	if err != nil {
		return nil, fmt.Errorf("writing the managed fields of %s: %w", obj.GetName(), err)
	}
	*replicasOf(obj).wanted = &scale.Spec.Replicas
	obj.SetResourceVersion(scale.ResourceVersion)
	obj.SetManagedFields(managed)
	return obj, nil
}
