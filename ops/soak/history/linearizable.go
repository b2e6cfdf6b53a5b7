package history

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

// ErrNotLinearizable means that no order of the operations explains their answers.
var ErrNotLinearizable = errors.New("the history is not linearizable")

// searchPatience is for one key. A search that takes longer fails the check.
const searchPatience = 5 * time.Minute

// register is one key. Its state is its value, or "" if it has none.
var register = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) { return step(state.(string), input.(Operation)) },
}

func step(value string, o Operation) (possible bool, next string) {
	outcome, next := Done, value
	switch {
	case value == "" && o.Verb != Create:
		outcome = Missing
	case o.Verb == Read:
		return o.Outcome == Done && o.Value == value, value
	case value != o.Replaces:
		outcome = Conflict
	case o.Verb == Delete:
		next = ""
	default:
		next = o.Value
	}
	return o.Outcome == outcome || o.Outcome == Unknown, next
}

// CheckLinearizable fails unless each operation can have taken effect at one moment between its call and its return.
//
// A write of unknown outcome has no return. Each such would double the search, so those that the log lacks are taken
// never to have happened. That only makes the check stricter.
func CheckLinearizable(operations []Operation, log []Change) error {
	places, byKey := versions(log), map[string][]porcupine.Operation{}
	for _, o := range operations {
		if o.Outcome == Refused || (o.Outcome == Unknown && places[o.write()] == 0) {
			continue
		}
		timed := porcupine.Operation{Input: o, Call: int64(o.Call), Return: int64(o.Return)}
		if o.Outcome == Unknown {
			timed.Return = math.MaxInt64
		}
		byKey[o.Key] = append(byKey[o.Key], timed)
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		switch porcupine.CheckOperationsTimeout(register, byKey[key], searchPatience) {
		case porcupine.Illegal:
			return fmt.Errorf("%w; the order that explains most of %s ends thus:\n%s", ErrNotLinearizable, key, impasse(byKey[key]))
		case porcupine.Unknown:
			return fmt.Errorf("no verdict on %s after %v", key, searchPatience)
		}
	}
	return nil
}

// impasse shows the end of the longest order that works, and the earliest answers that it leaves unexplained.
func impasse(operations []porcupine.Operation) string {
	const shown = 5
	_, info := porcupine.CheckOperationsVerbose(register, operations, searchPatience)
	var longest []int
	for _, order := range info.PartialLinearizations()[0] {
		if len(order) > len(longest) {
			longest = order
		}
	}
	var text strings.Builder
	for _, i := range longest[max(0, len(longest)-shown):] {
		fmt.Fprintln(&text, "  explained:", operations[i].Input)
	}
	var rest []porcupine.Operation
	for i, o := range operations {
		if !slices.Contains(longest, i) {
			rest = append(rest, o)
		}
	}
	slices.SortFunc(rest, func(a, b porcupine.Operation) int { return cmp.Compare(a.Return, b.Return) })
	for _, o := range rest[:min(shown, len(rest))] {
		fmt.Fprintln(&text, "  left over:", o.Input)
	}
	return text.String()
}
