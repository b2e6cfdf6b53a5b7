package ui

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"wake/ops/example"
	"wake/ops/ui/browser"
)

// TestThePage is one story, since a cluster and a browser are slow to start. Each part begins on a fresh page.
func TestThePage(t *testing.T) {
	s := newShop(t)
	p := s.serve(t, browser.Open(t))
	p.Await(".notice", "This cluster is empty")
	s.live(t, func() {})
	p.Await(".alert", "checkout", "ErrImageNeverPull", "carol") // with no reload
	p.Until(`document.cookie === ""`)                           // which would go to every port of the host

	for _, part := range []struct {
		name string
		run  func(*testing.T, *shop, *page)
	}{
		{"bob made the good rollout", goodRollout},
		{"carol made the failed one", failedRollout},
		{"dave deleted the pod", deletedPod},
		{"the timeline filters and zooms", filtersAndZoom},
		{"the keyboard is enough", keyboard},
		{"the slider moves", slider},
		{"markup stays text", markupStaysText},
		{"the undo is safe to paste", safeUndo},
		{"a copied link names the rollout that is shown", copiedLink},
		{"a Secret's values stay away", secretsStayAway},
		{"a rollout is one file", oneFile},
		{"a forbidden namespace says so", forbidden},
		{"a lost connection says so", lostConnection},
	} {
		t.Run(part.name, func(t *testing.T) { part.run(t, s, &page{p.For(t), p.origin, p.stop}) })
	}
}

func goodRollout(_ *testing.T, _ *shop, p *page) {
	p.open("rollout")
	p.Click(".choices a", "web")
	p.Await(".heading", "web, revision 2", "completed", "Requested by bob")
	p.Await(".diff ins", "GREETING")
	for _, stage := range []string{"scheduling", "start", "routing", "stopping"} {
		p.Await(".pod-row .stage", stage)
	}
	p.Until(`document.querySelectorAll(".pod-row").length === 4`)
	p.Await(".replicas svg", "Ready replicas: 2")

	p.Click(".pod-row .head")
	p.Await(".heading", "PodReady", "because bob changed Deployment web")
	p.Await(".causes", "DeploymentRevised", "ReplicaSetCreated", "PodCreated")
	p.Await(".effects", "web-")
	p.Await(".command", "wake restore deployment/web -n shop --to ")
}

func failedRollout(t *testing.T, s *shop, p *page) {
	p.open("timeline")
	p.Await(".plot + .lane.ailing", "checkout")
	p.Click(".alert a", "Rollout")
	p.Await(".heading", "checkout, revision 2", "Requested by carol")
	p.Await(".alert", "wake.local/hello:typo")
	p.Await(".stage.unfinished")

	p.open("timeline")
	p.Click(".alert a", "What led to it")
	p.Await(".heading", "because carol changed")
	p.Click(".causes a", "DeploymentRevised")
	p.Await(".itself .diff ins", "wake.local/hello:typo")
	undo := strings.TrimPrefix(p.Eval(`document.querySelector(".command code").textContent`), "wake ")
	if plan := s.Wake(undo + " --dry-run"); !strings.Contains(plan, "wake.local/hello:typo → "+example.Image) {
		t.Errorf("%s would do:\n%s", undo, plan)
	}
}

func deletedPod(_ *testing.T, s *shop, p *page) {
	p.open("timeline")
	p.Click("button.head", "web")
	p.Await(".lane.inner", "ReplicaSet")
	p.Click(".lane.inner .change", "dave", s.deleted)
	p.Await(".heading", "PodDeletionRequested", s.deleted, "By dave")
	p.Await(".effects", "PodDeleted", "PodCreated")
	p.Await(".card", "Undo", "to its controller")
}

const laneNames = `[...document.querySelectorAll(".lane .name")].map(e => e.textContent).join()`

