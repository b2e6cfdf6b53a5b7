package custom_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/resource"

	"wake/ops/client"
	wake "wake/ops/cluster"
	"wake/ops/cluster/clustertest"
	"wake/schemas/event"
	"wake/schemas/report"
)

func (c cluster) verify() *report.Verification {
	c.t.Helper()
	result := must(c.Client("", "").Verify(c.t.Context(), nil, func(_, _ event.Seq) {}))
	if result.Problem != "" {
		c.t.Fatalf("verification failed: %+v", result)
	}
	return result
}

func (c cluster) log(target string) (lines string) {
	must(0, c.Client("", "").Log(c.t.Context(), client.LogQuery{Target: target, Tail: -1}, func(line []byte) error {
		lines += string(line)
		return nil
	}))
	return lines
}

func TestThePastAndItsDiscoveryOutliveTheDefinition(t *testing.T) {
	c, ctx := up(t), t.Context()
	c.create(backups, backup("name: nightly", "source: db, keep: 2")).ok()
	c.redefine("[{op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/mode, value: {type: string, default: full}}]").ok()
	then := c.Head()
	c.delete(definition).ok()
	c.awaitGone(definition)

	c.get("/apis/example.com/v1").refused("could not find")
	c.get("/at/"+then+"/apis/example.com/v1").has("resources", "kind:Backup")
	c.get("/at/"+then+"/openapi/v3/apis/example.com/v1").has("components", "How many copies to keep.")
	c.get("/at/"+then+nightly).is("spec", "{keep:2,source:db}")
	c.do(c.request("GET", "/at/"+then+backups).SetHeader("Accept", asTable)).has("rows", "cells:[nightly,2,null]")
	c.get("/at/2" + backups).refused("could not find")

	const target = "backups.example.com/nightly"
	admin := c.Client("", "")
	contains(t, c.log(target), "wake.BackupCreated", "wake.BackupDeleted")
	contains(t, must(admin.Why(ctx, target, 0)).Chain[0].Event.Type, "CustomResourceDefinitionDeletionRequested")
	contains(t, fmt.Sprintf("%+v", must(admin.Blame(ctx, target))), "spec.keep")
	var differences string
	must(0, admin.Diff(ctx, client.DiffQuery{From: then}, func(d report.Difference) error {
		differences += fmt.Sprintf("%+v", d)
		return nil
	}))
	contains(t, differences, "nightly")
	must(0, admin.CheckLog(ctx, "", func(v report.Verdict) error {
		if !v.Same {
			t.Errorf("a decision does not repeat: %+v", v)
		}
		return nil
	}))
	c.verify()

	restore := func(target string) string {
		return fmt.Sprintf("%+v", must(admin.Restore(ctx, client.RestoreQuery{Target: target, To: then})))
	}
	contains(t, restore(target), "no CustomResourceDefinition serves")
	contains(t, restore("namespace/default"), "its definition is gone")
	restore("crd/backups.example.com")
	c.awaitServed()
	restore("namespace/default")
	c.merge(nightly, "spec: {keep: 3}").ok()
	restore(target)
	c.get(nightly).is("spec.keep", "2")
}

func TestCustomObjectsSurviveATrimABackupAndARebuild(t *testing.T) {
	c := up(t)
	owner := c.create(backups, backup("name: nightly", "source: db"))
	c.create(configMaps, "metadata: {name: made, "+ownedBy(owner)+"}").ok()
	head := must(event.ParseSeq(c.Head()))
	c.Stop()
	c.Options.Retention = "1s"
	c.Start()
	c.Until("a trim", func() bool { return c.verify().First > head })
	var taken bytes.Buffer
	must(c.Client("", "").Backup(t.Context(), &taken))
	file := filepath.Join(t.TempDir(), "backup")
	must(0, os.WriteFile(file, taken.Bytes(), 0o600))
	c.Stop()
	c.Options.Retention = ""
	must(0, os.RemoveAll(filepath.Join(c.Options.DataDir, "projections")))
	c.Start()
	restored := cluster{clustertest.Up(t, func(o *wake.Options) { o.Restore = file }), t}
	for _, c := range []cluster{c, restored} {
		c.get(nightly).is("metadata.uid", owner.at("metadata.uid"))
		c.delete(nightly).ok()
		c.awaitGone(configMaps + "/made")
		c.verify()
	}
}

