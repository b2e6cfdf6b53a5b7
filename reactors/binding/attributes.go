package binding

import (
	"slices"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/storage"
)

// Attributes makes the reactor that keeps a VolumeAttributesClass while a volume or a claim names it. Its keys are those classes.
func Attributes() loop.Reactor {
	return loop.Reactor{Name: "volume-attributes", Version: 1, Keys: attributesKeys, Decide: decideAttributes}
}

func attributesKeys(v *view.View, c view.Change) (keys []loop.Key) {
	switch c.Kind {
	case storage.VolumeAttributesClasses.Kind:
		return []loop.Key{c.Subject}
	case core.PersistentVolumes.Kind, core.PersistentVolumeClaims.Kind:
		for class := range view.List(v, storage.VolumeAttributesClasses, "") {
			if class.Marks.Deleting != 0 {
				keys = append(keys, class.Subject)
			}
		}
	}
	return keys
}

func decideAttributes(in loop.Input) (d loop.Decision) {
	if class, ok := view.Get(in.View, storage.VolumeAttributesClasses, "", in.Key.Name); ok {
		term := core.Tuned(in.Key.Name)
		used := len(claimsUnder(in.View, term))+len(slices.Collect(view.Indexed(in.View, core.PersistentVolumes, term))) > 0
		d.Add(protect(class, storage.AttributesProtection, used)...)
	}
	return d
}
