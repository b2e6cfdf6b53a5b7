// Package durable writes private files that, after a power cut, are either whole or as they were.
package durable

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// WriteFile replaces a file.
func WriteFile(path string, content []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// Write is WriteFile for content that comes bit by bit. Until it is whole, it is under the file's name with a dot in front.
func Write(path string, fill func(io.Writer) error) error {
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	if err = errors.Join(fill(temp), temp.Sync(), temp.Close()); err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return publish(temp.Name(), path)
}

// WriteDir makes a folder that does not exist yet, with these files.
func WriteDir(path string, files map[string][]byte) error {
	temp, err := os.MkdirTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	for name, content := range files {
		if !filepath.IsLocal(name) {
			return errors.Join(fmt.Errorf("%q cannot name a file in %s", name, path), os.RemoveAll(temp))
		}
		if err := WriteFile(filepath.Join(temp, name), content); err != nil {
			return errors.Join(err, os.RemoveAll(temp))
		}
	}
	return publish(temp, path)
}

// ReadDir is the inverse of WriteDir.
func ReadDir(path string) (map[string][]byte, error) {
	entries, err := os.ReadDir(path)
	files := map[string][]byte{}
	for _, entry := range entries {
		if err == nil && !entry.IsDir() {
			files[entry.Name()], err = os.ReadFile(filepath.Join(path, entry.Name()))
		}
	}
	return files, err
}

func publish(temp, path string) error {
	if err := Rename(temp, path); err != nil {
		return errors.Join(err, os.RemoveAll(temp))
	}
	return nil
}

// Rename moves a file or a folder.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return syncParent(to)
}

// MakeDir makes a folder, and those above it, unless they are there.
func MakeDir(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := MakeDir(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil {
		return err
	}
	return syncParent(path)
}

func syncParent(path string) error {
	parent, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(parent.Sync(), parent.Close())
}

// SyncFilesystem makes durable all that anyone has written to the filesystem that holds path.
func SyncFilesystem(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(os.NewSyscallError("syncfs", unix.Syncfs(int(file.Fd()))), file.Close())
}
