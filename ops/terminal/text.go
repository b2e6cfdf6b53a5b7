// Package terminal shows text to people: users' words as plain text, colour only on a terminal, and progress.
package terminal

import (
	"strconv"
	"strings"
)

// Printable escapes whatever a terminal would act on instead of showing, so that text cannot forge a line or hide one.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Word is Printable for a column: it quotes a value that could otherwise pass for several.
func Word(text string) string {
	if strings.Contains(text, " ") || Printable(text) != text {
		return strconv.Quote(text)
	}
	return text
}
