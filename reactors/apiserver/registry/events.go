package registry

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/registry/rest"
)

// GroupEvents serves the core group's Events in the shape that events.k8s.io gives them.
type GroupEvents struct{ stored *Collection }

// GroupEvents is the second view of Events. The collection must be that of Events.
func (c *Collection) GroupEvents() GroupEvents { return GroupEvents{c} }

// New implements rest.Creater.
func (GroupEvents) New() runtime.Object { return &eventsv1.Event{} }

// NewList implements rest.Lister.
func (GroupEvents) NewList() runtime.Object { return &eventsv1.EventList{} }

// Get implements rest.Getter.
func (e GroupEvents) Get(ctx context.Context, name string, options *metav1.GetOptions) (runtime.Object, error) {
	obj, err := e.stored.Get(ctx, name, options)
	return toGroup(obj), err
}

// List implements rest.Lister.
func (e GroupEvents) List(ctx context.Context, options *metainternalversion.ListOptions) (runtime.Object, error) {
	list, err := e.stored.List(ctx, options)
	return toGroup(list), err
}

// Watch implements rest.Watcher.
func (e GroupEvents) Watch(ctx context.Context, options *metainternalversion.ListOptions) (watch.Interface, error) {
	stored, err := e.stored.Watch(ctx, options)
	if err != nil {
		return nil, err
	}
	converted := make(chan watch.Event)
	watcher := watch.NewProxyWatcher(converted)
	go func() {
		defer close(converted)
		defer stored.Stop()
		for change := range stored.ResultChan() { // closed when ctx ends
			select {
			case converted <- watch.Event{Type: change.Type, Object: toGroup(change.Object)}:
			case <-watcher.StopChan():
				return
			}
		}
	}()
	return watcher, nil
}

// Create implements rest.Creater.
func (e GroupEvents) Create(ctx context.Context, obj runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	out, err := e.stored.Create(ctx, toCore(obj), validateInGroup(validate), options)
	return toGroup(out), err
}

// Update implements rest.Updater.
func (e GroupEvents) Update(ctx context.Context, name string, info rest.UpdatedObjectInfo, validateCreate rest.ValidateObjectFunc, validateUpdate rest.ValidateObjectUpdateFunc, allowCreate bool, options *metav1.UpdateOptions) (runtime.Object, bool, error) {
	validatePair := func(ctx context.Context, obj, old runtime.Object) error {
		return validateUpdate(ctx, toGroup(obj), toGroup(old))
	}
	out, created, err := e.stored.Update(ctx, name, updateInGroup{info}, validateInGroup(validateCreate), validatePair, allowCreate, options)
	return toGroup(out), created, err
}

// Delete implements rest.GracefulDeleter.
func (e GroupEvents) Delete(ctx context.Context, name string, validate rest.ValidateObjectFunc, options *metav1.DeleteOptions) (runtime.Object, bool, error) {
	out, gone, err := e.stored.Delete(ctx, name, validateInGroup(validate), options)
	return toGroup(out), gone, err
}

// DeleteCollection implements rest.CollectionDeleter.
func (e GroupEvents) DeleteCollection(ctx context.Context, validate rest.ValidateObjectFunc, options *metav1.DeleteOptions, selection *metainternalversion.ListOptions) (runtime.Object, error) {
	list, err := e.stored.DeleteCollection(ctx, validateInGroup(validate), options, selection)
	return toGroup(list), err
}

// ConvertToTable implements rest.TableConvertor.
func (e GroupEvents) ConvertToTable(ctx context.Context, obj, options runtime.Object) (*metav1.Table, error) {
	table, err := e.stored.ConvertToTable(ctx, toCore(obj), options)
	if err != nil {
		return nil, err
	}
	for i := range table.Rows {
		table.Rows[i].Object.Object = toGroup(table.Rows[i].Object.Object)
	}
	return table, nil
}

func validateInGroup(validate rest.ValidateObjectFunc) rest.ValidateObjectFunc {
	return func(ctx context.Context, obj runtime.Object) error { return validate(ctx, toGroup(obj)) }
}

type updateInGroup struct{ rest.UpdatedObjectInfo }

func (u updateInGroup) UpdatedObject(ctx context.Context, old runtime.Object) (runtime.Object, error) {
	obj, err := u.UpdatedObjectInfo.UpdatedObject(ctx, toGroup(old))
	return toCore(obj), err
}

// toGroup converts an Event or a list of them, and passes anything else, such as a Status, through.
func toGroup(obj runtime.Object) runtime.Object {
	switch e := obj.(type) {
	case runtime.CacheableObject:
		return toGroup(e.GetObject())
	case *corev1.EventList:
		list := &eventsv1.EventList{ListMeta: e.ListMeta}
		for i := range e.Items {
			list.Items = append(list.Items, *toGroup(&e.Items[i]).(*eventsv1.Event))
		}
		return list
	case *corev1.Event:
		return &eventsv1.Event{
			ObjectMeta: e.ObjectMeta, EventTime: e.EventTime, Series: (*eventsv1.EventSeries)(e.Series),
			ReportingController: e.ReportingController, ReportingInstance: e.ReportingInstance,
			Action: e.Action, Reason: e.Reason, Regarding: e.InvolvedObject, Related: e.Related, Note: e.Message, Type: e.Type,
			DeprecatedSource: e.Source, DeprecatedCount: e.Count,
			DeprecatedFirstTimestamp: e.FirstTimestamp, DeprecatedLastTimestamp: e.LastTimestamp,
		}
	default:
		return obj
	}
}

// toCore is the inverse of toGroup.
func toCore(obj runtime.Object) runtime.Object {
	switch e := obj.(type) {
	case *eventsv1.EventList:
		list := &corev1.EventList{ListMeta: e.ListMeta}
		for i := range e.Items {
			list.Items = append(list.Items, *toCore(&e.Items[i]).(*corev1.Event))
		}
		return list
	case *eventsv1.Event:
		return &corev1.Event{
			ObjectMeta: e.ObjectMeta, EventTime: e.EventTime, Series: (*corev1.EventSeries)(e.Series),
			ReportingController: e.ReportingController, ReportingInstance: e.ReportingInstance,
			Action: e.Action, Reason: e.Reason, InvolvedObject: e.Regarding, Related: e.Related, Message: e.Note, Type: e.Type,
			Source: e.DeprecatedSource, Count: e.DeprecatedCount,
			FirstTimestamp: e.DeprecatedFirstTimestamp, LastTimestamp: e.DeprecatedLastTimestamp,
		}
	default:
		return obj
	}
}
