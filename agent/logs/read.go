package logs

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"
)

// Options select from a log as the flags of `kubectl logs` do.
type Options struct {
	Follow, Timestamps bool
	// Tail is how many of the last records to begin with; nil means all.
	Tail *int64
	// Limit ends the output after this many bytes, unless it is 0.
	Limit int64
	Since time.Time
	// Until, unless zero, reads the log as it was then.
	Until time.Time
}

var errLimit = errors.New("the limit of bytes is reached")

// Read copies a run's output to out. With Follow it returns once the run's Writer is closed, or ctx ends.
// A run that has no log has printed nothing.
func (s *Store) Read(ctx context.Context, run Run, options Options, out io.Writer) error {
	r := &reader{store: s, run: run, Options: options, out: bufio.NewWriter(out), atLineStart: true}
	err := r.copy(ctx)
	if err == nil || errors.Is(err, errLimit) {
		return r.out.Flush()
	}
	return fmt.Errorf("cannot read the log of container %s: %w", run.Container, err)
}

type reader struct {
	Options
	store *Store
	run   Run
	out   *bufio.Writer

	segment     int
	offset      int64 // of the next record in segment
	sent        int64
	atLineStart bool
}

func (r *reader) copy(ctx context.Context) error {
	for first := true; ; first = false {
		// Asking before reading means that no write can fall between the two.
		written := r.store.nextWrite(r.run)
		attempts, err := r.store.segments(r.run)
		if err != nil {
			return err
		}
		segments := attempts[r.run.Attempt]
		if first && r.Tail != nil {
			if err := r.seekTail(segments, *r.Tail); err != nil {
				return err
			}
		}
		for _, segment := range segments {
			if err := r.copySegment(segment); err != nil {
				return err
			}
		}
		if !r.Follow || written == nil || !r.Until.IsZero() {
			return nil
		}
		if err := r.out.Flush(); err != nil {
			return err
		}
		select {
		case <-written:
		case <-ctx.Done():
			return nil
		}
	}
}

// copySegment prints the whole records of a segment that are still unread.
func (r *reader) copySegment(segment int) error {
	if segment < r.segment {
		return nil
	}
	if segment > r.segment {
		r.segment, r.offset = segment, 0
	}
	return r.withSegment(segment, func(file *io.SectionReader) error {
		records := bufio.NewReader(io.NewSectionReader(file, r.offset, file.Size()-r.offset))
		for {
			record, err := records.ReadBytes('\n')
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			r.offset += int64(len(record))
			if err := r.print(record); err != nil {
				return err
			}
		}
	})
}

// withSegment calls use with a segment as it is now, unless rotation has removed it.
func (r *reader) withSegment(segment int, use func(*io.SectionReader) error) (err error) {
	file, err := os.Open(r.store.path(r.run, segment))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	size, err := r.measure(file)
	if err != nil {
		return err
	}
	return use(io.NewSectionReader(file, 0, size))
}

// measure gives the size that a segment has, or had at Until.
func (r *reader) measure(file *os.File) (size int64, _ error) {
	if r.Until.IsZero() {
		return file.Seek(0, io.SeekEnd)
	}
	for records := bufio.NewReader(file); ; {
		record, err := records.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return size, nil
		} else if err != nil {
			return 0, err
		}
		stamp, _, _ := bytes.Cut(record, []byte{' '})
		if at, err := time.Parse(time.RFC3339Nano, string(stamp)); err == nil && at.After(r.Until) {
			return size, nil
		}
		size += int64(len(record))
	}
}

// seekTail moves to the start of the last n records, if there are more than that.
func (r *reader) seekTail(segments []int, n int64) error {
	block := make([]byte, 32<<10)
	for _, segment := range slices.Backward(segments) {
		err := r.withSegment(segment, func(file *io.SectionReader) error {
			for end := file.Size(); end > 0 && n >= 0; end -= int64(len(block)) {
				start := max(0, end-int64(len(block)))
				if _, err := file.ReadAt(block[:end-start], start); err != nil {
					return err
				}
				for i := end - start - 1; i >= 0 && n >= 0; i-- {
					if block[i] != '\n' {
						continue
					}
					if n--; n < 0 {
						r.segment, r.offset = segment, start+i+1
					}
				}
			}
			return nil
		})
		if err != nil || n < 0 {
			return err
		}
	}
	return nil
}

// print skips what is not a record: a power cut can leave that at the end of a segment.
func (r *reader) print(record []byte) error {
	fields := bytes.SplitN(record, []byte{' '}, 4)
	if len(fields) < 4 {
		return nil
	}
	stamp, text, partial := fields[0], fields[3], string(fields[2]) == "P"
	if at, err := time.Parse(time.RFC3339Nano, string(stamp)); err != nil || at.Before(r.Since) {
		return nil // see above
	}
	if partial {
		text = text[:len(text)-1]
	}
	if r.Timestamps && r.atLineStart {
		text = slices.Concat(stamp, []byte{' '}, text)
	}
	r.atLineStart = !partial
	return r.send(text)
}

func (r *reader) send(text []byte) error {
	if r.Limit > 0 {
		text = text[:min(int64(len(text)), r.Limit-r.sent)]
	}
	n, err := r.out.Write(text)
	r.sent += int64(n)
	if err == nil && r.Limit > 0 && r.sent == r.Limit {
		return errLimit
	}
	return err
}