func filtersAndZoom(_ *testing.T, s *shop, p *page) {
	for filter, want := range map[string]string{
		"actor=bob": "web", "kind=secrets": "payments", "text=neverpull": "checkout", "text=" + s.deleted: "web", "namespace=default": "",
	} {
		p.open("timeline?" + filter)
		p.Await(".lanes, .notice")
		p.Until(laneNames+" === %s", want)
	}
	p.open("timeline")
	p.Await(".lanes")
	p.Drag(".lanes .heading .track", 0.6, 0.9)
	p.Until(`location.hash.includes("from=")`)
	p.Await(".live[aria-pressed=false]")
	p.Press(strings.Repeat("+", 20))
	p.Await(".stretch", "in 5 ms")
	p.Until(`(q => Date.parse(q.get("to")) - Date.parse(q.get("from")) === 5)(new URLSearchParams(location.hash.split("?")[1]))`)
	p.Visit(p.Eval("location"))
	p.Await(".stretch", "in 5 ms")
}

func keyboard(_ *testing.T, _ *shop, p *page) {
	p.open("timeline?kind=deployments.apps")
	p.Await(".lanes")
	p.Click(".live") // which holds the spans still
	p.Await(".live[aria-pressed=false]")
	p.Press("/", "check", kb.Enter)
	p.Until(laneNames + ` === "checkout"`)
	p.Press(kb.ArrowDown, kb.Enter)
	p.Await(".lane.inner", "Pod")
	p.Press(kb.ArrowDown, kb.ArrowRight, kb.Enter)
	p.Await(".event-view .heading", "ReplicaSet", "checkout-")
	p.Press("2")
	p.Await(".scene")
}

func slider(_ *testing.T, s *shop, p *page) {
	const served = `document.querySelector('.pod[data-key$=' + JSON.stringify(%s) + ']')?.dataset.services`
	p.open("map?namespace=shop")
	p.Await(".node", "n1", "4 pods", "ErrImageNeverPull")
	p.Await(".service", "web", "2 pods")
	p.Until(served+" === undefined", s.deleted)
	p.Until(`document.querySelectorAll(".wires path").length === 3`)

	p.Drag("[type=range]", 0.99, 0)
	p.Await(".notice", "No pods")

	deletion := s.lastBy("dave")
	p.open("map?namespace=shop&at=" + deletion)
	p.Await(".present", "PodDeletionRequested", "dave")
	p.Await(".pod", s.deleted, "Terminating")
	p.Press(kb.ArrowLeft)
	p.Await(".pod.ready", s.deleted, "← web")
	p.Press(" ")
	p.Until(served+" === undefined", s.deleted)
	p.Until(`+document.querySelector("[type=range]").value > +%s`, deletion)
}

func markupStaysText(t *testing.T, s *shop, p *page) {
	s.as(t, "<i id=injected>eve</i>", "", "annotate", "service/web", "note="+markup)
	p.open("timeline?kind=services&text=web")
	p.Await(".change", "<i id=injected>eve</i>")
	p.Click("#views a", "Event")
	p.Click(".headlines a", "ServiceUpdated", "eve")
	p.Await(".diff ins", markup)
	p.Until(`!document.getElementById("injected")`)

	p.open("map")
	p.Click(".pod.ready", "web-")
	p.Await(".logs", "<b id=injected>starting</b>")
	p.Until(`!document.getElementById("injected")`)
}

func safeUndo(t *testing.T, s *shop, p *page) {
	showUndo := func(object string) {
		s.as(t, "frank", "", "label", object, "seen=yes")
		p.open("event?id=" + s.lastBy("frank"))
		p.Await(".command")
	}
	s.as(t, "alice", `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: "it's;$HOME"}}`, "create", "-f", "-")
	showUndo("role/it's;$HOME")
	p.Await(".command", `wake restore 'roles.rbac.authorization.k8s.io/it'\''s;$HOME' -n shop --to `)
	showUndo("namespace/shop")
	p.Await(".card", "wake restore namespace/shop", "and all that people had put in it")
}

