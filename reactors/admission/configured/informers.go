package configured

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/kind"
)

// Kubernetes' plugins take informers and a client, of which they use a few methods. The types here have just those,
// and leave the rest of each interface nil.

// informersOf gives a factory with the current Namespaces, and with a fixed list of another kind.
func informersOf(current func() *view.View, k *kind.Kind, objects []any) informers.SharedInformerFactory {
	factory := informers.NewSharedInformerFactory(noClient{}, 0)
	provide := func(example runtime.Object, content cache.Indexer) {
		factory.InformerFor(example, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer { return synced{content: content} })
	}
	provide(&corev1.Namespace{}, namespaces{view: current})
	provide(k.New(), fixed{objects: objects})
	return factory
}

// noClient is never called: a plugin asks its client only for a Namespace that its informer lacks.
type noClient struct{ kubernetes.Interface }

// synced is an informer that is never behind, and so has nothing to tell its handlers.
type synced struct {
	cache.SharedIndexInformer
	content cache.Indexer
}

func (synced) HasSynced() bool             { return true }
func (s synced) GetIndexer() cache.Indexer { return s.content }

func (s synced) AddEventHandler(cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	return s, nil
}

type fixed struct {
	cache.Indexer
	objects []any
}

func (f fixed) List() []any { return f.objects }

type namespaces struct {
	cache.Indexer
	view func() *view.View
}

// GetByKey stands in for a Namespace that does not exist. A request in one fails anyway, with a plainer error.
func (n namespaces) GetByKey(name string) (any, bool, error) {
	if entry, ok := view.Get(n.view(), core.Namespaces, "", name); ok {
		return entry.Object, true, nil
	}
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}}}, true, nil
}
