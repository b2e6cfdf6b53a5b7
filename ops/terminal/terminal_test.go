package terminal

import (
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
