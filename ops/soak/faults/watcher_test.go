package faults

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"wake/ops/soak/history"
)

// lastKey is created once all else has been done. The watches, and the log that they are held against, end with it.
const lastKey = keyPrefix + "last"

var watchVerbs = map[watch.EventType]history.Verb{watch.Added: history.Create, watch.Modified: history.Update, watch.Deleted: history.Delete}

// watcher follows the keys. Whenever its watch ends, it resumes on its next server from the last version that it was given.
type watcher struct {
	name    string
	servers []rest.Interface
	// stay is the longest that it keeps one watch.
	stay time.Duration

	version string
	seen    []history.Change
	watches int
	// finished is closed once it has seen lastKey.
	finished chan struct{}
}

func (w *watcher) run(ctx context.Context) {
	for i := 0; sleep(ctx, pace); i++ {
		if w.watch(ctx, w.servers[i%len(w.servers)]) {
			close(w.finished)
			return
		}
	}
}

func (w *watcher) watch(ctx context.Context, api rest.Interface) (finished bool) {
	ctx, cancel := context.WithTimeout(ctx, w.stay)
	defer cancel()
	stream, err := api.Get().Namespace(metav1.NamespaceDefault).Resource("configmaps").MaxRetries(0).
		Param("watch", "true").Param("allowWatchBookmarks", "true").Param("resourceVersion", w.version).Watch(ctx)
	if err != nil {
		return false
	}
	defer stream.Stop()
	w.watches++
	for e := range stream.ResultChan() {
		object, ok := e.Object.(*corev1.ConfigMap)
		if !ok {
			return false
		}
		if w.version = object.ResourceVersion; strings.HasPrefix(object.Name, keyPrefix) {
			w.seen = append(w.seen, changeOf(watchVerbs[e.Type], object))
		}
		if object.Name == lastKey {
			return true
		}
	}
	return false
}
