package recovery

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"wake/events/durable"
)

// UnpackLastBlock makes sure that the block to which JetStream will append is not compressed. JetStream must not start
// after an error.
//
// It compresses a block as soon as it has begun the next. If a crash leaves that one without a whole record, it goes back
// to the compressed one and appends plain bytes, after which none of that block's messages can be read.
func UnpackLastBlock(streamDir string) error {
	s := storeIn(streamDir)
	numbers, err := s.blockNumbers()
	if err != nil {
		return err
	}
	for _, number := range slices.Backward(numbers) {
		data, compressed, err := s.plainBlock(number)
		if err != nil {
			return err
		}
		if compressed {
			return durable.WriteFile(s.blockPath(number), data)
		}
		if _, err := parseRecord(s.blockHasher(number), data); err == nil {
			break
		}
	}
	return nil
}

// blockNumbers are in ascending order.
func (s store) blockNumbers() (numbers []uint64, err error) {
	entries, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		name, isBlock := strings.CutSuffix(entry.Name(), blockSuffix)
		if number, err := strconv.ParseUint(name, 10, 32); isBlock && err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}
