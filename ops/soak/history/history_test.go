package history

import (
	"errors"
	"strings"
	"testing"
	"time"

	"wake/schemas/event"
)

// The life of one key.
var (
	created = Change{Create, "k", "a", 1}
	updated = Change{Update, "k", "b", 2}
	deleted = Change{Delete, "k", "b", 3}
)

func op(c Change, replaces string, outcome Outcome, call, answer time.Duration) Operation {
	if outcome != Done || c.Verb == Delete {
		c.Version = 0
	}
	return Operation{Change: c, Replaces: replaces, Outcome: outcome, Call: call, Return: answer}
}

func read(value string, version event.Seq, call, answer time.Duration) Operation {
	if value == "" {
		return op(Change{Verb: Read, Key: "k"}, "", Missing, call, answer)
	}
	return op(Change{Read, "k", value, version}, "", Done, call, answer)
}

func want(t *testing.T, name string, err error, complaint string) {
	t.Helper()
	if (err == nil) != (complaint == "") || (err != nil && !strings.Contains(err.Error(), complaint)) {
		t.Errorf("%s: got %v, want %q", name, err, complaint)
	}
}

func TestCheckLinearizable(t *testing.T) {
	rival, unlogged := Change{Update, "k", "c", 4}, Change{Update, "k", "x", 0}
	for name, c := range map[string]struct {
		afterCreate []Operation
		legal       bool
	}{
		"a whole life":                       {[]Operation{op(updated, "a", Done, 2, 3), read("b", 2, 4, 5), op(deleted, "b", Done, 6, 7), read("", 0, 8, 9)}, true},
		"an old value during a write":        {[]Operation{op(updated, "a", Done, 2, 5), read("a", 1, 3, 4)}, true},
		"an old value after a write":         {[]Operation{op(updated, "a", Done, 2, 3), read("a", 1, 4, 5)}, false},
		"an old value after the new":         {[]Operation{op(updated, "a", Done, 2, 9), read("b", 2, 3, 4), read("a", 1, 5, 6)}, false},
		"a value before its write":           {[]Operation{read("b", 2, 2, 3), op(updated, "a", Unknown, 4, 5)}, false},
		"a value after its delete":           {[]Operation{op(updated, "a", Done, 2, 3), op(deleted, "b", Done, 4, 5), read("b", 2, 6, 7)}, false},
		"a stale not-found":                  {[]Operation{read("", 0, 2, 3)}, false},
		"a race with one winner":             {[]Operation{op(updated, "a", Done, 2, 5), op(rival, "a", Conflict, 2, 5)}, true},
		"a race with two winners":            {[]Operation{op(updated, "a", Done, 2, 5), op(rival, "a", Done, 2, 5)}, false},
		"a conflict with nothing":            {[]Operation{op(updated, "a", Conflict, 2, 3)}, false},
		"a second create":                    {[]Operation{op(Change{Create, "k", "c", 4}, "", Done, 2, 3)}, false},
		"an unknown write that lands late":   {[]Operation{op(updated, "a", Unknown, 2, 3), read("a", 1, 4, 5), read("b", 2, 6, 7)}, true},
		"an unknown write that never lands":  {[]Operation{op(unlogged, "a", Unknown, 2, 3), read("a", 1, 4, 5)}, true},
		"an unknown write that is then gone": {[]Operation{op(updated, "a", Unknown, 2, 3), read("b", 2, 4, 5), read("a", 1, 6, 7)}, false},
		"a refused write that is read":       {[]Operation{op(updated, "a", Refused, 2, 3), read("b", 2, 4, 5)}, false},
	} {
		err := CheckLinearizable(append(c.afterCreate, op(created, "", Done, 0, 1)), []Change{created, updated, deleted})
		if (c.legal && err != nil) || (!c.legal && !errors.Is(err, ErrNotLinearizable)) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestCheckLog(t *testing.T) {
	for name, c := range map[string]struct {
		afterCreate Operation
		log         []Change
		complaint   string
	}{
		"a write that is kept":   {op(updated, "a", Done, 2, 3), []Change{created, updated}, ""},
		"an unknown write, made": {op(updated, "a", Unknown, 2, 3), []Change{created, updated}, ""},
		"an unknown write, not":  {op(updated, "a", Unknown, 2, 3), []Change{created}, ""},
		"a lost update":          {op(updated, "a", Done, 2, 3), []Change{created}, "lost"},
		"a lost delete":          {op(Change{Delete, "k", "a", 0}, "a", Done, 2, 3), []Change{created}, "lost"},
		"a read of a lost write": {read("b", 2, 2, 3), []Change{created}, "lost"},
		"a write that moved":     {op(updated, "a", Done, 2, 3), []Change{created, {Update, "k", "b", 9}}, "another version"},
		"a refused write, made":  {op(updated, "a", Refused, 2, 3), []Change{created, updated}, "refused"},
		"a conflict, made":       {op(updated, "a", Conflict, 2, 3), []Change{created, updated}, "refused"},
		"a write made twice":     {op(updated, "a", Unknown, 2, 3), []Change{created, updated, {Update, "k", "b", 9}}, "made already"},
	} {
		want(t, name, CheckLog([]Operation{op(created, "", Done, 0, 1), c.afterCreate}, c.log), c.complaint)
	}
}

func TestCheckWatch(t *testing.T) {
	for name, c := range map[string]struct {
		seen      []Change
		complaint string
	}{
		"all":           {[]Change{created, updated, deleted}, ""},
		"a gap":         {[]Change{created, deleted}, "missed {update"},
		"an early end":  {[]Change{created, updated}, "missed {delete"},
		"a repeat":      {[]Change{created, updated, updated, deleted}, "twice"},
		"a last repeat": {[]Change{created, updated, deleted, deleted}, "twice"},
		"a swap":        {[]Change{created, deleted, updated}, "before"},
		"an invention":  {[]Change{created, {Update, "k", "x", 2}, deleted}, "not in the log"},
	} {
		want(t, name, CheckWatch(c.seen, []Change{created, updated, deleted}), c.complaint)
	}
}
