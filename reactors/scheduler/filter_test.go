package scheduler_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// filterCase tries one pod in a cluster. want is the one node that fits, or the objections that the pod is told.
type filterCase struct {
	cluster objects
	pod     *corev1.Pod
	want    string
}

func runFilters(t *testing.T, cases map[string]filterCase) {
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, append(tc.cluster, tc.pod)...)
			w.Settle()
			got, _, _ := strings.Cut(fate(w, tc.pod.Name), " preemption: ")
			if _, objections, refused := strings.Cut(got, " nodes are available: "); refused {
				got = strings.TrimSuffix(objections, ".")
			} else if reason := w.Event(w.View.Seq()).Data.Reason; !strings.HasPrefix(reason, got+" is the only node that fits") {
				got = reason
			}
			if got != tc.want {
				t.Errorf("got  %s\nwant %s", got, tc.want)
			}
		})
	}
}

func TestNodeFilters(t *testing.T) {
	plain, cordoned := node("n1", "", ""), node("n1", "", "spec: {unschedulable: true}")
	tainted := func(effect string) objects {
		return objects{node("n1", "", "spec: {taints: [{key: k, value: v, effect: "+effect+"}]}")}
	}
	disks := objects{node("n1", "disk=slow,size=2", ""), node("n2", "disk=fast,size=9", "")}
	matching := func(terms string) *corev1.Pod {
		return pod("p", "", "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: ["+terms+"]}}}")
	}
	const untolerated = "1 node(s) had untolerated taint {k: v}"
	runFilters(t, map[string]filterCase{
		"cordoned": {objects{cordoned}, pod("p", "", ""), "1 node(s) were unschedulable"},
		"cordon tolerated": {
			objects{cordoned}, pod("p", "", "tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists}]"), "n1",
		},
		"not ready, and not yet tainted": {
			objects{node("n1", "", "status: {conditions: []}")}, pod("p", "", ""), "1 node(s) had untolerated taint {node.kubernetes.io/not-ready: }",
		},
		"NoSchedule":         {tainted("NoSchedule"), pod("p", "", ""), untolerated},
		"NoExecute":          {tainted("NoExecute"), pod("p", "", ""), untolerated},
		"PreferNoSchedule":   {tainted("PreferNoSchedule"), pod("p", "", ""), "n1"},
		"tolerated":          {tainted("NoSchedule"), pod("p", "", "tolerations: [{key: k, value: v}]"), "n1"},
		"another value":      {tainted("NoSchedule"), pod("p", "", "tolerations: [{key: k, value: w}]"), untolerated},
		"selector":           {disks, pod("p", "", "nodeSelector: {disk: fast}"), "n2"},
		"selector unmatched": {disks, pod("p", "", "nodeSelector: {disk: tape}"), "2 node(s) didn't match Pod's node affinity/selector"},
		"affinity":           {disks, matching(`{matchExpressions: [{key: size, operator: Gt, values: ["5"]}]}`), "n2"},
		"affinity by name":   {disks, matching("{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}"), "n1"},
		"persistent claim": {
			objects{plain}, pod("p", "", "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"),
			`persistentvolumeclaim "data" not found`,
		},
		"resource claim": {
			objects{plain}, pod("p", "", "resourceClaims: [{name: gpu}]"), `resource claim "gpu" not found: this cluster does not allocate devices`,
		},
	})
}

func TestHostPorts(t *testing.T) {
	listening := func(port string) string {
		return "containers: [{name: app, ports: [{containerPort: 80, " + port + "}]}]"
	}
	holder := func(spec string) objects {
		return objects{node("n1", "", ""), pod("holder", "", "nodeName: n1, "+spec)}
	}
	anywhere, onOne := listening("hostPort: 80"), listening("hostPort: 80, hostIP: 10.0.0.1")
	const taken = "1 node(s) didn't have free ports for the requested pod ports"
	runFilters(t, map[string]filterCase{
		"same port":        {holder(anywhere), pod("p", "", anywhere), taken},
		"another port":     {holder(anywhere), pod("p", "", listening("hostPort: 81")), "n1"},
		"another protocol": {holder(anywhere), pod("p", "", listening("hostPort: 80, protocol: UDP")), "n1"},
		"another address":  {holder(onOne), pod("p", "", listening("hostPort: 80, hostIP: 10.0.0.2")), "n1"},
		"every address":    {holder(onOne), pod("p", "", listening("hostPort: 80, hostIP: 0.0.0.0")), taken},
		"host network":     {holder("hostNetwork: true, " + listening("")), pod("p", "", anywhere), taken},
		"held by a sidecar": {
			holder("initContainers: [{name: s, restartPolicy: Always, ports: [{containerPort: 80, hostPort: 80}]}]"), pod("p", "", anywhere), taken,
		},
	})
}

