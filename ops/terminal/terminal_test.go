package terminal

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

func TestAPageAlignsColumnsAndKeepsTextText(t *testing.T) {
	rows := [][]Span{{Bold.Text("né"), Plain.Text("one")}, {Red.Text("a\n\x1b[2J"), Plain.Text("two")}, {Plain.Text("a last cell sets no width")}}
	for colour, want := range map[bool]string{
		false: "  né          one\n  a\\n\\x1b[2J  two\n  a last cell sets no width\n",
		true:  "  \x1b[1mné\x1b[0m          one\n  \x1b[31ma\\n\\x1b[2J\x1b[0m  two\n  a last cell sets no width\n",
	} {
		var out strings.Builder
		page := NewPage(&out)
		if page.colour {
			t.Fatal("a page that is no terminal has colour")
		}
		page.colour = colour
		if page.Table("  ", rows); out.String() != want {
			t.Errorf("with colour %v:\ngot  %q\nwant %q", colour, &out, want)
		}
	}
}

func TestJSONOnATerminalKeepsItsValuesAndMovesNoCursor(t *testing.T) {
	const text = "né\x1b[2J\u009b2J\u202e\x7f\U000e0001\n"
	var out bytes.Buffer
	if err := json.NewEncoder(escapingJSON{&out}).Encode(text); err != nil {
		t.Fatal(err)
	}
	if want := `"né\u001b[2J\u009b2J\u202e\u007f\udb40\udc01\n"` + "\n"; out.String() != want {
		t.Errorf("got  %q\nwant %q", &out, want)
	}
	var read string
	if err := json.Unmarshal(out.Bytes(), &read); err != nil || read != text {
		t.Errorf("it is read back as %q (%v)", read, err)
	}
}
