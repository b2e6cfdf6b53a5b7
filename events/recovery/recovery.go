// Package recovery readies the files of a lone server's stream for JetStream to start on, where its own recovery from
// a crash would be unsafe or slow.
//
// JetStream stores a stream as numbered blocks of records, and an index of them. Neither format is public, so the tests
// hold all that is done here against the real JetStream. Each function has one that fails once JetStream can do without it.
// Both take the stream's folder, and must be called while JetStream is not running.
package recovery

import "path/filepath"

// store is the folder of a stream's blocks and index.
type store struct{ dir, stream string }

func storeIn(streamDir string) store {
	return store{dir: filepath.Join(streamDir, "msgs"), stream: filepath.Base(streamDir)}
}
