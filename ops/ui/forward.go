package ui

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"wake/schemas/event"
	"wake/schemas/report"
)

// forwarded are the questions that go to the cluster as they are. None of their answers holds an object, and a Secret's
// differences are masked before they leave the server.
var forwarded = map[string]string{
	"map":      report.MapRoute,
	"moment":   report.MomentRoute,
	"replay":   report.ReplayRoute,
	"rollouts": report.RolloutsRoute,
	"story":    report.StoryRoute,
	"timeline": report.TimelineRoute,
}

// What the page gets of a container's log.
const (
	logLines = "300"
	logBytes = "1048576"
)

// forwarder asks the cluster. It passes on no header, in either direction.
type forwarder struct{ cluster Cluster }

func (f forwarder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	question, query, relay := r.PathValue("question"), r.URL.Query(), relayAll
	route, ok := forwarded[question]
	switch question {
	case "findings":
		route, ok, relay = report.WhyRoute, true, relayFindings
	case "logs":
		route, query, ok = logsRequest(query)
	}
	if !ok {
		refuse(w, http.StatusNotFound, metav1.StatusReasonNotFound, "wake ui passes no such question on")
		return
	}
	answer, err := f.cluster.Get(r.Context(), route, query)
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		refuse(w, max(int(refusal.ErrStatus.Code), http.StatusBadRequest), refusal.ErrStatus.Reason, refusal.ErrStatus.Message)
		return
	} else if err != nil {
		refuse(w, http.StatusBadGateway, "Unreachable", err.Error())
		return
	}
	defer answer.Close()
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if relay(w, answer) != nil {
		panic(http.ErrAbortHandler) // so that part of an answer does not pass for all of it
	}
}

func relayAll(w io.Writer, answer io.Reader) error {
	_, err := io.Copy(w, answer)
	return err
}

// relayFindings leaves out the chain of a Why, whose events have their objects.
func relayFindings(w io.Writer, answer io.Reader) error {
	var why report.Why
	if err := json.NewDecoder(answer).Decode(&why); err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(append([]report.Finding{}, why.Findings...))
}

// logsRequest builds a path only of parts that cannot lead to any other.
func logsRequest(asked url.Values) (route string, query url.Values, ok bool) {
	namespace, pod := asked.Get("namespace"), asked.Get("pod")
	route = path.Join("/api/v1/namespaces", namespace, "pods", pod, "log")
	ok = len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(pod)) == 0
	if asked.Has("at") {
		at, err := event.ParseSeq(asked.Get("at"))
		route, ok = report.PastPrefix+at.String()+route, ok && err == nil
	}
	return route, url.Values{"container": {asked.Get("container")}, "timestamps": {"true"}, "tailLines": {logLines}, "limitBytes": {logBytes}}, ok
}

func refuse(w http.ResponseWriter, code int, reason metav1.StatusReason, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(metav1.Status{Status: metav1.StatusFailure, Code: int32(code), Reason: reason, Message: message}) // the browser may have left
}
