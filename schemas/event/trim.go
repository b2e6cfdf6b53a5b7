package event

// TrimSubject is what every LogTrimmed event is about. No other event shares its NATS subject, so the latest is found
// without reading the log.
var TrimSubject = Subject{Resource: "logs.wake", Name: "events"}

// Trim records that the start of the log has been archived, and that a checkpoint stands in for it from now on.
type Trim struct {
	// Through is the last event that goes, and Hash is its hash, which the first that stays has as its PrevHash.
	Through Seq  `json:"through"`
	Hash    Hash `json:"hash"`
	// Digest is the SHA-256 of the checkpoint. Parts are the sequences of its messages, in the stream of checkpoints.
	Digest Hash  `json:"digest"`
	Parts  []Seq `json:"parts"`
	// Archive is the file with the events since the trim before, and Server is where it was written.
	Archive string `json:"archive"`
	Server  string `json:"server"`
}
