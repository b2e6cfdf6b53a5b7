// Package diagnosis finds what holds an object up, by walking down from it to the cause.
//
// It is a pure function of a view, so a reactor may call it. Each kind that can be stuck has a method in examine, which
// reports what is wrong with the object itself and visits the objects that it depends on. A finding's Cause does not
// name its pod or count its tries, so replicas that fail alike make one finding, which stays the same while they do.
package diagnosis

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/projections/view"
	"wake/schemas/apiextensions"
	"wake/schemas/autoscaling"
	"wake/schemas/event"
	"wake/schemas/feature"
	"wake/schemas/kind"
	"wake/schemas/report"
)

// MaxFindings bounds an answer. The gravest are kept.
const MaxFindings = 10

// Input is all that a diagnosis depends on.
type Input struct {
	View *view.View
	Now  time.Time
	// MayRead, if set, keeps the walk out of the objects that the asker may not see.
	MayRead func(event.Subject) bool
	// Differs, if set, tells whether a source's keys have other values than just after an event. No keys means all.
	// Without it, any later change to the source's data is taken to touch them.
	Differs func(source event.Subject, keys []string, since event.Seq) bool
	Setting
}

// Setting is what the path of a request depends on besides the view.
type Setting struct {
	// Unseal, if set, gives a Secret with its data, or nil. Without it, certificates are not looked into.
	Unseal func(*view.Facts) *corev1.Secret
	// Features are those that are on, and ClusterDNS is the address that pods ask.
	Features   feature.Set
	ClusterDNS netip.Addr
	// From, if set, is the pod whose requests are in question. The asker may read it.
	From event.Subject
}

// Of gives what is wrong with an object, the gravest first. One that is well, or is not in the view, has no findings.
func Of(in Input, subject event.Subject) []report.Finding {
	findings, _ := Trace(in, subject)
	return findings
}

// Trace is Of, and also gives the path that a request takes from the object, if it is of a kind that takes requests.
func Trace(in Input, subject event.Subject) (findings []report.Finding, path []report.Hop) {
	w := &walk{Input: in, seen: map[event.Subject]bool{}, followed: map[*corev1.ServicePort]bool{}}
	if entry := in.View.Lookup(subject); entry != nil {
		w.visit(entry)
		w.autoscalersOf(entry)
	}
	slices.SortStableFunc(w.findings, func(a, b report.Finding) int {
		return cmp.Compare(slices.Index(severities, a.Severity), slices.Index(severities, b.Severity))
	})
	if takesRequests(subject) {
		path = w.path()
	}
	return w.findings[:min(len(w.findings), MaxFindings)], path
}

// walk is one diagnosis under way.
type walk struct {
	Input
	seen     map[event.Subject]bool
	findings []report.Finding

	trail
	// lenient says that a request can do without what is being examined.
	lenient bool
	// proxied says that the request comes by Wake's proxy, and port is the one port of a Service to which a rule sent it.
	proxied  bool
	port     *corev1.ServicePort
	followed map[*corev1.ServicePort]bool
}

func (w *walk) examine(entry *view.Any) {
	switch obj := entry.Object.(type) {
	case *appsv1.Deployment:
		w.deployment(view.Entry[*appsv1.Deployment]{Object: obj, Facts: entry.Facts})
	case *appsv1.ReplicaSet:
		w.replicaSet(view.Entry[*appsv1.ReplicaSet]{Object: obj, Facts: entry.Facts})
	case *batchv1.CronJob:
		w.cronJob(cronJob{Object: obj, Facts: entry.Facts})
	case *batchv1.Job:
		w.job(job{Object: obj, Facts: entry.Facts})
	case *appsv1.StatefulSet:
		w.statefulSet(statefulSet{Object: obj, Facts: entry.Facts})
	case *appsv1.DaemonSet:
		w.daemonSet(view.Entry[*appsv1.DaemonSet]{Object: obj, Facts: entry.Facts})
	case *corev1.PersistentVolumeClaim:
		w.claim(claim{Object: obj, Facts: entry.Facts})
	case *corev1.PersistentVolume:
		w.volume(view.Entry[*corev1.PersistentVolume]{Object: obj, Facts: entry.Facts})
	case *policyv1.PodDisruptionBudget:
		w.budget(view.Entry[*policyv1.PodDisruptionBudget]{Object: obj, Facts: entry.Facts})
	case *autoscaling.Autoscaler:
		w.autoscaler(view.Entry[*autoscaling.Autoscaler]{Object: obj, Facts: entry.Facts})
	case *corev1.Pod:
		w.pod(pod{Object: obj, Facts: entry.Facts})
	case *corev1.Service:
		w.service(service{Object: obj, Facts: entry.Facts})
	case *networkingv1.Ingress:
		w.ingress(ingress{Object: obj, Facts: entry.Facts})
	case *gatewayv1.Gateway:
		w.gateway(gateway{Object: obj, Facts: entry.Facts})
	case *gatewayv1.HTTPRoute:
		w.httpRoute(httpRoute{Object: obj, Facts: entry.Facts})
	case *networkingv1.NetworkPolicy:
		w.networkPolicy(view.Entry[*networkingv1.NetworkPolicy]{Object: obj, Facts: entry.Facts})
	case *apiextensions.Definition:
		w.definition(view.Entry[*apiextensions.Definition]{Object: obj, Facts: entry.Facts})
	case *unstructured.Unstructured:
		w.custom(view.Entry[*unstructured.Unstructured]{Object: obj, Facts: entry.Facts})
	case *corev1.Node:
		w.node(view.Entry[*corev1.Node]{Object: obj, Facts: entry.Facts})
	}
	w.finalizers(entry)
}