func TestRequests(t *testing.T) {
	n1, gpu := node("n1", "", ""), node("n2", "", "status: {allocatable: {x.io/gpu: 1}}")
	using := func(list string) *corev1.Pod { return pod("resident", "", "nodeName: n1, "+requests(list)) }
	const setUp, sidecar = "{name: i, resources: {requests: {cpu: 3}}}", "{name: s, restartPolicy: Always, resources: {requests: {cpu: 2}}}"
	const short = "1 Insufficient cpu"
	runFilters(t, map[string]filterCase{
		"an exact fit": {objects{n1, using("cpu: 1500m")}, pod("p", "", requests("cpu: 2500m")), "n1"},
		"one too many": {objects{n1, using("cpu: 1501m")}, pod("p", "", requests("cpu: 2500m")), short},
		"every shortage": {
			objects{n1}, pod("p", "", requests("cpu: 5, memory: 9Gi, ephemeral-storage: 1")), short + ", 1 Insufficient ephemeral-storage, 1 Insufficient memory",
		},
		"too large to count":    {objects{n1}, pod("p", "", requests(`cpu: "1e30"`)), short},
		"none of what is short": {objects{n1, using("cpu: 9")}, pod("p", "", requests("memory: 1Gi")), "n1"},
		"a finished pod":        {objects{n1, with(using("cpu: 4"), "status: {phase: Succeeded}")}, pod("p", "", requests("cpu: 4")), "n1"},
		"an init container":     {objects{n1}, pod("p", "", "initContainers: ["+setUp+"], "+requests("cpu: 3")), "n1"},
		"a sidecar":             {objects{n1}, pod("p", "", "initContainers: ["+sidecar+"], "+requests("cpu: 3")), short},
		"init after a sidecar":  {objects{n1}, pod("p", "", "initContainers: ["+sidecar+", "+setUp+"]"), short},
		"overhead":              {objects{n1}, pod("p", "", "overhead: {cpu: 2}, "+requests("cpu: 3")), short},
		"the pod's own":         {objects{n1}, pod("p", "", "resources: {requests: {cpu: 5}}"), short},
		"an extended resource":  {objects{n1, gpu}, pod("p", "", requests("x.io/gpu: 1")), "n2"},
		"pod count":             {objects{node("n1", "", "status: {allocatable: {pods: 1}}"), using("")}, pod("p", "", ""), "1 Too many pods"},
	})
}

func TestTopologySpread(t *testing.T) {
	a, b := node("n1", "zone=a,pool=x", ""), node("n2", "zone=b", "")
	taintedB := node("n2", "zone=b", "spec: {taints: [{key: k, effect: NoSchedule}]}")
	onA := func() *corev1.Pod { return pod("resident", "app=web,rev=1", "nodeName: n1") }
	web := func(spec, more string) *corev1.Pod {
		return pod("p", "app=web,rev=2", spreadByZone("DoNotSchedule", more)+", "+spec)
	}
	const inPool, skewed = "nodeSelector: {pool: x}", "1 node(s) didn't match pod topology spread constraints"
	const taint = ", 1 node(s) had untolerated taint {k: }"
	runFilters(t, map[string]filterCase{
		"the emptier zone":     {objects{a, b, onA()}, web("", ""), "n2"},
		"a zone of two nodes":  {objects{a, node("n3", "zone=a", ""), b, onA()}, web("", ""), "n2"},
		"no label":             {objects{node("n1", "", "")}, web("", ""), skewed + " (missing required label)"},
		"too few domains":      {objects{a, onA()}, web("", "minDomains: 2"), skewed},
		"affinity is honoured": {objects{a, b, onA()}, web(inPool, ""), "n1"},
		"affinity ignored": {
			objects{a, b, onA()}, web(inPool, "nodeAffinityPolicy: Ignore"), "1 node(s) didn't match Pod's node affinity/selector, " + skewed,
		},
		"taints are ignored": {objects{a, taintedB, onA()}, web("", ""), skewed + taint},
		"taints honoured":    {objects{a, taintedB, onA()}, web("", "nodeTaintsPolicy: Honor"), "n1"},
		"another revision":   {objects{a, taintedB, onA()}, web("", "matchLabelKeys: [rev]"), "n1"},
		"another namespace":  {objects{a, taintedB, with(onA(), "metadata: {namespace: other}")}, web("", ""), "n1"},
		"a terminating peer": {
			objects{a, taintedB, with(onA(), "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}")}, web("", ""), "n1",
		},
		"a pod that is no peer": {objects{a, taintedB, onA()}, pod("p", "", spreadByZone("DoNotSchedule", "")), "n1"},
	})
}

