package scale

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes"

	"wake/ops/client"
	"wake/ops/cluster"
	"wake/ops/cluster/clustertest"
	"wake/ops/isolate"
	"wake/ops/testbed"
)

var profile = flag.String("profile", "", "absolute path of a folder for the server's CPU and heap profiles; the server is then this program, and not wake")

const (
	address = "127.0.0.1"
	// podCIDR has a range for each of 32,768 nodes.
	podCIDR = "10.128.0.0/9"
	// serveArgument, with a data directory and a prefix for profiles, makes this program the server.
	serveArgument = "serve"
)

func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != serveArgument {
		isolate.Main(m)
	} else if err := serveProfiled(os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func must[T any](value T, err error) T { return clustertest.Must(value, err) }

// serveProfiled is `wake up`, with profiles of each stage whose name it reads when that begins.
func serveProfiled(dataDir, prefix string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	var profiling sync.WaitGroup
	defer profiling.Wait()
	profiling.Go(func() {
		stages := bufio.NewScanner(os.Stdin)
		for more := stages.Scan(); more; {
			cpu, heap := must(os.Create(prefix+stages.Text()+".cpu")), must(os.Create(prefix+stages.Text()+".heap"))
			must(0, pprof.StartCPUProfile(cpu))
			more = stages.Scan()
			pprof.StopCPUProfile()
			must(0, errors.Join(pprof.WriteHeapProfile(heap), cpu.Close(), heap.Close()))
		}
	})
	o := cluster.DefaultOptions()
	o.DataDir, o.AdvertiseAddress, o.PodCIDR, o.NoAgent = dataDir, address, podCIDR, true
	return cluster.Up(ctx, o)
}

// server is a running one, with its administrator's clients.
type server struct {
	*kubernetes.Clientset
	process
	wake *client.Client
	url  string
	// stages is told the name of each.
	stages io.Writer
}

func startServer(t testing.TB, nodes int) *server {
	dir := t.TempDir()
	var cmd *exec.Cmd
	if ctx := context.WithoutCancel(t.Context()); *profile != "" {
		cmd = exec.CommandContext(ctx, must(os.Executable()), serveArgument, dir, filepath.Join(*profile, fmt.Sprintf("%d-nodes.", nodes)))
	} else {
		cmd = exec.CommandContext(ctx, must(testbed.Binary()), "up", "--data-dir", dir, "--advertise-address", address, "--pod-cidr", podCIDR, "--no-agent")
	}
	var log strings.Builder
	cmd.Stderr = &log
	stages := must(cmd.StdinPipe())
	must(0, cmd.Start())
	t.Cleanup(func() {
		if err := errors.Join(stages.Close(), cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil || t.Failed() {
			t.Errorf("the server ended with %v, and logged:\n%s", err, &log)
		}
	})

	s := &server{process: process(cmd.Process.Pid), stages: stages}
	isolate.Await(t, func() error {
		flags := genericclioptions.NewConfigFlags(false)
		flags.KubeConfig, flags.CacheDir = new(filepath.Join(dir, "kubeconfig")), new(filepath.Join(dir, "cache"))
		config, err := flags.ToRESTConfig()
		if err != nil {
			return err
		}
		config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
		s.Clientset, s.wake, s.url = must(kubernetes.NewForConfig(config)), must(client.New(flags)), config.Host
		_, err = s.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(t.Context(), "default", metav1.GetOptions{})
		return err
	})
	return s
}

// events counts those on the log.
func (s *server) events(ctx context.Context) int {
	return must(strconv.Atoi(must(s.CoreV1().Namespaces().List(ctx, metav1.ListOptions{Limit: 1})).ResourceVersion))
}

// process is the id of one.
type process int

// cpu is the time that the process has had of it.
func (p process) cpu() time.Duration {
	const tick = 10 * time.Millisecond // USER_HZ is 100 on every architecture
	const user, system = 11, 12        // counted from the field after the program's name
	_, rest, _ := strings.Cut(p.proc("stat"), ")")
	fields := strings.Fields(rest)
	return time.Duration(must(strconv.Atoi(fields[user]))+must(strconv.Atoi(fields[system]))) * tick
}

// peakMemory is the most bytes that the process has had resident.
func (p process) peakMemory() int {
	_, rest, _ := strings.Cut(p.proc("status"), "VmHWM:")
	return must(strconv.Atoi(strings.Fields(rest)[0])) << 10
}

func (p process) proc(file string) string {
	return string(must(os.ReadFile(fmt.Sprintf("/proc/%d/%s", p, file))))
}
