//go:build soak

package vm

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"wake/ops/example"
)

// TestTheDebOnDebian is one story, since each boot takes a while.
func TestTheDebOnDebian(t *testing.T) {
	m := newMachine(t)
	m.want("cgroup2fs", "stat -fc %T /sys/fs/cgroup")
	for _, step := range []struct {
		name string
		do   func(*machine)
	}{
		{"the package installs", install},
		{"an imported image survives a power cut", importImage},
		{"the example runs", deploy},
		{"containers survive a restart and an upgrade", restart},
		{"limits are enforced", limits},
		{"power cuts lose no acknowledged write", powerCuts},
		{"removing the package removes its pods", remove},
	} {
		t.Log(step.name)
		step.do(m)
	}
}

const (
	kubectl   = "wake kubectl "
	nodeReady = kubectl + "wait node/debian --for=condition=Ready"
	// containers lists the processes of every container.
	containers = "cat /sys/fs/cgroup/wake/*/cgroup.procs"
)

func install(m *machine) {
	m.run("dpkg --install /root/wake_*.deb")
	m.want("", "systemd-analyze verify wake.service")
	m.want("inactive", "systemctl show --property ActiveState --value wake")
	m.run("systemctl enable --now wake && sync")
	m.await(nodeReady)
}

func importImage(m *machine) {
	m.await("wake image import /usr/share/wake/example/hello.tar")
	m.cutPower()
	m.boot()
	m.await(nodeReady)
}

func deploy(m *machine) {
	m.run(kubectl + "apply -f /usr/share/wake/example/hello.yaml")
	m.run(kubectl + "rollout status deployment/hello --timeout=5m")
	m.await(fetchHello(m))
}

// fetchHello is a command that succeeds if a pod answers through the Service.
func fetchHello(m *machine) string {
	address := m.await(kubectl + "get service hello -o jsonpath={.spec.clusterIP}")
	return `timeout 20 bash -c 'exec 3<>/dev/tcp/` + address + `/80 && printf "GET / HTTP/1.0\r\n\r\n" >&3 && grep "Hello from" <&3'`
}

func restart(m *machine) {
	fetch, before := fetchHello(m), m.run(containers)
	m.run("systemctl stop wake")
	m.run(fetch)
	for _, again := range []string{"systemctl start wake", "systemctl restart wake", "systemctl kill --kill-whom=main -s KILL wake", "dpkg --install /root/wake_*.deb"} {
		const mainPID = "systemctl show --property MainPID --value wake"
		old := m.run(mainPID)
		m.run(again)
		m.await(mainPID + " | grep -vx -e 0 -e " + old)
		// Only an agent that has adopted a container can run a command in it.
		m.await(kubectl + "exec deployment/hello -- /hello echo adopted")
		m.want(before, containers)
	}
	m.want("0 0", kubectl+"get pods -o jsonpath={..restartCount}")
}

func limits(m *machine) {
	run := func(name, args string) {
		const limited = `[{"op":"add","path":"/spec/containers/0/resources","value":{"limits":{"memory":"32Mi","cpu":"500m"}}}]`
		m.run(fmt.Sprintf("%s run %s --image=%s --restart=Never --override-type=json --overrides='%s' -- %s", kubectl, name, example.Image, limited, args))
	}
	run("modest", "sleep")
	run("greedy", "cat /dev/zero")
	m.await(kubectl + "get pod greedy -o jsonpath={..terminated.reason} | grep -x OOMKilled")
	m.await(kubectl + "wait pod/modest --for=condition=Ready")

	// systemd takes the root cgroup's controllers to be its own, and decides on them again at these moments.
	m.run("systemctl stop wake && systemctl daemon-reload && systemctl start wake")
	m.await(kubectl + "exec modest -- /hello echo adopted")
	m.want("33554432\n50000 100000", kubectl+"exec modest -- /hello cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/cpu.max")
	m.run(kubectl + "delete pods modest greedy")
}

func powerCuts(m *machine) {
	acknowledged := sets.New[string]()
	for cut, writes := range []int{100, 200, 300} {
		// Four clients, each of which prints a name once its write is acknowledged.
		m.start(fmt.Sprintf(`for kind in ConfigMap Secret; do for client in a b; do seq 2000 | `+
			`sed 's/.*/{"apiVersion":"v1","kind":"'$kind'","metadata":{"name":"cut%d-'$client'&"},"data":{"k":"dmFsdWU="}}/' | `+
			kubectl+`create --validate=false -o name -f - & done; done; wait`, cut))
		enough := acknowledged.Len() + writes
		for name := range m.output() {
			if !strings.HasPrefix(name, "configmap/") && !strings.HasPrefix(name, "secret/") {
				m.t.Fatalf("a client printed: %s", name)
			}
			if acknowledged.Insert(name).Len() == enough {
				m.cutPower()
			}
		}

		m.boot()
		kept := sets.New(strings.Fields(m.await(kubectl + "get configmaps,secrets -o name"))...)
		if lost := acknowledged.Difference(kept); lost.Len() > 0 {
			m.t.Fatalf("of %d acknowledged writes, these are lost: %v", acknowledged.Len(), sets.List(lost))
		}
		m.t.Logf("all %d acknowledged writes are there; %s", acknowledged.Len(), m.run("wake verify"))
		m.await(fetchHello(m))
	}
}

func remove(m *machine) {
	m.run("dpkg --purge wake")
	m.want("", "ls -d /sys/fs/cgroup/wake 2>/dev/null; grep -lx hello /proc/[0-9]*/comm 2>/dev/null; iptables-save | grep WAKE; true")
	m.run("test -s /var/lib/wake/cluster.json")
}
