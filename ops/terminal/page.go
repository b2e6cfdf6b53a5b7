package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"
)

// Style is how text stands out on a terminal.
type Style string

// The styles, as SGR parameters.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Span is text in one style.
type Span struct {
	Style Style
	Text  string
}

// Text formats a span in this style.
func (s Style) Text(format string, args ...any) Span { return Span{s, fmt.Sprintf(format, args...)} }

// Page writes lines for people. Whatever it is given is made Printable, so only the page itself can start a line or a colour.
type Page struct {
	// Zone is where the reader is.
	Zone *time.Location

	out    io.Writer
	colour bool
	err    error
}

// NewPage writes to out, in colour if that is a terminal and NO_COLOR is not set.
func NewPage(out io.Writer) *Page {
	return &Page{Zone: time.Local, out: out, colour: draws(out) && os.Getenv("NO_COLOR") == ""}
}

// Is reports whether a file is a terminal.
func Is(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// draws reports whether out understands escape sequences.
func draws(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && Is(file) && os.Getenv("TERM") != "dumb"
}

// Err is the first write's that failed.
func (p *Page) Err() error { return p.err }

// Time gives a moment as the reader's clock showed it.
func (p *Page) Time(t time.Time) string { return t.In(p.Zone).Format("2006-01-02 15:04:05.000") }

// Linef writes one plain line.
func (p *Page) Linef(format string, args ...any) { p.Line(Plain.Text(format, args...)) }

// Line writes one line, which is empty with no span.
func (p *Page) Line(spans ...Span) {
	var line strings.Builder
	for _, span := range spans {
		if text := Printable(span.Text); p.colour && span.Style != Plain && text != "" {
			fmt.Fprintf(&line, "\x1b[%sm%s\x1b[0m", span.Style, text)
		} else {
			line.WriteString(text)
		}
	}
	if p.err == nil {
		_, p.err = fmt.Fprintln(p.out, strings.TrimRight(line.String(), " "))
	}
}

// Table writes rows after an indent, with their cells in columns.
func (p *Page) Table(indent string, rows [][]Span) {
	for _, line := range Columns(rows) {
		p.Line(append([]Span{{Text: indent}}, line...)...)
	}
}

// Columns pads the cells of rows into lines, for a caller that writes them one at a time. A row's last cell sets no width.
func Columns(rows [][]Span) [][]Span {
	const gap = 2
	width := func(cell Span) int { return utf8.RuneCountInString(Printable(cell.Text)) }
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row[:max(len(row)-1, 0)] {
			widths[i] = max(widths[i], width(cell))
		}
	}
	lines := make([][]Span, len(rows))
	for r, row := range rows {
		for i, cell := range row {
			lines[r] = append(lines[r], cell, Span{Text: strings.Repeat(" ", max(widths[i]-width(cell), 0)+gap)})
		}
	}
	return lines
}