// visit examines an object once, if the asker may read it.
func (w *walk) visit(entry *view.Any) {
	if !w.seen[entry.Subject] && w.admits(entry.Subject) {
		w.seen[entry.Subject] = true
		w.examine(entry)
	}
}

func untyped[T kind.Object](entry view.Entry[T]) *view.Any {
	return &view.Any{Object: entry.Object, Facts: entry.Facts}
}

func (w *walk) readable(s event.Subject) bool { return w.MayRead == nil || w.MayRead(s) }

// admits is readable, and marks the place where the walk has to stop.
func (w *walk) admits(s event.Subject) bool {
	if w.readable(s) {
		return true
	}
	w.add(report.Finding{
		Severity: report.SeverityHint, Stage: report.StageHidden,
		Cause: fmt.Sprintf("you may not read the %s that this depends on, so they were not examined", s.Resource),
		Next:  "ask someone who may to run the same command",
	})
	return false
}

// add keeps a finding, or counts it with one that says the same.
func (w *walk) add(f report.Finding) {
	if w.lenient && f.Severity == report.SeverityStuck {
		f.Severity = report.SeverityWarning
	}
	w.mark(f)
	// Each severity keeps its own MaxFindings, so that many small troubles cannot crowd out a grave one.
	peers := 0
	for i := range w.findings {
		have := &w.findings[i]
		if have.Severity != f.Severity {
			continue
		}
		if peers++; have.Stage == f.Stage && alike(have.Cause, f.Cause) {
			if have.Subject != f.Subject {
				have.Others++
			}
			if f.Since.Before(have.Since) {
				have.Since = f.Since
			}
			return
		}
	}
	if peers < MaxFindings {
		w.findings = append(w.findings, f)
	}
}

var address = regexp.MustCompile(`\d+\.\d+\.\d+\.\d+`)

// alike reports whether two causes differ at most in the pod's address, which a failed probe names.
func alike(a, b string) bool {
	return a == b || address.ReplaceAllString(a, "") == address.ReplaceAllString(b, "")
}

// stuck starts a finding on an object, which its latest version shows.
func stuck[T kind.Object](entry view.Entry[T], stage report.Stage) report.Finding {
	return report.Finding{
		Severity: report.SeverityStuck, Stage: stage, Subject: entry.Subject,
		Evidence: entry.Version, Since: entry.Object.GetCreationTimestamp().Time,
	}
}

// name is an object as kubectl takes it, as in deployment/hello.
func name(f *view.Facts) string { return strings.ToLower(f.Kind.GVK.Kind) + "/" + f.Subject.Name }

// kubectl is a command on an object, to be typed as it stands.
func kubectl(verb string, f *view.Facts, flags ...string) string {
	words := []string{"kubectl", verb, shellWord(name(f))}
	if f.Subject.Namespace != "" {
		words = append(words, "-n", f.Subject.Namespace)
	}
	return "`" + strings.Join(append(words, flags...), " ") + "`"
}

// shellWord quotes a name that a shell would act on, such as a Role may have.
func shellWord(text string) string {
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789-.:/") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
