package logs

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

var web = Run{Pod: Pod{"default", "web", "uid"}, Container: "app"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T) *Store {
	s, err := Open(t.TempDir())
	must(t, err)
	return s
}

func begin(t *testing.T, s *Store, run Run) *Writer {
	w, err := s.Append(run)
	must(t, err)
	return w
}

func say(t *testing.T, w io.Writer, text string) {
	_, err := io.WriteString(w, text)
	must(t, err)
}

func read(t *testing.T, s *Store, run Run, options Options) string {
	var out strings.Builder
	must(t, s.Read(t.Context(), run, options, &out))
	return out.String()
}

func numbers(from, to int) string {
	var text strings.Builder
	for i := from; i <= to; i++ {
		fmt.Fprintln(&text, i)
	}
	return text.String()
}

func TestOptionsSelectFromALog(t *testing.T) {
	s, long := newStore(t), strings.Repeat("x", 2*maxText+7)+"\n"
	w := begin(t, s, web)
	say(t, w.Stdout(), long+"one")
	say(t, w.Stderr(), "not inside it\r\n")
	say(t, w.Stdout(), " line\n\nunfinished")
	must(t, w.Close())

	all := long + "not inside it\none line\n\nunfinished"
	for name, c := range map[string]struct {
		options Options
		want    string
	}{
		"all":                  {Options{}, all},
		"following, once over": {Options{Follow: true}, all},
		"a tail":               {Options{Tail: new(int64(3))}, "one line\n\nunfinished"},
		"a tail of nothing":    {Options{Tail: new(int64(0))}, ""},
		"a tail too long":      {Options{Tail: new(int64(99))}, all},
		"a limit":              {Options{Tail: new(int64(3)), Limit: 5}, "one l"},
		"since later":          {Options{Since: time.Now().Add(time.Hour)}, ""},
		"timestamps":           {Options{Timestamps: true}, "T " + long + "T not inside it\nT one line\nT \nT unfinished"},
	} {
		stamp := regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]{8}\.\d{9}Z`)
		if got := stamp.ReplaceAllString(read(t, s, web, c.options), "T"); got != c.want {
			t.Errorf("%s: got %d bytes ending %q, want %d", name, len(got), got[max(0, len(got)-50):], len(c.want))
		}
	}
}

func TestRotationKeepsTheNewestAndATailSpansSegments(t *testing.T) {
	s := newStore(t)
	s.segmentBytes = 1 // a segment a write
	w := begin(t, s, web)
	for i := range 10 {
		say(t, w.Stdout(), numbers(2000*i+1, 2000*i+2000))
	}
	if got := read(t, s, web, Options{}); got != numbers(20001-2000*Segments, 20000) {
		t.Errorf("the log begins %q", got[:20])
	}
	if got := read(t, s, web, Options{Tail: new(int64(3500))}); got != numbers(16501, 20000) {
		t.Errorf("the tail begins %q", got[:20])
	}
}

func TestAFollowerSeesEachLineAcrossRotationsAndThenTheEnd(t *testing.T) {
	s := newStore(t)
	s.segmentBytes = 100
	w := begin(t, s, web)
	from, to := io.Pipe()
	go func() { to.CloseWithError(s.Read(t.Context(), web, Options{Follow: true}, to)) }()
	lines := bufio.NewScanner(from)
	for i := range 30 {
		say(t, w.Stdout(), numbers(i, i))
		if !lines.Scan() || lines.Text() != fmt.Sprint(i) {
			t.Fatalf("line %d is %q: %v", i, lines.Text(), lines.Err())
		}
	}
	must(t, w.Close())
	if lines.Scan() || lines.Err() != nil {
		t.Errorf("after the end: %q, %v", lines.Text(), lines.Err())
	}
}

func TestARunContinuesAfterARestartAndOnlyThePreviousIsKept(t *testing.T) {
	s := newStore(t)
	attempt := func(n int32) Run { return Run{Pod: web.Pod, Container: web.Container, Attempt: n} }
	for _, n := range []int32{0, 1, 2, 2} {
		w := begin(t, s, attempt(n))
		say(t, w.Stdout(), numbers(int(n), int(n)))
		must(t, w.Close())
	}
	for n, want := range []string{"", "1\n", "2\n2\n"} {
		if got := read(t, s, attempt(int32(n)), Options{}); got != want {
			t.Errorf("attempt %d has %q, want %q", n, got, want)
		}
	}
}

func TestDeletedPodsKeepTheirLogsWithinBounds(t *testing.T) {
	s, now := newStore(t), time.Now()
	retire := func(name string, size int64, age time.Duration) {
		run := Run{Pod: Pod{"default", name, types.UID(name)}, Container: "app"}
		must(t, begin(t, s, run).Close())
		must(t, os.Truncate(s.path(run, 0), size))
		must(t, s.Retire(run.Pod))
		must(t, os.Chtimes(filepath.Join(s.deleted, run.Pod.folder()), now, now.Add(-age)))
	}
	kept := func(want ...string) {
		t.Helper()
		must(t, s.prune(now))
		entries, err := os.ReadDir(s.deleted)
		must(t, err)
		var got []string
		for _, entry := range entries {
			got = append(got, strings.Split(entry.Name(), "_")[1])
		}
		if !slices.Equal(got, want) {
			t.Errorf("kept %v, want %v", got, want)
		}
	}
	must(t, begin(t, s, web).Close())
	retire("ancient", 1, KeptFor+time.Minute)
	retire("big", KeptBytes*2/3, time.Hour)
	kept("big")
	retire("newer", KeptBytes*2/3, time.Minute)
	kept("newer")
	if pods, err := s.Pods(); err != nil || !slices.Equal(pods, []Pod{web.Pod}) {
		t.Errorf("live pods are %v, %v", pods, err)
	}
}
