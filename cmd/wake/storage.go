package main

import (
	"github.com/spf13/cobra"

	"wake/ops/cluster"
)

// storageFlags are those of a machine that holds the log.
func storageFlags(cmd *cobra.Command, o *cluster.StorageOptions) {
	flags := cmd.Flags()
	flags.StringVar(&o.Retention, "retention", "", "archive and trim the log beyond an `AGE|SIZE`, such as 90d or 20GiB (default: forever)")
	flags.StringVar(&o.ArchiveDir, "archive-dir", "", "where trimmed events go (default: archive in the data directory)")
	flags.StringVar(&o.MinFreeDisk, "min-free-disk", "", "refuse creates once less than this `SIZE` is free (default: 5% of the disk, at most 1GiB)")
}