func copiedLink(_ *testing.T, s *shop, p *page) {
	p.open("rollout?of=deployments.apps/shop/web&revision=1")
	p.Await(".heading", "web, revision 1")
	p.Eval(`navigator.clipboard.writeText = async text => { window.copied = text }`)
	p.Eval(`(real => window.fetch = (url, how) => url.includes("replay") ? new Promise(() => window.held = true) : real(url, how))(fetch)`)
	s.Kubectl("-n shop create configmap news")
	p.Until("window.held") // the view is being drawn again
	p.Click("#share")
	p.Until(`window.copied?.includes("request=")`)
}

// askAll takes URLs, and gives the page's responses to them.
const askAll = `import("./key.js").then(key => Promise.all(%s.map(q => fetch(q, {headers: key.credentials()}))))`

func secretsStayAway(t *testing.T, s *shop, p *page) {
	s.as(t, "alice", "{apiVersion: v1, kind: Secret, metadata: {name: payments}, stringData: {key: second-hush}}", "apply", "-f", "-")
	p.open("event")
	p.Click(".headlines a", "SecretUpdated")
	p.Await(".diff ins", "key: (hidden, new value)")

	questions := []string{"api/findings?resource=secrets&namespace=shop&name=payments", "api/timeline?resource=secrets", "api/map"}
	for _, line := range strings.Split(s.Wake("log -n shop secret/payments"), "\n")[1:] {
		questions = append(questions, "api/story?id="+strings.Fields(line)[0])
	}
	answers := p.Eval(askAll+`.then(all => Promise.all(all.map(r => { if (!r.ok) throw Error(r.url); return r.text() })))`, questions)
	for _, value := range []string{"first-hush", "second-hush"} {
		if strings.Contains(answers, value) || strings.Contains(answers, base64.StdEncoding.EncodeToString([]byte(value))) {
			t.Errorf("the page got %s, in %s", value, answers)
		}
	}
}

func oneFile(t *testing.T, s *shop, p *page) {
	s.as(t, "bob", "", "set", "env", "deployment/web", "GREETING="+markup)
	s.Kubectl("-n shop rollout status deployment/web")
	file := filepath.Join(t.TempDir(), "rollout.html")
	must(t, os.WriteFile(file, []byte(s.Wake("replay -n shop deployment/web -o html")), 0o600))
	p.Visit("file://" + file)
	p.Await(".heading", "web, revision 3", "Requested by bob")
	p.Await(".diff ins", markup)
	p.Await(".pod-row .stage", "scheduling")
	p.Await(".replicas svg", "Ready replicas: 2")
	p.Until(`getComputedStyle(document.querySelector(".stage")).position === "absolute"`)
	p.Until(`!document.getElementById("injected") && performance.getEntriesByType("resource").every(r => r.name.startsWith("data:"))`)
}

func forbidden(t *testing.T, s *shop, p *page) {
	s.Kubectl("create rolebinding vera --clusterrole=view --user=vera")
	p = s.serve(t, p.Tab, "--as", "vera")
	for _, view := range []string{"timeline", "map"} {
		p.open(view + "?namespace=shop")
		p.Await(".notice", "Forbidden", "the namespace shop", `"vera"`)
	}
	deletion := s.lastBy("dave")
	for _, view := range []string{"rollout?of=deployments.apps/shop/web", "event?id=" + deletion} {
		p.open(view)
		p.Await(".notice", "Forbidden")
	}
	questions := []string{"api/timeline?open=deployments.apps/shop/web", "api/timeline?resource=pods", "api/map", "api/map?at=" + deletion, "api/story?id=" + deletion}
	answers := p.Eval(askAll+`.then(all => Promise.all(all.map(r => r.text())))`, questions)
	if strings.Contains(answers, "shop") || !strings.Contains(answers, `"lanes"`) {
		t.Errorf("vera got %s", answers)
	}
}

func lostConnection(_ *testing.T, s *shop, p *page) {
	p.open("timeline")
	p.Await(".lanes")
	s.server.Stop(syscall.SIGKILL)
	p.Await("#connection", "Connection lost", "The cluster does not answer")
	s.server.Start()
	p.Await("#connection:empty")
	p.stop()
	p.Await("#connection", "Connection lost", "wake ui has stopped")
	p.Await(".lanes")
}
