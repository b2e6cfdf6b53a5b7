package retention

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"wake/events"
	"wake/events/durable"
	"wake/reactors/apiserver/store"
	"wake/schemas/event"
)

// An archive is an export, compressed with gzip. Its name has its first and last event, so that names sort in the log's
// order, and the start of the last one's hash, so that no other history's archive is ever replaced.
const (
	archivePrefix = "events-"
	archiveName   = archivePrefix + "%012d-%012d-%.16s.jsonl.gz"
)

func (t *trim) archive(ctx context.Context) error {
	if err := t.writeArchive(ctx); err != nil {
		return fmt.Errorf("archiving events %s in %s (--archive-dir): %w", t.cut, t.ArchiveDir, err)
	}
	return nil
}

func (t *trim) writeArchive(ctx context.Context) error {
	if err := errors.Join(t.Store.Fits(store.Need{}), durable.MakeDir(t.ArchiveDir)); err != nil {
		return err
	}
	if err := t.resume(ctx); err != nil {
		return err
	}
	last, err := t.Store.Log().Read(ctx, t.cut.Last)
	if err != nil {
		return err
	}
	t.record = event.Trim{Through: last.ID, Hash: last.Hash, Archive: filepath.Join(t.ArchiveDir, t.name(last)), Server: t.Server}
	return durable.Write(t.record.Archive, func(file io.Writer) error {
		compressor := gzip.NewWriter(file)
		return errors.Join(t.export(ctx, compressor), compressor.Close())
	})
}

func (t *trim) name(last *events.Message) string {
	return fmt.Sprintf(archiveName, t.cut.First, last.ID, last.Hash.String())
}

// export reads the stream and not the projection, so that the chain is checked on the way.
func (t *trim) export(ctx context.Context, out io.Writer) error {
	return t.Store.Scan(ctx, t.cut, func(run []*events.Message) error {
		for _, m := range run {
			line, err := events.ExportLine(m, t.cut)
			if err == nil {
				_, err = out.Write(line)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// resume takes up what a trim that was cut short has left. It removes a part of an archive, and ends this trim where a
// whole one ends, so that no two overlap.
func (t *trim) resume(ctx context.Context) error {
	files, err := os.ReadDir(t.ArchiveDir)
	if err != nil {
		return err
	}
	for _, file := range files {
		name, partial := strings.CutPrefix(file.Name(), ".")
		var first, last uint64
		if _, err := fmt.Sscanf(name, archivePrefix+"%d-%d-", &first, &last); err != nil || event.Seq(first) != t.cut.First {
			continue
		}
		if partial {
			err = os.Remove(filepath.Join(t.ArchiveDir, file.Name()))
		} else if first <= last && event.Seq(last) < t.cut.Last {
			var m *events.Message
			if m, err = t.Store.Log().Read(ctx, event.Seq(last)); err == nil && name == t.name(m) {
				t.cut.Last = m.ID
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
