package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"wake/ops/cluster/clustertest"
)

// plainClient sends JSON as text, so that the client, which shares the process, takes little of the time.
type plainClient struct {
	*http.Client
	server string
}

func newPlainClient(b *testing.B) plainClient {
	config := clustertest.Must(clustertest.Up(b).Flags("", "").ToRESTConfig())
	return plainClient{clustertest.Must(rest.HTTPClientFor(config)), config.Host}
}

func (c plainClient) open(b *testing.B, method, path, body string) io.ReadCloser {
	request := clustertest.Must(http.NewRequestWithContext(b.Context(), method, c.server+path, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	reply := clustertest.Must(c.Do(request)) //nolint:bodyclose // the caller does
	if reply.StatusCode >= http.StatusMultipleChoices {
		b.Errorf("%s %s: %s", method, path, reply.Status)
	}
	return reply.Body
}

func (c plainClient) create(b *testing.B, path, body string) {
	reply := c.open(b, http.MethodPost, path, body)
	defer reply.Close()
	clustertest.Must(io.Copy(io.Discard, reply))
}

// reportRate times work, which does count things. Unlike the rate, the CPU time means something on a busy machine too.
func reportRate(b *testing.B, thing string, count int, work func()) {
	spent := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	b.ResetTimer()
	before := spent()
	work()
	b.ReportMetric(float64((spent()-before).Microseconds())/float64(count), "cpu-µs/"+thing)
	b.ReportMetric(float64(count)/b.Elapsed().Seconds(), thing+"s/s")
}

// BenchmarkWrites has each client create 10 ConfigMaps of 2 KB an iteration, one after another.
func BenchmarkWrites(b *testing.B) {
	payload := strings.Repeat("0123456789abcdef", 128)
	for _, clients := range []int{1, 64} {
		b.Run(fmt.Sprint("clients=", clients), func(b *testing.B) {
			c, total := newPlainClient(b), b.N*clients*10
			reportRate(b, "write", total, func() {
				var made atomic.Int64
				var writers sync.WaitGroup
				for range clients {
					writers.Go(func() {
						for i := made.Add(1); i <= int64(total); i = made.Add(1) {
							c.create(b, "/api/v1/namespaces/default/configmaps", fmt.Sprintf(`{"metadata":{"name":"w%d"},"data":{"k":"%s"}}`, i, payload))
						}
					})
				}
				writers.Wait()
			})
		})
	}
}

// BenchmarkPlacement times a Deployment of 60 pods an iteration until a watch has seen them all bound, on 200 nodes.
func BenchmarkPlacement(b *testing.B) {
	c, pods := newPlainClient(b), b.N*60
	for i := range 200 {
		c.create(b, "/api/v1/nodes", fmt.Sprintf(`{"metadata":{"name":"sim-%d","labels":{"kubernetes.io/hostname":"sim-%[1]d"}},
			"status":{"capacity":%s,"allocatable":%[2]s,"conditions":[{"type":"Ready","status":"True"}]}}`, i, `{"cpu":"32","memory":"128Gi","pods":"110"}`))
	}
	reportRate(b, "pod", pods, func() {
		c.create(b, "/apis/apps/v1/namespaces/default/deployments", fmt.Sprintf(`{"metadata":{"name":"placed"},"spec":{"replicas":%d,
			"selector":{"matchLabels":{"app":"placed"}},"template":{"metadata":{"labels":{"app":"placed"}},"spec":{"tolerations":[{"operator":"Exists"}],
			"containers":[{"name":"main","image":"web:1","resources":{"requests":{"cpu":"100m","memory":"64Mi"}}}]}}}}`, pods))
		watch := c.open(b, http.MethodGet, "/api/v1/namespaces/default/pods?watch=1&fieldSelector=spec.nodeName%21%3D", "")
		defer watch.Close()
		for bound, events := 0, json.NewDecoder(watch); bound < pods; {
			var change struct{ Type string }
			if err := events.Decode(&change); err != nil {
				b.Fatal(err)
			} else if change.Type == "ADDED" {
				bound++
			}
		}
	})
}
