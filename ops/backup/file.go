package backup

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/nats-io/nats.go"

	"wake/events/transfer"
	"wake/schemas/event"
	"wake/schemas/report"
)

// File is a backup that has been found whole. It stays open, so a newer one that takes its name changes nothing.
type File struct {
	*Manifest
	Report *report.Backup
	file   *os.File
}

// Open checks a backup.
func Open(path string) (*File, error) {
	file, _, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	f := &File{file: file}
	if f.Report, f.Manifest, err = Check(file); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return f, nil
}

// Close frees the file.
func (f *File) Close() error { return f.file.Close() }

func openRegular(path string) (file *os.File, size int64, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is not a regular file", path)
	}
	file, err = os.Open(path)
	return file, info.Size(), err
}

// Checksum tells one backup from another, without reading it all.
func Checksum(path string) (sum event.Hash, err error) {
	file, size, err := openRegular(path)
	if err != nil {
		return sum, err
	}
	defer file.Close()
	if start := size - int64(len(sum)); start >= 0 {
		_, err = file.ReadAt(sum[:], start)
	}
	return sum, err
}

// Load makes the backup's streams at conn, which must have none.
func (f *File) Load(ctx context.Context, conn *nats.Conn) error {
	in := bufio.NewReader(io.NewSectionReader(f.file, 0, f.Report.Bytes-int64(len(f.Report.Checksum))))
	if err := readHeader(in); err != nil {
		return err
	}
	b, err := openBody(in)
	if err != nil {
		return err
	}
	for _, s := range b.Streams {
		if err := loadStream(ctx, conn, s, b); err != nil {
			return fmt.Errorf("loading %s: %w", s.Config.Name, err)
		}
	}
	return nil
}

func loadStream(ctx context.Context, conn *nats.Conn, s transfer.Stream, b *body) error {
	loader, err := transfer.Load(ctx, conn, s, 1)
	for err == nil {
		var m transfer.Message
		if m, err = b.message(); err != nil {
			break
		}
		if m.Seq == 0 {
			return loader.Finish(ctx)
		}
		err = loader.Add(ctx, m)
	}
	return err
}