func TestPodAffinity(t *testing.T) {
	other := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "other", Labels: map[string]string{"team": "data"}}}
	zones := func(residents ...*corev1.Pod) objects {
		all := objects{other, node("n1", "zone=a", ""), node("n2", "zone=b", "")}
		for _, p := range residents {
			all = append(all, p)
		}
		return all
	}
	db, foreignDB := pod("db", "app=db", "nodeName: n1"), with(pod("db", "app=db", "nodeName: n1"), "metadata: {namespace: other}")
	near := func(app, more string) *corev1.Pod {
		return pod("p", "app=web", required("podAffinity", term("zone", app, more)))
	}
	hermit := func(name, on, more string) *corev1.Pod {
		return pod(name, "", "nodeName: "+on+", "+required("podAntiAffinity", term("zone", "web", more)))
	}
	apart := pod("p", "", required("podAntiAffinity", term("zone", "db", "")))
	const alone = "2 node(s) didn't match pod affinity rules"
	runFilters(t, map[string]filterCase{
		"near":                 {zones(db), near("db", ""), "n1"},
		"nothing to be near":   {zones(), near("db", ""), alone},
		"first of its group":   {objects{node("n1", "zone=a", ""), node("n2", "", "")}, near("web", ""), "n1"},
		"second of its group":  {zones(pod("first", "app=web", "nodeName: n2")), near("web", ""), "n2"},
		"own namespace only":   {zones(foreignDB), near("db", ""), alone},
		"a named namespace":    {zones(foreignDB), near("db", "namespaces: [other]"), "n1"},
		"a selected namespace": {zones(foreignDB), near("db", "namespaceSelector: {matchLabels: {team: data}}"), "n1"},
		"every namespace":      {zones(foreignDB), near("db", "namespaceSelector: {}"), "n1"},
		"one pod for all terms": {
			zones(db, pod("cache", "app=cache", "nodeName: n1")), pod("p", "", required("podAffinity", term("zone", "db", "")+", "+term("zone", "cache", ""))), alone,
		},
		"apart": {zones(db), apart, "n2"},
		"apart by zone": {
			objects{node("n1", "zone=a", ""), node("n2", "zone=a", ""), db}, apart, "2 node(s) didn't match pod anti-affinity rules",
		},
		"apart without zone": {objects{node("n1", "", ""), db}, apart, "n1"},
		"unwanted":           {zones(hermit("h", "n1", "")), pod("p", "app=web", ""), "n2"},
		"unwanted everywhere": {
			zones(hermit("h", "n1", ""), hermit("i", "n2", "")), pod("p", "app=web", ""), "2 node(s) didn't satisfy existing pods anti-affinity rules",
		},
		"unwanted from afar": {
			zones(with(hermit("h", "n1", ""), "metadata: {namespace: other}"), with(hermit("i", "n2", "namespaces: [default]"), "metadata: {namespace: other}")),
			pod("p", "app=web", ""), "n1",
		},
	})
}

func TestWhatIsSaidOfALargeClusterIsBounded(t *testing.T) {
	w := newWorld(t)
	for i := range 50 {
		w.Put(node(fmt.Sprintf("n%02d", i), "", fmt.Sprintf("spec: {taints: [{key: k%02d, effect: NoSchedule}]}", i)))
	}
	w.Put(pod("stuck", "", ""))
	w.Settle()
	if got := fate(w, "stuck"); !strings.HasPrefix(got, "0/50 nodes are available: ") || !strings.Contains(got, "{k09: }, and 40 more reason(s). preemption: ") {
		t.Errorf("got %s", got)
	}
	w.Put(pod("placed", "", "tolerations: [{key: k07, operator: Exists}]"))
	w.Settle()
	const want = "n07 is the only node that fits; n00: untolerated taint; n01: untolerated taint; n02: untolerated taint; 46 more ruled out"
	if got := w.Event(w.View.Seq()).Data.Reason; got != want {
		t.Errorf("got %s", got)
	}
}
