package load

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"wake/agent/link"
	"wake/ops/cluster"
	"wake/ops/cluster/clustertest"
	"wake/ops/isolate"
	"wake/ops/join"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/member"
)

func TestMain(m *testing.M) {
	if order := os.Getenv(floodVariable); order != "" { // a benchmark's child, which is in its namespaces
		runFlood(order)
		return
	}
	isolate.Main(m)
}

func must[T any](value T, err error) T { return clustertest.Must(value, err) }

const configMaps = "/api/v1/namespaces/default/configmaps"

// server has a node n1 on which pods run at once, and lets agents in.
type server struct {
	*clustertest.Server
	t testing.TB
}

func up(t testing.TB) server {
	return server{clustertest.UpWithNode(t, func(o *cluster.Options) { o.NATSPort = fmt.Sprint(clustertest.FreePort(t)) }), t}
}

// user is an administrator whose requests are sent once, and not again after a 429.
type user struct {
	*http.Client
	host string
}

func (s server) user(name string) user {
	config := must(s.Flags(name, "", "system:masters").ToRESTConfig())
	return user{must(rest.HTTPClientFor(config)), config.Host}
}

func (u user) open(ctx context.Context, method, path string, body io.Reader, length int) (*http.Response, error) {
	request := must(http.NewRequestWithContext(ctx, method, u.host+path, body))
	request.ContentLength = int64(length)
	request.Header.Set("Content-Type", "application/json")
	return u.Do(request)
}

// answer is a response's status, with its Retry-After if it has one, or else why there was none.
type answer string

const created, shed answer = "201", "429, retry after 1"

func (u user) post(ctx context.Context, body io.Reader, length int) answer {
	response, err := u.open(ctx, http.MethodPost, configMaps, body, length)
	if err != nil {
		return answer(err.Error())
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body) // the status says all
	if wait := response.Header.Get("Retry-After"); wait != "" {
		return answer(fmt.Sprint(response.StatusCode, ", retry after ", wait))
	}
	return answer(fmt.Sprint(response.StatusCode))
}

func (u user) create(ctx context.Context, manifest string) answer {
	return u.post(ctx, strings.NewReader(manifest), len(manifest))
}

// configMap has a name that the server completes, a label of that sort, and a value of so many bytes.
func configMap(sort string, bytes int) string {
	return fmt.Sprintf(`{"metadata":{"generateName":"%s-","labels":{"sort":%[1]q}},"data":{"value":%q}}`, sort, strings.Repeat("x", bytes))
}

func (s server) count(sort string) int {
	return len(must(s.CoreV1().ConfigMaps("default").List(s.t.Context(), metav1.ListOptions{LabelSelector: "sort=" + sort})).Items)
}

func (s server) rollOut(name string, replicas int32) {
	must(s.AppsV1().Deployments("default").Create(s.t.Context(), clustertest.Deployment(name, "web:1", replicas), metav1.CreateOptions{}))
	s.RolledOut("default", name)
}

// agent joins a machine, whose link then sends heartbeats. The function registers its Node over that link.
func (s server) agent(name string) (register func()) {
	ctx := s.t.Context()
	token := must(member.ParseToken(must(s.Client("", "").CreateToken(ctx, member.Agent, time.Hour)).Token))
	machine := must(join.Open(join.Config{Server: must(url.Parse(s.user("agent").host)), CA: token.CA, Node: name, Dir: s.t.TempDir()}))
	must(machine.Enter(ctx, token.Secret))
	connected := must(link.Connect(ctx, machine.Dial, name))
	return func() {
		must(connected.Commit(ctx, loop.Create(core.Nodes, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{
			NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "none"}, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		}})))
	}
}
