package replicas_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/event"
	"wake/schemas/member"
	"wake/schemas/report"
)

func TestASubscriptionGoesOnUnderTheNextLeader(t *testing.T) {
	t.Parallel()
	var received sync.Map
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var ev struct{ Subject string }
		get(0, json.NewDecoder(r.Body).Decode(&ev))
		received.Store(path.Base(ev.Subject), true)
	}))
	t.Cleanup(receiver.Close)
	leader, followers := three(t).roles()
	get(followers[0].client().Subscribe(t.Context(), report.SubscribeRequest{Name: "audit", Webhook: receiver.URL}, true))
	w := write(followers[0], "w")
	w.untilMore(t)
	leader.stop()
	w.check(t)
	until(t, "every write delivered", func() error {
		for name := range w.acknowledged {
			if _, ok := received.Load(name); !ok {
				return fmt.Errorf("%s has not come", name)
			}
		}
		return nil
	})
}

func TestATrimmedLogIsReplicatedAndRestoredAfterALostQuorum(t *testing.T) {
	t.Parallel()
	n1 := found(t, func(m *machine) { m.options.Retention = "1s" })
	w := write(n1, "w")
	untilTrimmed := func(on ...*machine) {
		t.Helper()
		head := get(n1.client().Status(t.Context())).Head
		for _, m := range on {
			until(t, "a trim on "+m.name, func() error {
				v, err := m.client().Verify(t.Context(), nil, func(_, _ event.Seq) {})
				if err == nil && v.First <= head {
					err = fmt.Errorf("%+v", v)
				}
				return err
			})
		}
	}
	untilTrimmed(n1)
	n2, n3 := n1.admit("n2", member.Server), n1.admit("n3", member.Server)
	n1.untilReplicas(3)
	untilTrimmed(n1, n2, n3)
	n3.stop()
	untilTrimmed(n1, n2) // past all that n3 has
	n3.start()
	n1.untilReplicas(3)
	w.check(t, n1, n2, n3)

	file := get(os.Create(filepath.Join(t.TempDir(), "backup")))
	until(t, "a backup that no trim overtakes", func() error {
		_, seekErr := file.Seek(0, 0)
		truncateErr := file.Truncate(0)
		_, err := n3.client().Backup(t.Context(), file)
		return errors.Join(seekErr, truncateErr, err)
	})
	get(0, file.Close())
	for _, m := range []*machine{n1, n2, n3} {
		m.stop()
	}

	restored := found(t, func(m *machine) { m.options.Restore = file.Name() })
	if status := restored.untilReplicas(1); len(status.Members) != 1 {
		t.Errorf("the old servers are still members: %+v", status)
	}
	restored.admit("n2", member.Server)
	n3 = restored.admit("n3", member.Server)
	restored.untilReplicas(3)
	for name := range w.acknowledged {
		get(n3.core().ConfigMaps("default").Get(t.Context(), name, metav1.GetOptions{}))
	}
}
