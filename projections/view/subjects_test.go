package view_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
)

func TestSubjectsComeInTheOrderOfTheirTextFromAnyPlace(t *testing.T) {
	editor := view.Empty().Edit()
	var all []event.Subject
	for _, text := range []string{"nodes/a", "nodes/a-b", "pods/a-b/x", "pods/a/x", "pods/a/x-1", "pods/a/y", "pods/ab/x", "secrets/a/x"} {
		subject, err := event.ParseSubject(text)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, subject)
		editor.Set(&view.Any{Object: &corev1.Secret{}, Facts: &view.Facts{Kind: core.Secrets.Kind, Subject: subject}})
	}
	v := editor.Done(1)
	places := []string{"", "pods/", "pods/a", "pods/a/", "z"}
	for _, subject := range all {
		places = append(places, subject.String(), subject.String()+"\x00")
	}
	for _, from := range places {
		for _, in := range []event.Subject{{Resource: "nodes"}, {Resource: "pods"}, {Resource: "pods", Namespace: "a"}, {Resource: "jobs"}} {
			want := slices.DeleteFunc(slices.Clone(all), func(s event.Subject) bool {
				return s.Resource != in.Resource || in.Namespace != "" && s.Namespace != in.Namespace || s.String() < from
			})
			if got := slices.Collect(v.Subjects(in.Resource, in.Namespace, from)); !slices.Equal(got, want) {
				t.Errorf("%+v from %q gives %v, want %v", in, from, got, want)
			}
		}
	}
}
