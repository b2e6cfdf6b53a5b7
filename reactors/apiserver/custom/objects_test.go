package custom_test

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const asTable = "application/json;as=Table;v=v1;g=meta.k8s.io"

func TestObjectsArePrunedDefaultedAndValidated(t *testing.T) {
	c := up(t)
	made := c.create(backups, backup("name: nightly, colour: red", "source: db, kept: 1, notes: {any: thing}"))
	contains(t, made.is("spec", "{keep:7,notes:{any:thing},source:db}").is("metadata.generation", "1").warnings, `"spec.kept"`, `"metadata.colour"`)
	for spec, words := range map[string]string{
		"":                    "spec.source: Required",
		"source: db, keep: 0": "spec.keep: Invalid",
		"source: db, kept: 1": `unknown field "spec.kept"`,
		"source: db, targets: [{name: a}, {name: a}]":                                           "spec.targets[1]: Duplicate",
		"source: db, notes: {a: " + strings.Repeat("[", 1500) + strings.Repeat("]", 1500) + "}": "levels deep",
	} {
		c.create(backups+"?fieldValidation=Strict", backup("name: bad", spec)).refused(words)
	}
	c.create("/apis/example.com/v1/namespaces/nowhere/backups", backup("name: bad", "source: db")).refused(`"nowhere" not found`)
	c.merge(nightly, "spec: {source: cache}").refused("the source is fixed")
	c.send("PATCH", nightly, string(types.StrategicMergePatchType), "{}").refused("unknown format")

	head := c.Head()
	c.create(backups+"?dryRun=All", backup("name: trial", "source: db")).is("spec.keep", "7")
	c.merge(nightly, "spec: {keep: 7}").ok()
	if c.Head() != head {
		t.Error("a dry run, or a patch that changes nothing, appended an event")
	}
}

func TestANewSchemaAppliesAtOnceButOnlyToWhatChanges(t *testing.T) {
	c := up(t)
	c.create(backups, backup("name: nightly", "source: db, keep: 2")).ok()
	c.redefine(`
- {op: replace, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/keep/minimum, value: 5}
- {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/mode, value: {type: string, default: full}}`).ok()
	c.get(nightly).is("spec.mode", "full")
	c.merge(nightly, "spec: {mode: quick}").is("spec.keep", "2")
	c.merge(nightly, "spec: {keep: 3}").refused("greater than or equal to 5")
}

func TestStatusAndScaleEachWriteTheirOwnPart(t *testing.T) {
	c := up(t)
	c.create(backups, backup("name: nightly", "source: db")).ok()
	c.merge(nightly+"/status", "{spec: {keep: 1}, status: {kept: 3}}").is("spec.keep", "7").is("metadata.generation", "1")
	c.merge(nightly, "{spec: {keep: 9}, status: {kept: 0}}").is("status.kept", "3").is("metadata.generation", "2")
	c.get(nightly+"/scale").is("kind", "Scale").is("spec.replicas", "9").is("status.replicas", "3")
	c.merge(nightly+"/scale", "spec: {replicas: 4}").is("spec.replicas", "4")
	c.merge(nightly+"/scale", "spec: {replicas: 0}").refused("spec.keep")
	c.get(nightly).is("spec.keep", "4").has("metadata.managedFields", "subresource:scale")
	c.get(betaBackups + "/nightly/status").refused("could not find")
}

func TestServerSideApplyMergesByTheSchema(t *testing.T) {
	c := up(t)
	apply := func(manager, metadata, spec string) answer {
		return c.send("PATCH", nightly+"?fieldManager="+manager, string(types.ApplyYAMLPatchType), backup("name: nightly, "+metadata, "source: db, "+spec))
	}
	apply("alice", "finalizers: [example.com/a]", "keep: 2, targets: [{name: a}]").ok()
	apply("bob", "finalizers: [example.com/b]", "targets: [{name: b}]").is("spec.targets", "[{name:a},{name:b}]").is("metadata.finalizers", "[example.com/a,example.com/b]")
	apply("bob", "", "keep: 3").refused(`conflict with "alice"`)
	apply("alice", "", "").is("spec", "{keep:7,source:db,targets:[{name:b}]}")
	c.send("PATCH", definition+"?fieldManager=carol", string(types.ApplyYAMLPatchType),
		"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: backups.example.com, labels: {a: b}}}").
		has("metadata.managedFields", "manager:carol")
}

