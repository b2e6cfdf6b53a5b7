package events_test

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"wake/events"
	"wake/schemas/event"
)

// The tests here run this binary again as a writer, which commits decisions of one to three events and prints
// "acknowledged NAME SEQ" after each.
const (
	writerDir   = "WAKE_TEST_WRITER_DIR"
	writerCount = "WAKE_TEST_WRITER_COUNT"
)

func writer(t *testing.T, dir string, decisions int, wrapper ...string) *exec.Cmd {
	args := slices.Concat(wrapper, []string{os.Args[0], "-test.run=^" + t.Name() + "$"})
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), writerDir+"="+dir, writerCount+"="+strconv.Itoa(decisions)), os.Stderr
	return cmd
}

func actAsWriter(t *testing.T) bool {
	dir := os.Getenv(writerDir)
	if dir == "" {
		return false
	}
	c := start(t, dir)
	decisions, _ := strconv.Atoi(os.Getenv(writerCount))
	for i := range decisions {
		name := fmt.Sprintf("mark-%d-%d-", os.Getpid(), i)
		fmt.Println("acknowledged", name, c.commit(t, []events.Draft{put(name), put(name), put(name)}[:1+i%3]...))
	}
	return true
}

// A killed process keeps its page cache, so only the system calls can show that a write reached the disk.
func TestAnAcknowledgementFollowsAnFsync(t *testing.T) {
	if actAsWriter(t) {
		return
	}
	const decisions = 12
	trace := filepath.Join(t.TempDir(), "trace")
	if out, err := writer(t, t.TempDir(), decisions, "strace", "-f", "-y", "-s", "65536", "-o", trace, "-e", "trace=write,pwrite64,fsync,fdatasync").Output(); err != nil {
		t.Fatalf("running the writer under strace: %v\n%s", err, out)
	}
	calls, err := os.ReadFile(trace)
	must(t, err)

	var (
		block    = `\(\d+<[^>]*/streams/WAKE/msgs/\d+\.blk>`
		written  = regexp.MustCompile(`^\d+ +(pwrite64|write)` + block + `.*(mark-\d+-\d+-)`)
		syncs    = regexp.MustCompile(`^(\d+) +f(data)?sync` + block)
		finishes = regexp.MustCompile(`^(\d+) .*sync.*\) += 0$`)
		acks     = regexp.MustCompile(`write\(1<.*"acknowledged (\S+)`)

		dirty, durable string // the last decision written, and the last synced
		syncing        = map[string]string{}
		acknowledged   int
	)
	for line := range strings.SplitSeq(string(calls), "\n") {
		if m := written.FindStringSubmatch(line); m != nil {
			dirty, durable = m[2], ""
		}
		if m := syncs.FindStringSubmatch(line); m != nil {
			syncing[m[1]] = dirty
		}
		if m := finishes.FindStringSubmatch(line); m != nil && syncing[m[1]] != "" {
			durable, syncing[m[1]] = syncing[m[1]], ""
		}
		if m := acks.FindStringSubmatch(line); m != nil {
			if acknowledged++; durable != m[1] {
				t.Errorf("%s was acknowledged, when the last decision synced to the log was %q", m[1], durable)
			}
		}
	}
	if acknowledged != decisions {
		t.Errorf("the trace shows %d acknowledgements, want %d", acknowledged, decisions)
	}
}

func TestNothingAcknowledgedIsLostToAKill(t *testing.T) {
	if actAsWriter(t) {
		return
	}
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	acknowledged := map[event.Seq]string{}
	for range 8 {
		cmd := writer(t, dir, 10_000)
		out, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		lines, left := bufio.NewScanner(out), 1+random.IntN(40)
		for lines.Scan() {
			var name string
			var seq event.Seq
			if _, err := fmt.Sscanf(lines.Text(), "acknowledged %s %d", &name, &seq); err != nil {
				t.Fatalf("the writer said: %s", lines.Text())
			}
			acknowledged[seq] = name
			if left--; left == 0 {
				must(t, cmd.Process.Kill())
			}
		}
		if err := cmd.Wait(); left > 0 {
			t.Fatalf("the writer ended by itself: %v", err)
		}
	}

	log := start(t, dir).ledger.all()
	for seq, name := range acknowledged {
		if int(seq) > len(log) || log[seq-1].Subject.Name != name {
			t.Errorf("event %d, %s, was acknowledged and is gone", seq, name)
		}
	}
}

func TestAfterACrashJetStreamHasNothingToRebuild(t *testing.T) {
	if actAsWriter(t) {
		return
	}
	dir, crashed := t.TempDir(), t.TempDir()
	c := start(t, dir)
	c.commit(t, put("indexed"))
	c.stop()
	start(t, dir).commit(t, put("newer than the index"))
	must(t, os.CopyFS(crashed, os.DirFS(dir)))
	_, err := os.Stat(filepath.Join(crashed, "jetstream/LOG/streams/WAKE/msgs/index.db"))
	must(t, err) // without one, JetStream rebuilds and says nothing

	next := writer(t, crashed, 1)
	next.Stderr = nil
	out, err := next.CombinedOutput()
	if err != nil || !strings.HasPrefix(string(out), "acknowledged") {
		t.Errorf("the next writer ended with %v, and said:\n%s", err, out)
	}
}

func TestAStartRereadsNoMoreThanJetStreamMust(t *testing.T) {
	c := startWithTenEvents(t, t.TempDir())
	c.trim(t, 3, []byte("state"))
	for _, name := range []string{events.StreamName, "WAKE_CHECKPOINTS"} {
		if window := c.stream(t, name).CachedInfo().Config.Duplicates; window != 100*time.Millisecond {
			t.Errorf("at a start, JetStream would read the last %v of %s", window, name)
		}
	}
}

func TestACrashBetweenTwoBlocksLosesNothing(t *testing.T) {
	dir := t.TempDir()
	blocks := filepath.Join(dir, "jetstream/LOG/streams/WAKE/msgs")
	size := func(name string) int64 {
		info, err := os.Stat(filepath.Join(blocks, name))
		if err != nil {
			return 0
		}
		return info.Size()
	}
	c, big := start(t, dir), put("big")
	big.Data.Reason = strings.Repeat("x", 1<<20)
	var unacknowledged event.Seq
	for size("2.blk") == 0 {
		unacknowledged = c.commit(t, big)
	}
	for size("1.blk") > 1<<20 { // it is compressed in the background
		time.Sleep(time.Millisecond)
	}
	c.stop()
	must(t, errors.Join(os.Truncate(filepath.Join(blocks, "2.blk"), 0), os.Remove(filepath.Join(blocks, "index.db"))))

	start(t, dir).stop() // which appends the election
	_, log, err := openLog(t, dir)
	must(t, err)
	must(t, log.Verify(t.Context(), 0))
	_, err = log.Read(t.Context(), unacknowledged-1)
	must(t, err)
}
