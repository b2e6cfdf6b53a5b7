package volumes

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"

	"wake/agent/podenv"
)

// subPathOf gives the clean path inside the volume that a mount asks for: "." for all of it.
func subPathOf(request corev1.VolumeMount, env []corev1.EnvVar) (string, error) {
	// An empty variable is as bad as a missing one: it would mount the folder above the one that was meant.
	set := slices.DeleteFunc(slices.Clone(env), func(v corev1.EnvVar) bool { return v.Value == "" })
	if name, ok := podenv.Unresolved(request.SubPathExpr, set); ok {
		return "", fmt.Errorf("subPathExpr: missing value for %s", name)
	}
	path := cmp.Or(podenv.Expand(request.SubPathExpr, set), request.SubPath)
	if filepath.IsAbs(path) || slices.Contains(strings.Split(path, "/"), "..") {
		return "", fmt.Errorf("subPath %q must be a relative path, and must not contain '..'", path)
	}
	return filepath.Clean(path), nil
}

// freeze makes target a hard-linked copy of part of a volume's published files, which later updates leave alone.
// A part that does not exist becomes an empty directory.
func freeze(volume, subPath, target string, group int) (string, error) {
	if err := errors.Join(removeTree(target), os.MkdirAll(filepath.Dir(target), 0o700)); err != nil {
		return "", err
	}
	source, err := filepath.EvalSymlinks(filepath.Join(volume, subPath))
	if errors.Is(err, fs.ErrNotExist) {
		err = makeDir(target, fs.ModePerm, group)
	} else if err == nil {
		err = linkTree(source, target, group)
	}
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(target)
}

func linkTree(source, target string, group int) error {
	return filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		copied := filepath.Join(target, strings.TrimPrefix(path, source))
		if entry.IsDir() {
			return makeDir(copied, 0o755, group)
		}
		return os.Link(path, copied)
	})
}

// pin mounts part of a volume at target. Containers can write to the volume, and could put a link to the host's files
// in place of any path between our check and the runtime's use of it. So the part is opened with no link followed,
// and what is mounted is that open file, at a place that no container can reach.
func pin(volume, subPath, target string) (string, error) {
	resolved, err := resolveLinks(filepath.Join(volume, subPath))
	if err != nil {
		return "", err
	}
	path, inside := within(volume, resolved)
	if !inside {
		return "", errors.New("it leads outside the volume, through a symbolic link")
	}
	part, err := openOrMake(volume, path)
	if err != nil {
		return "", err
	}
	defer closeFD(part)
	if err := errors.Join(removeTree(target), os.MkdirAll(filepath.Dir(target), 0o700)); err != nil {
		return "", err
	}
	if err := makeLike(fdPath(part), target); err != nil {
		return "", err
	}
	return target, mount(fdPath(part), target, "", unix.MS_BIND, "")
}

// resolveLinks follows the links in as much of a path as exists.
func resolveLinks(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		resolved, err = resolveLinks(filepath.Dir(path))
		resolved = filepath.Join(resolved, filepath.Base(path))
	}
	return resolved, err
}

// openOrMake opens a path under root, refusing every link. It makes what is missing as directories with root's mode.
func openOrMake(root, path string) (int, error) {
	fd, err := openAt(unix.AT_FDCWD, root, unix.O_PATH, 0)
	if err != nil {
		return -1, err
	}
	var model unix.Stat_t
	if err := unix.Fstat(fd, &model); err != nil {
		closeFD(fd)
		return -1, fmt.Errorf("stat %s: %w", root, err)
	}
	for name := range strings.SplitSeq(path, "/") {
		parent := fd
		fd, err = openOrMakeChild(parent, name, model.Mode&^unix.S_IFMT)
		closeFD(parent)
		if err != nil {
			return -1, err
		}
	}
	return fd, nil
}

func openOrMakeChild(parent int, name string, mode uint32) (int, error) {
	if fd, err := openAt(parent, name, unix.O_PATH, unix.RESOLVE_BENEATH); !errors.Is(err, fs.ErrNotExist) {
		return fd, err
	}
	// Another pod that shares a hostPath may get there first.
	if err := unix.Mkdirat(parent, name, mode); err != nil && !errors.Is(err, fs.ErrExist) {
		return -1, fmt.Errorf("mkdir %s: %w", name, err)
	}
	fd, err := openAt(parent, name, unix.O_DIRECTORY, unix.RESOLVE_BENEATH)
	if err != nil {
		return -1, err
	}
	if err := unix.Fchmod(fd, mode); err != nil { // the umask has had its say
		closeFD(fd)
		return -1, fmt.Errorf("chmod %s: %w", name, err)
	}
	return fd, nil
}