func TestListsSelectPageAndPrint(t *testing.T) {
	c := up(t)
	c.create(backups, backup("name: nightly", "source: db")).ok()
	c.create(backups, backup("name: weekly, labels: {a: b}", "source: cache, keep: 2")).ok()
	c.merge(nightly+"/status", "status: {finished: soon}").ok()
	rows := func(target string) answer { return c.do(c.request("GET", target).SetHeader("Accept", asTable)) }
	rows(backups).has("rows", "cells:[nightly,7,\\u003cinvalid\\u003e]").has("rows", "cells:[weekly,2,null]").has("columnDefinitions", "name:Finished,priority:0,type:date")
	rows(betaBackups).has("columnDefinitions", "name:Age")
	for _, query := range []string{"fieldSelector=spec.source%3Dcache", "labelSelector=a%3Db", "continue=" + c.get(backups+"?limit=1").at("metadata.continue")} {
		if items := c.get(backups+"?"+query).is("kind", "BackupList").at("items"); strings.Contains(items, "nightly") || !strings.Contains(items, "weekly") {
			t.Errorf("%s gives %s", query, items)
		}
	}
	c.get(backups + "?fieldSelector=spec.keep%3D2").refused("field label not supported")
	c.do(c.request("GET", backups).SetHeader("Accept", "application/vnd.kubernetes.protobuf, application/json")).is("kind", "BackupList")
	c.do(c.request("GET", backups).SetHeader("Accept", "application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;v=v1;g=meta.k8s.io")).ok()
	c.delete(backups).ok()
	c.get("/apis/example.com/v1/backups").is("items", "[]")
}

// events reads a watch to its end.
func events(watch io.ReadCloser) (seen []string) {
	defer watch.Close()
	for decoder := json.NewDecoder(watch); decoder.More(); {
		var e struct {
			Type   string
			Object metav1.PartialObjectMetadata
		}
		must(0, decoder.Decode(&e))
		seen = append(seen, fmt.Sprint(e.Type, " ", e.Object.APIVersion, " ", e.Object.Name))
	}
	return seen
}

func TestEachWatchHasItsOwnVersionAndEndsWithTheDefinition(t *testing.T) {
	c := up(t)
	watches := map[string]io.ReadCloser{}
	for version, path := range map[string]string{"example.com/v1": backups, "example.com/v2beta1": betaBackups} {
		watches[version] = must(c.request("GET", path+"?watch=true&sendInitialEvents=true&allowWatchBookmarks=true&resourceVersionMatch=NotOlderThan").Stream(t.Context()))
	}
	c.create(backups, backup("name: nightly", "source: db")).ok()
	c.merge(definition, "metadata: {labels: {no: matter}}").ok()
	c.merge(nightly, "spec: {keep: 2}").ok()
	c.delete(definition).ok()
	for version, watch := range watches {
		want := []string{"BOOKMARK " + version + " ", "ADDED " + version + " nightly", "MODIFIED " + version + " nightly", "DELETED " + version + " nightly"}
		if got := events(watch); !slices.Equal(got, want) {
			t.Errorf("the watch gave %q, want %q", got, want)
		}
	}
}

func TestDiscoveryAndOpenAPIFollowTheDefinitions(t *testing.T) {
	c := up(t)
	c.get("/apis/example.com").is("preferredVersion.version", "v1")
	c.get("/apis/example.com/v1").has("resources", "shortNames:[bk]").has("resources", "name:backups/scale")
	_, lists, err := c.Discovery().ServerGroupsAndResources()
	contains(t, fmt.Sprint(must(lists, err)), "example.com/v2beta1", "backups/status")
	v3 := must(c.Discovery().OpenAPIV3().Paths())["apis/example.com/v1"]
	contains(t, string(must(v3.Schema("application/json"))), "How many copies to keep.", "fieldValidation")
	contains(t, must(c.Discovery().OpenAPISchema()).String(), "How many copies to keep.", "io.k8s.api.core.v1.Pod")
	c.get("/openapi/v2").has("definitions", "com.example.v2beta1.Backup").has("paths", "/api/v1/pods")
	contains(t, c.get(betaBackups).ok().warnings, "example.com/v2beta1 Backup is deprecated; use example.com/v1 Backup")

	c.redefine("[{op: replace, path: /spec/versions/1/served, value: false}]").ok()
	for _, path := range []string{betaBackups, "/apis/example.com/v2beta1", "/openapi/v3/apis/example.com/v2beta1", "/apis/example.com/v1/backups/nightly"} {
		if err := c.get(path).err; !apierrors.IsNotFound(err) {
			t.Errorf("%s gives %v", path, err)
		}
	}
}

func TestRolesCoverCustomObjects(t *testing.T) {
	c := up(t)
	const roles = "/apis/rbac.authorization.k8s.io/v1/namespaces/default/"
	as := func(method, target string) answer {
		return c.do(c.request(method, target).SetHeader("Impersonate-User", "vera"))
	}
	as("GET", backups).refused("forbidden")
	c.create(roles+"roles", "{metadata: {name: r}, rules: [{apiGroups: [example.com], resources: [backups], verbs: [list]}, {apiGroups: [com], resources: ['*'], verbs: ['*']}]}").ok()
	c.create(roles+"rolebindings", "{metadata: {name: r}, roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: vera}]}").ok()
	as("GET", backups).ok()
	as("DELETE", backups).refused("forbidden")
	as("DELETE", "/apis/com/v1/namespaces/default/backups.example").refused("could not find")
}