// plan sums up the writes that manifests would lead to.
func (c cluster) plan(manifests string) (writes string) {
	path := filepath.Join(c.t.TempDir(), "manifests.yaml")
	must(0, os.WriteFile(path, []byte("---\n"+manifests), 0o600))
	for _, w := range must(c.Client("", "").Plan(c.t.Context(), &resource.FilenameOptions{Filenames: []string{path}})).Writes {
		writes += fmt.Sprint(w.Action, " ", w.Subject.Name, " ", w.Error, w.Changes)
	}
	return writes
}

func TestAPlanGoesByTheDefinitionOnItsFork(t *testing.T) {
	c := up(t)
	c.convertBy(rename)
	c.create(backups, backup("name: nightly", "source: db")).ok()
	head := c.Head()
	contains(t, c.plan(betaNightly), "update nightly", "spec.keep")
	contains(t, c.plan(backup("name: nightly", "source: cache")), "the source is fixed")
	contains(t, c.plan(backup("name: weekly", "source: db, mode: full")), `unknown field "spec.mode"`)
	looser := `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: backups.example.com}, spec: {versions: [
  {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`
	contains(t, c.plan(looser+"\n---\n"+backup("name: weekly", "mode: full")), "create weekly")
	if c.Head() != head {
		t.Error("a plan appended an event")
	}
}

func TestAPlanConvertsThroughTheServicesThatReallyExist(t *testing.T) {
	c := up(t)
	c.merge(definition, "spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: default, name: hook}}}}}").ok()
	planned := "{apiVersion: v1, kind: Service, metadata: {name: hook}, spec: {ports: [{port: 443}]}}"
	contains(t, c.plan(planned+"\n---\n"+betaNightly), `service "hook" not found`)
}

func TestWhyFindsWhatHoldsUpADefinitionOrAnObject(t *testing.T) {
	c := up(t)
	finds := func(target, cause string) {
		t.Helper()
		c.Until(cause, func() bool {
			return strings.Contains(fmt.Sprint(must(c.Client("", "").Why(t.Context(), target, 0)).Findings), cause)
		})
	}
	c.create(definitions, `{metadata: {name: books.example.com}, spec: {group: example.com, scope: Cluster, names: {plural: books, kind: Book, shortNames: [bk]},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`).ok()
	finds("crd/books.example.com", `it is not served, since the name "bk" is already in use`)

	c.create(backups, backup("name: nightly, finalizers: [example.com/hold]", "source: db")).ok()
	c.delete(definition).ok()
	finds("crd/backups.example.com", "waits for the finalizer example.com/hold")
	c.merge(nightly, "metadata: {finalizers: null}").ok()

	const books = "/apis/example.com/v1/books"
	c.Until("Books being served", func() bool { return c.get(books).err == nil })
	book := c.create(books, "{apiVersion: example.com/v1, kind: Book, metadata: {name: b}, status: {conditions: [{type: Ready, status: 'False', reason: Unwritten}]}}")
	c.create("/api/v1/namespaces/default/pods", "{metadata: {name: writer, "+ownedBy(book)+"}, spec: {containers: [{name: c, image: i}]}}").ok()
	finds("books.example.com/b", "its operator says that it is not ready: Unwritten")
	finds("books.example.com/b", "pods/default/writer")
}

func TestASubscriptionToABuiltInTypeNeedsNoRightToAKindOfLikeName(t *testing.T) {
	c := up(t)
	c.create(definitions, `{metadata: {name: rollouts.example.com}, spec: {group: example.com, scope: Cluster, names: {plural: rollouts, kind: Rollout},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`).ok()
	c.Until("Rollouts being served", func() bool { return c.get("/apis/example.com/v1/rollouts").err == nil })
	delivered := make(chan string, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { delivered <- string(must(io.ReadAll(r.Body))) }))
	defer receiver.Close()
	subscribe := func(types ...string) error {
		_, err := c.Client("", "").Subscribe(t.Context(), report.SubscribeRequest{Name: "s", Webhook: receiver.URL, Types: types}, false)
		return err
	}
	contains(t, fmt.Sprint(subscribe("RolloutCreated")), "Rollout is in no namespace")
	must(0, subscribe("RolloutCompleted", "BackupCreated"))
	c.create(backups, backup("name: nightly", "source: db")).ok()
	contains(t, <-delivered, "backups.example.com/default/nightly")
}
