package events

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"wake/schemas/event"
)

// An export is JSON Lines. Each line is a stored message byte for byte, with three members added at its end:
//
//	{"specversion":"1.0",…,"data":{…},"natssubject":"wake.v1._.pods.default.n1","hash":"…","exportrange":"1-812"}
//
// So a line is still a CloudEvent, and cutting those members off gives back the bytes that were hashed.
const exportMark = `,"natssubject":`

type exportMembers struct {
	NATSSubject string     `json:"natssubject"`
	Hash        event.Hash `json:"hash"`
	// Range is the first and last event of the whole export, which shows lines lost from either end.
	Range string `json:"exportrange"`
}

// Range is some consecutive events, both ends included.
type Range struct{ First, Last event.Seq }

func (r Range) String() string { return fmt.Sprintf("%d-%d", r.First, r.Last) }

// ExportLine gives a message's line, with its newline, in an export of that range.
func ExportLine(m *Message, r Range) ([]byte, error) {
	members, err := event.Marshal(exportMembers{m.NATSSubject, m.Hash, r.String()})
	return fmt.Appendf(nil, "%s,%s\n", m.Body[:len(m.Body)-1], members[1:]), err
}

// ReadExport checks an export's hashes, links and range, and passes each of its messages to use.
// It may be compressed with gzip, as an archive is.
func ReadExport(file io.Reader, use func(*Message)) error {
	file, err := uncompressed(file)
	if err != nil {
		return unreadable(err)
	}
	lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, MaxMessage)
	var reader exportReader
	number := 0
	for lines.Scan() {
		number++
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		if err := reader.read(line); err != nil && lines.Err() != nil {
			break // the line is as far as the file could be read
		} else if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		use(reader.last)
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d is longer than any event", number+1)
	case err != nil:
		return unreadable(err)
	case reader.last == nil:
		return errors.New("it holds no event")
	case reader.last.ID != reader.whole.Last:
		return fmt.Errorf("it ends at event %d, but was exported through event %d", reader.last.ID, reader.whole.Last)
	}
	return nil
}

func unreadable(err error) error { return fmt.Errorf("it is cut short or cannot be read: %w", err) }

func uncompressed(file io.Reader) (io.Reader, error) {
	const gzipMagic = "\x1f\x8b"
	buffered := bufio.NewReader(file)
	if start, _ := buffered.Peek(len(gzipMagic)); string(start) == gzipMagic { // a failure shows again at the next read
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}

type exportReader struct {
	last  *Message
	whole Range // of the export that last is from; exports that follow each other may be joined
}

func (r *exportReader) read(line []byte) error {
	var members exportMembers
	mark := bytes.LastIndex(line, []byte(exportMark))
	if mark < 0 || json.Unmarshal(append([]byte("{"), line[mark+1:]...), &members) != nil {
		return errors.New("it is not a whole line from `wake export`; a program that reformats JSON changes the bytes that were hashed")
	}
	m := &Message{NATSSubject: members.NATSSubject, Body: append(line[:mark:mark], '}'), Hash: members.Hash}
	if event.HashMessage(m.NATSSubject, m.Body) != m.Hash {
		return errors.New("its event has been changed or reformatted: the hash does not match")
	}
	if err := event.Unmarshal(m.Body, &m.Event); err != nil {
		return fmt.Errorf("it is not an event: %w", err)
	}
	if _, err := fmt.Sscanf(members.Range, "%d-%d", &r.whole.First, &r.whole.Last); err != nil {
		return fmt.Errorf("%q is not a range of events", members.Range)
	}
	// No hash covers what follows the event, and a second "actor" there would win with most readers of JSON.
	if exact, err := ExportLine(m, r.whole); err != nil || !bytes.Equal(exact[:len(exact)-1], line) {
		return errors.New("something has been added after its event")
	}
	last := r.last
	switch r.last = m; {
	case last == nil && m.ID != r.whole.First:
		return fmt.Errorf("it starts at event %d, but was exported from event %d", m.ID, r.whole.First)
	case last == nil:
	case m.ID != last.ID+1:
		return fmt.Errorf("event %d follows event %d", m.ID, last.ID)
	case m.PrevHash != last.Hash:
		return fmt.Errorf("event %d records another hash for event %d, so one of them has been replaced", m.ID, last.ID)
	}
	return nil
}
