package render

import (
	"wake/ops/terminal"
	"wake/schemas/report"
)

// Backup says what was backed up.
func Backup(page *terminal.Page, b *report.Backup) {
	page.Linef("Backed up events %d to %d from %s, in %d bytes. The file holds the cluster's keys: keep it private.", b.First, b.Last, b.Server, b.Bytes)
}
