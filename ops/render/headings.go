package render

import "wake/ops/terminal"

// headings are the first row of a table.
func headings(names ...string) (row []terminal.Span) {
	for _, name := range names {
		row = append(row, terminal.Bold.Text("%s", name))
	}
	return row
}
