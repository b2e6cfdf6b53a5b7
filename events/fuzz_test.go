package events_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"testing"

	"wake/events"
	"wake/schemas/event"
)

func FuzzAnArchiveThatIsAcceptedIsAnUnbrokenChain(f *testing.F) {
	var plain, compressed bytes.Buffer
	var last event.Hash
	for seq := 1; seq <= 3; seq++ {
		m := &events.Message{NATSSubject: "wake.v1._.pods.a._", Body: fmt.Appendf(nil, `{"id":"%d","subject":"pods/a/b","prevhash":"%s"}`, seq, last)}
		m.Hash = event.HashMessage(m.NATSSubject, m.Body)
		line, _ := events.ExportLine(m, events.Range{First: 1, Last: 3})
		plain.Write(line)
		last = m.Hash
	}
	compressor := gzip.NewWriter(&compressed)
	if _, err := compressor.Write(plain.Bytes()); err != nil || compressor.Close() != nil {
		f.Fatal(err)
	}
	if err := events.ReadExport(bytes.NewReader(compressed.Bytes()), func(*events.Message) {}); err != nil {
		f.Fatal(err)
	}
	for _, file := range [][]byte{plain.Bytes(), compressed.Bytes(), compressed.Bytes()[:40], append([]byte("\xff\xfe"), plain.Bytes()...), []byte(`,"natssubject":""}`)} {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		var before *events.Message
		err := events.ReadExport(bytes.NewReader(file), func(m *events.Message) {
			if m.Hash != event.HashMessage(m.NATSSubject, m.Body) || before != nil && (m.ID != before.ID+1 || m.PrevHash != before.Hash) {
				t.Errorf("%s was passed on", m.Body)
			}
			before = m
		})
		if err == nil && before == nil {
			t.Error("a file with no event was accepted")
		}
	})
}
