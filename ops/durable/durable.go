// Package durable writes private files that, after a power cut, are either whole or as they were.
package durable

import (
	"errors"
	"os"
	"path/filepath"
)

// WriteFile replaces a file.
func WriteFile(path string, content []byte) error {
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	_, err = temp.Write(content)
	if err = errors.Join(err, temp.Sync(), temp.Close()); err != nil {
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
		if err := WriteFile(filepath.Join(temp, name), content); err != nil {
			return errors.Join(err, os.RemoveAll(temp))
		}
	}
	return publish(temp, path)
}

func publish(temp, path string) error {
	if err := os.Rename(temp, path); err != nil {
		return errors.Join(err, os.RemoveAll(temp))
	}
	parent, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(parent.Sync(), parent.Close())
}
