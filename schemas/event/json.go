package event

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Marshal gives JSON as the log holds it: on one line, and without the escapes for HTML, which make markup six times longer.
func Marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return out.Bytes()[:out.Len()-1], nil
}

// WithVersion gives a copy of an encoded object in which metadata.resourceVersion, which must be there, is seq.
// It reads no further than that field, so stamping an object costs far less than encoding it again.
func WithVersion(object []byte, seq Seq) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	var old json.RawMessage
	if err := errors.Join(seek(decoder, "metadata"), seek(decoder, "resourceVersion"), decoder.Decode(&old)); err != nil {
		return nil, fmt.Errorf("the object has no metadata.resourceVersion: %w", err)
	}
	end := int(decoder.InputOffset())
	return slices.Concat(object[:end-len(old)], []byte(`"`+seq.String()+`"`), object[end:]), nil
}

// seek enters the object that comes next, and stops before the value of its member key.
func seek(decoder *json.Decoder, key string) error {
	if _, err := decoder.Token(); err != nil {
		return err
	}
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil || name == key {
			return err
		}
		var skipped json.RawMessage
		if err := decoder.Decode(&skipped); err != nil {
			return err
		}
	}
	return fmt.Errorf("no member %q", key)
}
