package events_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"wake/events"
	"wake/schemas/event"
)

// exported gives the lines for events first to last of a log in which one actor did everything.
func exported(t *testing.T, actor string, first, last event.Seq) (lines []string) {
	var previous event.Hash
	for seq := event.Seq(1); seq <= last; seq++ {
		m := &events.Message{NATSSubject: "wake.v1._.pods.default._", Event: event.Event{
			ID: seq, Actor: actor, PrevHash: previous, Subject: event.Subject{Resource: "pods", Name: "né"},
			Data: event.Data{Object: []byte(`{"a":1,"natssubject":"a user's own key"}`)},
		}}
		m.Body, _ = event.Marshal(&m.Event)
		m.Hash = event.HashMessage(m.NATSSubject, m.Body)
		line, err := events.ExportLine(m, events.Range{First: first, Last: last})
		if err != nil {
			t.Fatal(err)
		}
		if previous = m.Hash; seq >= first {
			lines = append(lines, string(line))
		}
	}
	return lines
}

func TestAnExportIsReadAsSavedAndRefusedIfChanged(t *testing.T) {
	lines, forged := exported(t, "ada", 1, 4), exported(t, "eve", 1, 4)
	join := func(parts ...[]string) string { return strings.Join(slices.Concat(parts...), "") }
	whole := join(lines)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(whole)
	var archive strings.Builder
	compressor := gzip.NewWriter(&archive)
	if _, err := io.WriteString(compressor, whole); err != nil || compressor.Close() != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ file, want string }{
		"as written":          {whole, "[1 2 3 4]"},
		"saved on Windows":    {"\ufeff" + strings.ReplaceAll(whole, "\n", "\r\n\r\n"), "[1 2 3 4]"},
		"saved as UTF-16":     {utf16, "[1 2 3 4]"},
		"with no last break":  {strings.TrimSpace(whole), "[1 2 3 4]"},
		"a later range":       {join(exported(t, "ada", 3, 4)), "[3 4]"},
		"two ranges joined":   {join(exported(t, "ada", 1, 2), exported(t, "ada", 3, 4)), "[1 2 3 4]"},
		"compressed":          {archive.String(), "[1 2 3 4]"},
		"half an archive":     {archive.String()[:archive.Len()/2], "it is cut short"},
		"half a gzip header":  {archive.String()[:4], "it is cut short"},
		"empty":               {"\n", "it holds no event"},
		"an edited last line": {join(lines[:3]) + strings.Replace(lines[3], "ada", "eve", 1), "line 4: its event has been changed"},
		"a second actor":      {strings.Replace(whole, `"1-4"}`, `"1-4","actor":"eve"}`, 1), "line 1: something has been added"},
		"a replaced line":     {join(lines[:1], forged[1:2], lines[2:]), "line 2: event 2 records another hash for event 1"},
		"a dropped line":      {join(lines[:1], lines[2:]), "line 2: event 3 follows event 1"},
		"no first line":       {join(lines[1:]), "line 1: it starts at event 2"},
		"no last line":        {join(lines[:3]), "it ends at event 3, but was exported through event 4"},
		"cut inside a line":   {whole[:len(whole)-9], "line 4: it is not a whole line"},
		"an endless line":     {string(bytes.Repeat([]byte{'x'}, events.MaxMessage+1)), "line 1 is longer than any event"},
	} {
		var read []event.Seq
		err := events.ReadExport(strings.NewReader(c.file), func(m *events.Message) { read = append(read, m.ID) })
		got := fmt.Sprint(read)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
