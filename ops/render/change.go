package render

import (
	"encoding/json"
	"strconv"
	"strings"

	kjson "sigs.k8s.io/json"

	"wake/ops/terminal"
	"wake/schemas/event"
	"wake/schemas/report"
)

// valueWidth is how many characters of a value are shown on a line.
const valueWidth = 60

// Change says in one short line what happened to a field, as in `spec.replicas: 2 → 3`.
func Change(c report.FieldChange) string {
	before, after := fieldText(c.Old), fieldText(c.New)
	switch {
	case c.Old == nil && c.New == nil:
		return c.Path + ": changed"
	case c.Old == nil:
		return c.Path + ": set to " + excerpt(after, 0)
	case c.New == nil:
		return c.Path + ": removed, was " + excerpt(before, 0)
	}
	// Long values are cut around their first difference, or both sides could read the same.
	same := 0
	for same < min(len(before), len(after)) && before[same] == after[same] {
		same++
	}
	from := 0
	if max(len(before), len(after)) > valueWidth && same > valueWidth/2 {
		from = same - valueWidth/4
	}
	return c.Path + ": " + excerpt(before, from) + " → " + excerpt(after, from)
}

// fieldText is a value as JSON, but for a string of one word, which needs no quotes.
func fieldText(value json.RawMessage) []rune {
	var decoded any
	if kjson.UnmarshalCaseSensitivePreserveInts(value, &decoded) != nil {
		return []rune(string(value))
	}
	text, isString := decoded.(string)
	if !isString {
		plain, _ := event.Marshal(decoded) // it was just decoded; this drops an answer's indents and escapes
		return []rune(string(plain))
	}
	if text == "" || strings.HasPrefix(text, `"`) {
		return []rune(strconv.Quote(text))
	}
	return []rune(terminal.Word(text))
}

func excerpt(text []rune, from int) string {
	shown := string(text[from:min(len(text), from+valueWidth)])
	if from > 0 {
		shown = "…" + shown
	}
	if len(text) > from+valueWidth {
		shown += "…"
	}
	return shown
}
