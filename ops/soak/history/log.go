package history

import (
	"fmt"
	"slices"
)

// CheckLog fails unless the log has every write that was acknowledged or read, at the version that the client was told,
// and has nothing else but writes of unknown outcome, each once.
func CheckLog(operations []Operation, log []Change) error {
	places, allowed := versions(log), map[Change]bool{}
	for _, o := range operations {
		if o.Verb != Read && (o.Outcome == Done || o.Outcome == Unknown) {
			allowed[o.write()] = true
		}
		if o.Outcome != Done {
			continue
		}
		version := places[o.write()]
		if o.Verb == Read {
			version = max(places[Change{Create, o.Key, o.Value, 0}], places[Change{Update, o.Key, o.Value, 0}])
		}
		if version == 0 {
			return fmt.Errorf("the log has lost a write: %v", o)
		}
		if o.Verb != Delete && version != o.Version {
			return fmt.Errorf("the log has a write at another version, %d: %v", version, o)
		}
	}
	for _, c := range log {
		if !allowed[c.write()] {
			return fmt.Errorf("the log has a write that was refused, never sent, or made already: %v", c)
		}
		delete(allowed, c.write())
	}
	return nil
}

// CheckWatch fails unless a watch saw the whole log, in order, and nothing more.
func CheckWatch(seen, log []Change) error {
	for i, c := range seen {
		switch {
		case i < len(log) && c == log[i]:
		case !slices.Contains(log, c):
			return fmt.Errorf("it saw %v, which is not in the log", c)
		case slices.Contains(seen[:i], c):
			return fmt.Errorf("it saw %v twice", c)
		case slices.Contains(seen, log[i]):
			return fmt.Errorf("it saw %v before %v", c, log[i])
		default:
			return fmt.Errorf("it missed %v", log[i])
		}
	}
	if len(seen) < len(log) {
		return fmt.Errorf("it missed %v", log[len(seen)])
	}
	return nil
}
