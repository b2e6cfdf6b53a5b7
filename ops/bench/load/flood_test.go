package load

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// floodVariable holds a floodOrder in JSON, and makes the test binary carry that out instead of running tests.
const floodVariable = "WAKE_FLOOD"

type floodOrder struct {
	Kubeconfig string
	PerSecond  float64
	Span       time.Duration
}

// tedious is a ConfigMap with a thousand keys. It costs the server far more than its client, which can so offer ten
// times what the server takes, from the same cores.
func tedious() string {
	data := map[string]string{}
	for key := range 1000 {
		data[strconv.Itoa(key)] = ""
	}
	return fmt.Sprintf(`{"metadata":{"generateName":"flood-"},"data":%s}`, must(json.Marshal(data)))
}

// flood starts clients in a process of their own, where they take neither the server's memory nor turns in its scheduler.
func (s server) flood(perSecond float64, span time.Duration) (ended func() map[answer]int) {
	var out bytes.Buffer
	child := exec.CommandContext(s.t.Context(), must(os.Executable()))
	child.Env = append(os.Environ(), floodVariable+"="+string(must(json.Marshal(floodOrder{*s.Flags("", "").KubeConfig, perSecond, span}))))
	child.Stdout, child.Stderr = &out, os.Stderr
	must(0, child.Start())
	return func() (got map[answer]int) {
		must(0, child.Wait())
		must(0, json.Unmarshal(out.Bytes(), &got))
		return got
	}
}

// runFlood sends writes at a rate, whatever comes of them, and prints how many got each answer.
func runFlood(text string) {
	var order floodOrder
	must(0, json.Unmarshal([]byte(text), &order))
	config := must(clientcmd.BuildConfigFromFlags("", order.Kubeconfig))
	config.Impersonate = rest.ImpersonationConfig{UserName: "flooder", Groups: []string{"system:masters"}}
	flooder, manifest := user{must(rest.HTTPClientFor(config)), config.Host}, tedious()

	var flood answers
	unanswered := make(chan struct{}, 4*(oneUsersWriteSeats+writeLine)) // or the clients' own backlog would slow them
	for sent, began := 0, time.Now(); time.Since(began) < order.Span; sent++ {
		time.Sleep(time.Duration(float64(sent)/order.PerSecond*float64(time.Second)) - time.Since(began))
		unanswered <- struct{}{}
		flood.send(func() answer {
			defer func() { <-unanswered }()
			return flooder.create(context.Background(), manifest)
		})
	}
	flood.Wait()
	must(0, json.NewEncoder(os.Stdout).Encode(flood.counts))
}
