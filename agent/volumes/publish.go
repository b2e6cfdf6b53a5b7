package volumes

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Files are published in the layout that programs which watch them know from Kubernetes:
//
//	..2026_01_02_15_04_05.123456789/key   one generation, never changed
//	..data -> ..2026_01_02_15_04_05.123456789
//	key -> ..data/key
//
// One rename of ..data changes all the files at once.
const (
	reservedPrefix   = ".."
	dataLink         = "..data"
	nextDataLink     = "..data_tmp"
	generationLayout = "..2006_01_02_15_04_05."
)

// mountPointMode is a mode that no published file can have. It marks an empty file that is there to be mounted over.
const mountPointMode = fs.ModeSticky

type file struct {
	content []byte
	mode    fs.FileMode
	owner   int
}

// files are the content of a volume, by clean relative path.
type files map[string]file

// equal leaves out modes and owners, which follow from the parts of a pod's spec that cannot change.
func (f files) equal(other files) bool {
	return maps.EqualFunc(f, other, func(a, b file) bool { return bytes.Equal(a.content, b.content) })
}

// readPublished gives the contents of the current generation, or nil if there is none.
func readPublished(dir string) (files, error) {
	data := filepath.Join(dir, dataLink)
	if _, err := os.Stat(data); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	found, generation := files{}, os.DirFS(data)
	err := fs.WalkDir(generation, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if info, err := entry.Info(); err != nil || info.Mode() == mountPointMode {
			return err
		}
		content, err := fs.ReadFile(generation, path)
		found[path] = file{content: content}
		return err
	})
	return found, err
}

// publish replaces the files in dir. New names are linked before the swap, so that whoever sees it finds them all,
// and so that a crash at any point leaves either a whole volume or one that the next Sync finds out of date.
func publish(dir string, content files, group int) error {
	if err := makeDir(dir, fs.ModePerm, group); err != nil {
		return err
	}
	generation, err := os.MkdirTemp(dir, time.Now().UTC().Format(generationLayout))
	if err != nil {
		return err
	}
	names, err := fill(generation, content, group)
	if err == nil {
		err = link(dir, names)
	}
	if err == nil {
		err = swap(dir, filepath.Base(generation))
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(generation))
	}
	names[dataLink], names[filepath.Base(generation)] = true, true
	return sweep(dir, names)
}

// fill writes a generation, and gives the names at its top.
func fill(generation string, content files, group int) (map[string]bool, error) {
	if err := makeDir(generation, 0o755, group); err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for path, f := range content {
		parts := strings.Split(path, "/")
		names[parts[0]] = true
		parent := generation
		for _, part := range parts[:len(parts)-1] {
			parent = filepath.Join(parent, part)
			if err := makeDir(parent, 0o755, group); err != nil {
				return nil, err
			}
		}
		if err := f.write(filepath.Join(generation, path), group); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func (f file) write(path string, group int) error {
	if err := os.WriteFile(path, f.content, 0o600); err != nil {
		return err
	}
	return errors.Join(os.Chown(path, f.owner, group), os.Chmod(path, f.mode))
}

func link(dir string, names map[string]bool) error {
	for name := range names {
		if err := os.Symlink(filepath.Join(dataLink, name), filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

func swap(dir, generation string) error {
	next := filepath.Join(dir, nextDataLink)
	if err := os.RemoveAll(next); err != nil {
		return err
	}
	if err := os.Symlink(generation, next); err != nil {
		return err
	}
	return os.Rename(next, filepath.Join(dir, dataLink))
}

// sweep removes the links and generations that are not kept. Anything else is a mount point of a nested volume.
func sweep(dir string, keep map[string]bool) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		ours := entry.Type() == fs.ModeSymlink || strings.HasPrefix(entry.Name(), reservedPrefix)
		if ours && !keep[entry.Name()] {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
