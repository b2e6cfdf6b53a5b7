package metrics_test

import (
	"strconv"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"wake/ops/cluster/clustertest"
)

// scrape gives the value of each series.
func scrape(t *testing.T, s *clustertest.Server, user string, groups ...string) (map[string]float64, error) {
	client := kubernetes.NewForConfigOrDie(clustertest.Must(s.Flags(user, "", groups...).ToRESTConfig()))
	page, err := client.RESTClient().Get().AbsPath("/metrics").DoRaw(t.Context())
	series := map[string]float64{}
	for line := range strings.Lines(string(page)) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); name != "#" {
			series[name], _ = strconv.ParseFloat(value, 64)
		}
	}
	return series, err
}

func TestARolloutIsMeasuredOnce(t *testing.T) {
	s := clustertest.UpWithNode(t)
	clustertest.Must(s.AppsV1().Deployments("default").Create(t.Context(), clustertest.Deployment("web", "web:1", 3), metav1.CreateOptions{}))
	s.RolledOut("default", "web")
	clustertest.Must(scrape(t, s, ""))

	// The replacement of a deleted pod follows no apply.
	victim := clustertest.Must(s.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{})).Items[0].Name
	if err := s.CoreV1().Pods("default").Delete(t.Context(), victim, *metav1.NewDeleteOptions(0)); err != nil {
		t.Fatal(err)
	}
	s.Until("a replacement", func() bool {
		running := clustertest.Must(s.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{FieldSelector: "status.phase=Running"}))
		return len(running.Items) == 3
	})

	series := clustertest.Must(scrape(t, s, ""))
	for name, want := range map[string]float64{
		`wake_apply_to_ready_seconds_count{kind="Pod"}`:        3,
		`wake_apply_to_ready_seconds_count{kind="Deployment"}`: 1,
	} {
		if series[name] != want {
			t.Errorf("%s is %v, want %v", name, series[name], want)
		}
	}
	for _, name := range []string{
		`wake_apply_to_ready_seconds_sum{kind="Pod"}`, "wake_log_append_duration_seconds_sum", `wake_reactor_lag_seconds_count{reactor="replicaset"}`,
		"wake_projection_sequence", "process_resident_memory_bytes", "go_goroutines",
	} {
		if series[name] <= 0 {
			t.Errorf("%s is %v", name, series[name])
		}
	}
	s.Until("no lag", func() bool {
		series := clustertest.Must(scrape(t, s, ""))
		lag, hasLag := series["wake_projection_lag_events"]
		waiting, hasWaiting := series[`wake_reactor_waiting_keys{reactor="replicaset"}`]
		return hasLag && hasWaiting && lag+waiting == 0
	})
}

func TestScrapingTakesARight(t *testing.T) {
	s := clustertest.Up(t)
	s.Until("the monitoring group let in", func() bool {
		_, err := scrape(t, s, "prometheus", "system:monitoring")
		return err == nil
	})
	if _, err := scrape(t, s, "someone"); !apierrors.IsForbidden(err) {
		t.Errorf("a user with no role got %v", err)
	}
}
