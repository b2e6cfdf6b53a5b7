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

	"wake/agent/logs"
)

func (s *Server) serveLogs(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	options, err := logOptions(query, time.Now())
	if err != nil {
		refuse(w, err)
		return
	}
	run, err := s.Pods.Log(podOf(r), r.PathValue("container"), query.Get("previous") == "true")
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

func logOptions(query url.Values, now time.Time) (logs.Options, error) {
	options := logs.Options{Follow: query.Get("follow") == "true", Timestamps: query.Get("timestamps") == "true"}
	tail, tailErr := count(query, "tailLines")
	limit, limitErr := count(query, "limitBytes")
	seconds, secondsErr := count(query, "sinceSeconds")
	if err := cmp.Or(tailErr, limitErr, secondsErr); err != nil {
		return options, err
	}
	options.Tail = tail
	if limit != nil {
		options.Limit = *limit
	}
	if seconds != nil {
		options.Since = now.Add(-time.Duration(min(*seconds, math.MaxInt32)) * time.Second)
	}
	if text := query.Get("sinceTime"); text != "" {
		var err error
		if options.Since, err = time.Parse(time.RFC3339, text); err != nil {
			return options, fmt.Errorf("sinceTime: %q is not an RFC 3339 time", text)
		}
	}
	return options, nil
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
