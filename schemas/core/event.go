package core

import (
	"cmp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// Events is the Event kind.
var Events = kind.Define[corev1.EventList](kind.Definition[*corev1.Event]{
	Names: kind.Names{
		GVK: corev1.SchemeGroupVersion.WithKind("Event"), Plural: "events", Namespaced: true,
		ShortNames: []string{"ev"},
	},
	Traits: kind.Traits{Unviewed: true, CreateOnUpdate: true},
	Rules: kind.Rules[*corev1.Event]{
		Validate:       validateEvent,
		ValidateUpdate: func(e, _ *corev1.Event) field.ErrorList { return validateEvent(e) },
		Fields:         eventFields,
		Cells:          eventCells,
	},
	Columns: []table.Column{
		table.Text("Last Seen", "How long ago it last happened."),
		table.Text("Type", "Normal or Warning."),
		table.Text("Reason", "What happened, in a word."),
		table.Text("Object", "What it happened to."),
		table.Wide(table.Text("Subobject", "The part of the object that it concerns.")),
		table.Wide(table.Text("Source", "Who reported it.")),
		table.Text("Message", "What happened, in a sentence."),
		table.Wide(table.Text("First Seen", "How long ago it first happened.")),
		table.Wide(table.Text("Count", "How often it has happened.")),
		table.Wide(table.Name),
	},
})

// validateEvent asks more of an Event with an eventTime, which marks the clients that know the newer fields.
func validateEvent(e *corev1.Event) field.ErrorList {
	const maxWord, maxMessage = 128, 1024
	root := check.Namespaced(&e.ObjectMeta, check.AnySegment)
	about, modern := e.InvolvedObject.Namespace, !e.EventTime.IsZero()
	misplaced := about != "" && about != e.Namespace && !modern
	if about == "" {
		misplaced = e.Namespace != metav1.NamespaceDefault && (!modern || e.Namespace != metav1.NamespaceSystem)
	}
	if misplaced {
		root.Child("involvedObject", "namespace").Invalid(about, "does not match event.namespace")
	}
	if !modern {
		return root.Faults()
	}
	root.Child("reportingComponent").Need(e.ReportingController)
	root.Child("reportingComponent").Is(e.ReportingController, validation.IsQualifiedName)
	for _, word := range [][2]string{{"reportingInstance", e.ReportingInstance}, {"action", e.Action}, {"reason", e.Reason}} {
		if f := root.Child(word[0]); f.Need(word[1]) && len(word[1]) > maxWord {
			f.Invalid(word[1], validation.MaxLenError(maxWord))
		}
	}
	if len(e.Message) > maxMessage {
		root.Child("message").Invalid(field.OmitValueType{}, validation.MaxLenError(maxMessage))
	}
	return root.Faults()
}

func eventFields(e *corev1.Event) fields.Set {
	about := &e.InvolvedObject
	return fields.Set{
		"involvedObject.kind":            about.Kind,
		"involvedObject.namespace":       about.Namespace,
		"involvedObject.name":            about.Name,
		"involvedObject.uid":             string(about.UID),
		"involvedObject.apiVersion":      about.APIVersion,
		"involvedObject.resourceVersion": about.ResourceVersion,
		"involvedObject.fieldPath":       about.FieldPath,
		"reason":                         e.Reason,
		"reportingComponent":             e.ReportingController,
		"source":                         cmp.Or(e.Source.Component, e.ReportingController),
		"type":                           e.Type,
	}
}

func eventCells(e *corev1.Event, now time.Time) []any {
	first := cmp.Or(e.FirstTimestamp.Time, e.EventTime.Time)
	last, count := cmp.Or(e.LastTimestamp.Time, first), cmp.Or(e.Count, 1)
	if e.Series != nil {
		last, count = e.Series.LastObservedTime.Time, e.Series.Count
	}
	object := strings.ToLower(e.InvolvedObject.Kind)
	if e.InvolvedObject.Name != "" {
		object += "/" + e.InvolvedObject.Name
	}
	source := cmp.Or(e.Source.Component, e.ReportingController)
	if instance := cmp.Or(e.Source.Host, e.ReportingInstance); instance != "" {
		source += ", " + instance
	}
	return []any{
		table.Since(last, now), e.Type, e.Reason, object, e.InvolvedObject.FieldPath, source,
		strings.TrimSpace(e.Message), table.Since(first, now), int64(count), e.Name,
	}
}
