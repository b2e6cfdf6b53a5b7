package render_test

import (
	"strings"
	"testing"

	"wake/ops/render"
	"wake/schemas/report"
)

func TestAChangeIsOneShortLine(t *testing.T) {
	long := strings.Repeat("é", 100)
	for want, c := range map[string]report.FieldChange{
		`a: 2 → 3`:                      {Old: []byte(`2`), New: []byte(`3`)},
		`a: web:1 → ""`:                 {Old: []byte(`"web:1"`), New: []byte(`""`)},
		`a: set to "x\ny"`:              {New: []byte(`"x\ny"`)},
		`a: removed, was {"b":1}`:       {Old: []byte(`{"b":1}`)},
		`a: set to ["x && y"]`:          {New: []byte("[\n  \"x \\u0026\\u0026 y\"\n]")},
		`a: changed`:                    {},
		`a: set to ` + long[:120] + `…`: {New: []byte(`"` + long + `"`)},
		`a: …` + long[:30] + `1 → …` + long[:30] + `2`: {Old: []byte(`"` + long + `1"`), New: []byte(`"` + long + `2"`)},
	} {
		if c.Path = "a"; render.Change(c) != want {
			t.Errorf("got %s, want %s", render.Change(c), want)
		}
	}
}
