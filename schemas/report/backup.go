package report

import (
	"time"

	"wake/schemas/event"
)

// BackupRoute answers GET with a backup, in the format of package wake/ops/backup.
const BackupRoute = "/wake/v1/backup"

// Backup tells what a backup holds.
type Backup struct {
	Taken time.Time `json:"taken"`
	// Server is the one that took it, and Version is that server's Wake.
	Server  string `json:"server"`
	Version string `json:"version"`
	// First and Last are the events at the ends of its log.
	First event.Seq `json:"first"`
	Last  event.Seq `json:"last"`
	Bytes int64     `json:"bytes"`
	// Checksum ends the file, and stands for it on the log of a cluster that was restored from it.
	Checksum event.Hash `json:"checksum"`
}
