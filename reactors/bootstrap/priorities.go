package bootstrap

import (
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/scheduling"
)

// keepPriorities has only to make the system's classes: admission keeps them from being deleted or changed.
func keepPriorities(v *view.View) (changes []loop.Change) {
	for _, class := range scheduling.SystemClasses {
		if v.Lookup(scheduling.PriorityClasses.SubjectOf(class)) == nil {
			changes = append(changes, supply(v, loop.Create(scheduling.PriorityClasses, class)))
		}
	}
	return changes
}
