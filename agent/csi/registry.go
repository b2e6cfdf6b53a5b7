package csi

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

// A socket appears a moment before it accepts, and one that a crash left behind never does.
const firstPause, longestPause = 50 * time.Millisecond, 2 * time.Minute

// socket tells one that a registrar has made anew from the one before it.
type socket struct {
	path string
	made time.Time
}

// watchRegistry keeps a driver registered for as long as its socket is in the registry.
func (n *Node) watchRegistry(ctx context.Context) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		slog.Warn("no CSI driver can register until the next start; raise fs.inotify.max_user_instances", "error", err)
		return
	}
	defer watcher.Close()
	var serving, trying sync.WaitGroup
	defer serving.Wait()
	served := map[socket]context.CancelFunc{}
	for first := true; ; first = false {
		present := n.sockets(watcher)
		for s, end := range served {
			if !present[s] {
				end()
				delete(served, s)
			}
		}
		for s := range present {
			if served[s] != nil {
				continue
			}
			life, end := context.WithCancel(ctx)
			served[s] = end
			tried := func() {}
			if first {
				trying.Add(1)
				tried = sync.OnceFunc(trying.Done)
			}
			serving.Go(func() { n.serve(life, s.path, tried) })
		}
		if first {
			serving.Go(func() { trying.Wait(); n.endSurvey() })
		}
		select {
		case <-watcher.Events:
		case err := <-watcher.Errors:
			slog.Debug("events of the drivers' folder were lost, which the next look makes up for", "error", err)
		case <-ctx.Done():
			return
		}
	}
}

// sockets lists the registry. It watches from above, so as to see that folder come without making it.
func (n *Node) sockets(watcher *fsnotify.Watcher) map[socket]bool {
	for _, dir := range []string{filepath.Dir(n.Root), n.Root, n.registry()} {
		if err := watcher.Add(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			slog.Warn("cannot watch for CSI drivers", "folder", dir, "error", err)
		}
	}
	entries, _ := os.ReadDir(n.registry()) // most nodes have none
	found := map[socket]bool{}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().Type() == fs.ModeSocket && !strings.HasPrefix(entry.Name(), ".") {
			found[socket{filepath.Join(n.registry(), entry.Name()), info.ModTime()}] = true
		}
	}
	return found
}

func (n *Node) endSurvey() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.surveyed = true
	n.poke()
}

// serve registers the driver behind a socket, and withdraws it when ctx ends.
func (n *Node) serve(ctx context.Context, path string, tried func()) {
	var p *plugin
	defer func() { n.withdraw(p) }()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		// A driver that the cluster refuses is kept all the same, since it may have volumes to unmount.
		next, err := n.register(ctx, path)
		n.withdraw(p)
		p = next
		tried()
		var retry <-chan time.Time
		if err != nil {
			retry = time.After(pause)
			if pause > time.Second && pause < longestPause && ctx.Err() == nil {
				slog.Warn("cannot register a CSI driver, and will try again", "socket", path, "error", err)
			}
		}
		select {
		case <-retry:
		case <-ctx.Done():
			return
		}
	}
}

func (n *Node) withdraw(p *plugin) {
	if p == nil {
		return
	}
	n.mu.Lock()
	if n.plugins[p.name] == p {
		delete(n.plugins, p.name)
	}
	n.mu.Unlock()
	_ = p.conn.Close() // it fails only if it is closed
	n.poke()
}
