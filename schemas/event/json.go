package event

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// The log's JSON is that of encoding/json. Version 2 of that package, which is in the standard library from Go 1.27,
// reads and writes the same in a fraction of the time.
var (
	writing = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false))
	// The legacy errors would cost a second pass over the text.
	reading = json.JoinOptions(jsonv1.DefaultOptionsV1(), json.MatchCaseInsensitiveNames(false), jsonv1.ReportErrorsWithLegacySemantics(false))
)

// Marshal gives JSON as the log holds it: on one line, and without the escapes for HTML, which make markup six times longer.
func Marshal(value any) ([]byte, error) { return json.Marshal(value, writing) }

// Write is Marshal into a writer.
func Write(w io.Writer, value any) error { return json.MarshalWrite(w, value, writing) }

// Unmarshal reads what Marshal wrote. Unlike encoding/json, it matches names only in their exact case.
// It is for types in which no number is decoded into an interface.
func Unmarshal(data []byte, value any) error { return json.Unmarshal(data, value, reading) }

// WithVersion gives a copy of an encoded object in which metadata.resourceVersion, which must be there, is seq.
// It reads no further than that field, so stamping an object costs far less than encoding it again.
func WithVersion(object []byte, seq Seq) ([]byte, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(object), reading) // which it reads in place
	err := cmp.Or(seek(decoder, `"metadata"`), seek(decoder, `"resourceVersion"`))
	var old jsontext.Value
	if err == nil {
		old, err = decoder.ReadValue()
	}
	if err != nil {
		return nil, fmt.Errorf("the object has no metadata.resourceVersion: %w", err)
	}
	end := int(decoder.InputOffset())
	return slices.Concat(object[:end-len(old)], strconv.AppendQuote(nil, seq.String()), object[end:]), nil
}

// seek enters the object that comes next, and stops before the value of its member with a name, which is given quoted.
func seek(decoder *jsontext.Decoder, quoted string) error {
	if start, err := decoder.ReadToken(); err != nil || start.Kind() != '{' {
		return cmp.Or(err, fmt.Errorf("no object around %s", quoted))
	}
	for decoder.PeekKind() == '"' {
		name, err := decoder.ReadValue()
		if err != nil || string(name) == quoted {
			return err
		}
		if err := decoder.SkipValue(); err != nil {
			return err
		}
	}
	return fmt.Errorf("no member %s", quoted)
}
