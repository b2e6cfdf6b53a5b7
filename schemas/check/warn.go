package check

// Warn notes something about f that does not stop the object from being stored.
// An inspection collects either faults or warnings, never both.
func (f Field) Warn(message string) { f.Forbidden(message) }

// Ignored warns, if f is set, that Wake does not act on it, and says what happens instead.
func (f Field) Ignored(set bool, consequence string) {
	if set {
		f.Warn("not supported by Wake: " + consequence)
	}
}

// Warnings gives what the inspection has noted, each as "path: message".
func (f Field) Warnings() []string {
	var warnings []string
	for _, note := range *f.faults {
		warnings = append(warnings, note.Field+": "+note.Detail)
	}
	return warnings
}
