package backup

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// MayReplace refuses a path that holds anything but an earlier backup, or nothing.
func MayReplace(path string) error {
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is there already, and is not a regular file", path)
	case info.Size() == 0:
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := readHeader(bufio.NewReader(file)); err != nil {
		return fmt.Errorf("%s is there already, and is left alone: %w", path, err)
	}
	return nil
}
