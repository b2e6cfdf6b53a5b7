package event

// ClusterRestored is the type of the note that a cluster was brought back from a backup.
// The sequences that follow the backup's last may have been used before, for events that are lost.
const ClusterRestored = "ClusterRestored"

// RestoreSubject is what every ClusterRestored event is about.
var RestoreSubject = Subject{Resource: "backups.wake", Name: "restored"}
