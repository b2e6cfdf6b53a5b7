package why

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/event"
	"wake/schemas/report"
)

// undo finds the restore that takes back the root of a chain. Reactors would only make the later links again.
func (in *inquiry) undo(root report.Link) (report.Undo, error) {
	obstacle := func(format string, args ...any) (report.Undo, error) {
		return report.Undo{Obstacle: fmt.Sprintf(format, args...)}, nil
	}
	ev := root.Event
	switch {
	case root.Hidden:
		return obstacle("It follows from event %d, which you may not read.", root.ID)
	case root.Trimmed || root.ID <= in.log.Horizon():
		return obstacle("It follows from event %d, which has been trimmed.", root.ID)
	case ev.Data.Request == nil:
		return obstacle("Nobody asked for this, so there is no request to take back.")
	case ev.Data.Op == event.Note || ev.Data.Request.Subresource == "status":
		return obstacle("Event %d changed nothing that a restore writes.", root.ID)
	}
	before, err := in.before(ev)
	if err != nil {
		return report.Undo{}, err
	} else if before == nil {
		return obstacle("Event %d created %s, and a restore deletes nothing.", root.ID, ev.Subject.Name)
	}
	var obj metav1.PartialObjectMetadata
	if err := json.Unmarshal(before.Object, &obj); err != nil {
		return report.Undo{}, err
	}
	if controller := metav1.GetControllerOfNoCopy(&obj); controller != nil {
		return obstacle("A restore leaves %s to its controller, %s %s.", obj.Name, controller.Kind, controller.Name)
	}
	return report.Undo{Subject: ev.Subject, To: ev.ID - 1}, nil
}
