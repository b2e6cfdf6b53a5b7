package streams

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"wake/agent/logs"
)

func (s *Server) serveLogs(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	options, err := logOptions(query, time.Now())
	if err != nil {
		refuse(w, err)
		return
	}
	run, err := s.findRun(podOf(r), r.PathValue("container"), query)
	if err != nil {
		refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	out := flushing{w}
	// The headers go out at once, as a follower may have long to wait for the first line.
	if _, err = out.Write(nil); err == nil {
		err = s.Logs.Read(r.Context(), run, options, out)
	}
	if err != nil && r.Context().Err() == nil {
		slog.Warn("cannot serve a log", "pod", podOf(r), "error", err)
		panic(http.ErrAbortHandler) // so that the client does not take the part for the whole
	}
}

// findRun picks a run of a pod that the node has or, if the query names a uid and an attempt, of one that it had.
func (s *Server) findRun(pod types.NamespacedName, container string, query url.Values) (logs.Run, error) {
	attempt, err := count(query, "attempt")
	if err != nil {
		return logs.Run{}, err
	} else if attempt == nil {
		return s.Pods.Log(pod, container, query.Get("previous") == "true")
	}
	owner := logs.Pod{Namespace: pod.Namespace, Name: pod.Name, UID: types.UID(query.Get("uid"))}
	return s.Logs.Find(logs.Run{Pod: owner, Container: container, Attempt: int32(*attempt)})
}

func logOptions(query url.Values, now time.Time) (logs.Options, error) {
	options := logs.Options{Follow: query.Get("follow") == "true", Timestamps: query.Get("timestamps") == "true"}
	tail, tailErr := count(query, "tailLines")
	limit, limitErr := count(query, "limitBytes")
	seconds, secondsErr := count(query, "sinceSeconds")
	since, sinceErr := instant(query, "sinceTime")
	until, untilErr := instant(query, "until")
	if err := cmp.Or(tailErr, limitErr, secondsErr, sinceErr, untilErr); err != nil {
		return options, err
	}
	options.Tail, options.Since, options.Until = tail, since, until
	if limit != nil {
		options.Limit = *limit
	}
	if seconds != nil {
		options.Since = cmp.Or(until, now).Add(-time.Duration(min(*seconds, math.MaxInt32)) * time.Second)
	}
	return options, nil
}

// instant gives zero for a parameter that is absent.
func instant(query url.Values, name string) (at time.Time, err error) {
	if text := query.Get(name); text != "" {
		if at, err = time.Parse(time.RFC3339, text); err != nil {
			return at, fmt.Errorf("%s: %q is not an RFC 3339 time", name, text)
		}
	}
	return at, nil
}

// count gives nil for a parameter that is absent.
func count(query url.Values, name string) (*int64, error) {
	text := query.Get(name)
	if text == "" {
		return nil, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return nil, fmt.Errorf("%s: %q is not a whole number of at least 0", name, text)
	}
	return &n, nil
}

type flushing struct{ http.ResponseWriter }

func (w flushing) Write(output []byte) (int, error) {
	n, err := w.ResponseWriter.Write(output)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(w.ResponseWriter).Flush()
}
