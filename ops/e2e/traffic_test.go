package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"wake/ops/isolate"
)

func TestAnApplyLeadsToTrafficAndTheLogTellsHow(t *testing.T) {
	c := startCluster(t)
	c.Kubectl("create service clusterip early --tcp=80:8080 --clusterip=10.96.0.80")
	c.Kubectl("set selector service early app=hello")
	c.deployHello()
	isolate.Await(t, func() error {
		_, err := whoAnswers(isolate.Host, "http://10.96.0.80")
		return err
	})

	apply := c.events("deployment/hello")[0]
	if apply.Type != "wake.DeploymentCreated" || apply.Root != apply.ID || apply.Cause != "" {
		t.Fatalf("the Deployment's first event is %+v, want its creation, with no cause", apply)
	}
	trail := c.events("--root " + apply.ID)
	byID := map[string]loggedEvent{}
	var endpoint loggedEvent
	for _, e := range trail {
		byID[e.ID] = e
		if strings.HasPrefix(e.Subject, "endpointslices") {
			endpoint = e
		}
	}
	var resources []string
	for e := endpoint; e.ID != ""; e = byID[e.Cause] {
		resource, _, _ := strings.Cut(e.Subject, "/")
		resources = append(resources, resource)
	}
	want := []string{"endpointslices.discovery.k8s.io", "pods", "replicasets.apps", "deployments.apps"}
	if !slices.Equal(slices.Compact(resources), want) {
		t.Errorf("the causes of the ready endpoint are not %v:\n%s", want, c.Wake("log --root "+apply.ID))
	}
}

func TestPodsFindEachOther(t *testing.T) {
	c := startCluster(t)
	c.Apply(`
{apiVersion: v1, kind: List, items: [
  {apiVersion: v1, kind: Service, metadata: {name: udp}, spec: {selector: {app: db}, ports: [{port: 53, targetPort: 8080, protocol: UDP}]}},
  {apiVersion: v1, kind: Service, metadata: {name: sticky}, spec: {selector: {app: hello}, sessionAffinity: ClientIP, ports: [{port: 8080}]}},
  {apiVersion: v1, kind: Service, metadata: {name: db}, spec: {selector: {app: db}, clusterIP: None}},
  {apiVersion: v1, kind: Service, metadata: {name: alias}, spec: {type: ExternalName, externalName: db.default.svc.cluster.local}},
  {apiVersion: v1, kind: Pod, metadata: {name: db, labels: {app: db}}, spec: {hostname: primary, subdomain: db,
    containers: [{name: db, image: IMAGE, ports: [{containerPort: 8080, hostPort: 8088}]}]}}]}`)
	c.deployHello()
	c.startClient()
	const client, db = "exec client -- /hello ", "Hello from primary"

	c.await(db, client+"fetch udp://udp:53")
	c.await(db, client+"fetch http://primary.db:8080")
	c.want(db, client+"fetch http://alias.default:8080")
	c.want(c.Kubectl("get pod db -o jsonpath={.status.podIP}"), client+"lookup db")
	c.want("10.96.0.1", client+"lookup kubernetes.default.svc.cluster.local")
	c.want(c.Kubectl("get pod client -o jsonpath={.status.podIP}"), client+"fetch http://hello/peer")
	c.awaitAll("http://"+isolate.HostIP+":8088", []string{"primary"})

	c.await("true true", "get endpointslices -l kubernetes.io/service-name=sticky -o jsonpath={.items[*].endpoints[*].conditions.ready}")
	answers := strings.Split(c.Kubectl(client+strings.Repeat("fetch http://sticky:8080 -- ", 20)), "\n")
	if len(answers) != 20 || len(slices.Compact(slices.Clone(answers))) != 1 {
		t.Errorf("with session affinity, the answers were %q", answers)
	}
}

func TestARolloutDropsNoRequest(t *testing.T) {
	c := startCluster(t)
	url := c.deployHello()
	ctx, stop := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop()
	callers.Go(func() {
		for ctx.Err() == nil {
			if _, err := whoAnswers(c.outside, url); err != nil {
				t.Errorf("a request was lost: %v", err)
				return
			}
		}
	})
	for round := range 3 {
		old := c.helloPods()
		c.Kubectl(fmt.Sprint("set env deployment/hello ROUND=", round))
		c.Kubectl("rollout status deployment/hello")
		c.await("", "get pods --ignore-not-found -o name "+strings.Join(old, " "))
		c.awaitAll(url, c.helloPods())
	}

	// The node timed each start, and what the reactors decided while it ran can be decided again.
	told := c.Wake("replay deployment/hello")
	for _, part := range append(c.helloPods(), "revision 4: completed", "CREATE", "READINESS", "ROUTING", "DRAINING") {
		if !strings.Contains(told, part) {
			t.Errorf("%q is missing from the replay:\n%s", part, told)
		}
	}
	if verdict := c.Wake("replay --check"); !strings.HasSuffix(verdict, " decisions, 0 differ") {
		t.Error(verdict)
	}
	for code, line := range []string{"diff 1 secrets", "diff 1 deployment/hello", "diff soon"} {
		cmd := c.Command(t.Context(), strings.Fields(line)...)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != code {
			t.Errorf("wake %s exits with %d, want %d: %s", line, cmd.ProcessState.ExitCode(), code, out)
		}
	}
}
