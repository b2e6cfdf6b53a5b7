package backup

import (
	"bytes"
	"crypto/sha256"
	"os"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// The input is a backup's body. It is compressed and given a right checksum here, or no change would get past those.
func FuzzABodyIsReadAsItWasWrittenOrRefused(f *testing.F) {
	const header = magic + "1\n"
	sample := get(os.ReadFile("testdata/format1"))
	plain := get(get(zstd.NewReader(nil)).DecodeAll(sample[len(header):len(sample)-sha256.Size], nil))
	for _, body := range [][]byte{plain, plain[:len(plain)-9], appendField(nil, []byte(`{"streams":[]}`)), bytes.Repeat([]byte{0xff}, 9), nil} {
		f.Add(body)
	}
	compressor := get(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1)))
	f.Fuzz(func(t *testing.T, plain []byte) {
		compressed := compressor.EncodeAll(plain, nil)
		sum := sha256.Sum256(slices.Concat([]byte(header), compressed))
		_, _, checked := Check(bytes.NewReader(slices.Concat([]byte(header), compressed, sum[:])))
		b, err := openBody(bytes.NewReader(compressed))
		if (err == nil) != (checked == nil) {
			t.Fatalf("checking gave %v, and opening %v", checked, err)
		}
		for err == nil {
			m, failure := b.message()
			if err = failure; err == nil && (!bytes.Contains(plain, m.Data) || !bytes.Contains(plain, []byte(m.Subject))) {
				t.Fatalf("message %d is not in the body", m.Seq)
			}
		}
	})
}
