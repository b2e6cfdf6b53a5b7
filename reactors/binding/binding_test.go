package binding_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"wake/projections/view"
	"wake/reactors/binding"
	"wake/reactors/loop/looptest"
	"wake/schemas/core"
	"wake/schemas/event"
)

type world struct {
	*looptest.World
	t *testing.T
}

func start(t *testing.T) world { return world{looptest.New(t, binding.Claims(), binding.Volumes()), t} }

func (w world) parse(into any, layers ...string) {
	for _, fields := range layers {
		if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), into); err != nil {
			w.t.Fatal(err)
		}
	}
}

// volume has 2Gi and the label name=NAME, unless spec says otherwise.
func (w world) volume(name, spec string) *corev1.PersistentVolume {
	pv := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"name": name}}}
	w.parse(&pv.Spec, "accessModes: [ReadWriteOnce], capacity: {storage: 2Gi}", spec)
	w.Put(pv)
	return pv
}

func (w world) claim(name, spec string) *corev1.PersistentVolumeClaim {
	pvc := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}}
	w.parse(&pvc.Spec, "accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}", spec)
	w.Put(pvc)
	return pvc
}

// want settles, and compares with the claims and then the volumes, as in "data:Bound:a a:Bound b:Available".
func (w world) want(want string) {
	w.t.Helper()
	w.Settle()
	var have []string
	for pvc := range view.List(w.View, core.PersistentVolumeClaims, "") {
		have = append(have, strings.TrimSuffix(pvc.Subject.Name+":"+string(pvc.Object.Status.Phase)+":"+pvc.Object.Spec.VolumeName, ":"))
	}
	for pv := range view.List(w.View, core.PersistentVolumes, "") {
		have = append(have, pv.Subject.Name+":"+string(pv.Object.Status.Phase))
	}
	if got := strings.Join(have, " "); got != want {
		w.t.Fatalf("have %s\nwant %s", got, want)
	}
}

func TestWhichVolumeAClaimTakes(t *testing.T) {
	const (
		first, second, neither = "data:Bound:a a:Bound b:Available", "data:Bound:b a:Available b:Bound", "data:Pending a:Available b:Available"
		small, large           = "capacity: {storage: 1Gi}", "capacity: {storage: 9Gi}"
		kept                   = "claimRef: {namespace: shop, name: data}"
	)
	for name, c := range map[string]struct{ a, b, claim, want string }{
		"alike":                {"", "", "", first},
		"large enough":         {small, large, "", second},
		"smallest":             {large, "", "", second},
		"fewest modes":         {"accessModes: [ReadWriteOnce, ReadWriteMany]", large, "", second},
		"all modes":            {"", "", "accessModes: [ReadWriteOnce, ReadOnlyMany]", neither},
		"class":                {"", "storageClassName: fast", "storageClassName: fast", second},
		"no class":             {"storageClassName: fast", "", "", second},
		"volume mode":          {"volumeMode: Block", "", "", second},
		"selector":             {"", "", "selector: {matchLabels: {name: b}}", second},
		"named":                {"", large, "volumeName: b, selector: {matchLabels: {name: a}}", second},
		"named but too small":  {"", small, "volumeName: b", "data:Pending:b a:Available b:Available"},
		"kept for it":          {"", kept + ", storageClassName: fast, " + large, "", second},
		"kept but too small":   {"", kept + ", " + small, "", first},
		"kept for another":     {"claimRef: {namespace: other, name: data}", "", "", second},
		"kept but another one": {"", kept, "volumeName: a", first},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.volume("a", c.a)
			w.volume("b", c.b)
			w.claim("data", c.claim)
			w.want(c.want)
		})
	}
}

func TestAClaimSaysThatItsClassDoesNotExist(t *testing.T) {
	w := start(t)
	w.claim("data", "storageClassName: standard")
	w.want("data:Pending")
	pvc, _ := view.Get(w.View, core.PersistentVolumeClaims, "shop", "data")
	if note, _ := pvc.LastNote("FailedBinding"); !strings.HasPrefix(note.Reason, "there is no StorageClass standard") {
		t.Errorf("its notes are %+v", pvc.Notes)
	}
}

func TestAVolumeServesOneClaimAndThenKeepsItsData(t *testing.T) {
	w := start(t)
	data := w.claim("data", "")
	w.claim("more", "")
	w.want("data:Pending more:Pending")
	w.volume("a", "")
	arrival := w.View.Seq()
	w.want("data:Bound:a more:Pending a:Bound")
	if bound := w.Typed(event.ClaimBound, 0); bound[0].Cause != arrival {
		t.Errorf("the binding is caused by event %d, not by the volume's arrival", bound[0].Cause)
	}

	deletion := w.Delete(data)
	w.want("more:Pending a:Released")
	if released := w.Typed(event.VolumeReleased, 0); released[0].Root != deletion {
		t.Errorf("the release has root %d, not the claim's deletion", released[0].Root)
	}
	w.claim("data", "volumeName: a")
	w.want("data:Pending:a more:Pending a:Released")

	pv, _ := view.Get(w.View, core.PersistentVolumes, "", "a")
	freed := pv.Object.DeepCopy()
	freed.Spec.ClaimRef.UID = ""
	w.Put(freed)
	w.want("data:Bound:a more:Pending a:Bound")
}

func TestAClaimThatLosesItsVolumeTakesNoOther(t *testing.T) {
	w := start(t)
	pv := w.volume("a", "")
	w.volume("b", "")
	w.claim("data", "")
	w.Settle()
	w.Remove(pv)
	w.want("data:Lost:a b:Available")
	w.volume("a", "")
	w.want("data:Bound:a a:Bound b:Available")
}

func TestWhatIsInUseOutlastsItsDeletion(t *testing.T) {
	w := start(t)
	pv, pvc, pod := w.volume("a", ""), w.claim("data", ""), &corev1.Pod{}
	w.parse(pod, "metadata: {namespace: shop, name: db}, spec: {nodeName: n1, volumes: [{persistentVolumeClaim: {claimName: data}}]}")
	w.Put(pod)
	w.Settle()
	w.Delete(pv)
	w.Delete(pvc)
	w.want("data:Bound:a a:Bound")
	w.Remove(pod)
	w.want("")
}
