package terminal

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"unicode/utf16"
)

// JSON gives a writer for whole lines of JSON. A file or a pipe gets their bytes, which a hash may cover. A terminal
// gets the same values, with escapes for what it would act on: JSON itself requires those only below the space.
func JSON(out *os.File) io.Writer {
	if Is(out) {
		return escapingJSON{out}
	}
	return out
}

type escapingJSON struct{ out io.Writer }

func (e escapingJSON) Write(lines []byte) (int, error) {
	escaped := make([]byte, 0, len(lines))
	for _, r := range string(lines) {
		if r == '\n' || strconv.IsPrint(r) {
			escaped = append(escaped, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	if _, err := e.out.Write(escaped); err != nil {
		return 0, err
	}
	return len(lines), nil
}
