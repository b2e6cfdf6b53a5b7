//go:build screenshot

package ui

import (
	"bytes"
	"cmp"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"wake/ops/ui/browser"
)

// TestScreenshot remakes the README's picture. Its pauses only spread the story along the timeline.
func TestScreenshot(t *testing.T) {
	s := newShop(t)
	pause := func() { time.Sleep(8 * time.Second) }
	s.live(t, pause)
	pause()
	p := s.serve(t, browser.Open(t))
	p.Prefer("light")
	p.Resize(1280, 400)
	p.open("timeline?kind=deployments.apps&open=deployments.apps/shop/checkout,deployments.apps/shop/web")
	p.Await(".lane.inner")

	shot, err := png.Decode(bytes.NewReader(p.Screenshot()))
	must(t, err)
	var small bytes.Buffer
	must(t, (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&small, paletted(shot)))
	must(t, os.WriteFile("../../../docs/ui.png", small.Bytes(), 0o644))
}

// paletted keeps a picture's 256 commonest colours, which are enough for a flat one.
func paletted(picture image.Image) image.Image {
	counts, bounds := map[color.Color]int{}, picture.Bounds()
	for i := range bounds.Dx() * bounds.Dy() {
		counts[picture.At(i%bounds.Dx(), i/bounds.Dx())]++
	}
	colours := slices.SortedFunc(maps.Keys(counts), func(a, b color.Color) int { return cmp.Compare(counts[b], counts[a]) })
	out := image.NewPaletted(bounds, colours[:min(len(colours), 256)])
	draw.Draw(out, bounds, picture, bounds.Min, draw.Src)
	return out
}
