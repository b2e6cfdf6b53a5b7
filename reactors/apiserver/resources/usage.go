package resources

import metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

// Usage lists the resources of metrics.k8s.io. They are apart from the rest, since a server may have them turned off.
func Usage() []Resource {
	gv, verbs := metrics.SchemeGroupVersion, []string{Get, List}
	return []Resource{
		{GVR: gv.WithResource("nodes"), GVK: gv.WithKind("NodeMetrics"), Verbs: verbs},
		{GVR: gv.WithResource("pods"), GVK: gv.WithKind("PodMetrics"), Verbs: verbs, Namespaced: true},
	}
}
