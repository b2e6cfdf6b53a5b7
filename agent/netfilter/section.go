// Package netfilter writes Wake's chains into iptables, on either back end, and touches no one else's.
//
// Rules are text in the syntax of iptables-restore, and are not escaped here: build them from numbers, parsed
// addresses and Comment alone.
package netfilter

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coreos/go-iptables/iptables"
)

// CheckInterval is how often an owner should ask whether its section is Intact. A firewall that reloads
// flushes every chain, and tells no one.
const CheckInterval = 30 * time.Second

// lockSeconds is how long to wait for the lock that the legacy back end shares with other programs.
const lockSeconds = 10

// Chains maps a chain's name to its rules, each without the leading "-A NAME".
type Chains map[string][]string

// Section is the part of a table that has one owner: the chains whose names have a prefix, and the jumps to them.
type Section struct {
	Table, Prefix string
	// Hooks maps a built-in chain to the chain of this section that it jumps to.
	Hooks map[string]string
}

// Replace makes the section hold exactly these chains, in one step, so that no packet meets half of it.
func (s Section) Replace(ctx context.Context, chains Chains) error {
	present, err := s.list(ctx)
	if err != nil {
		return err
	}
	patch := Patch{Write: chains}
	for name := range present {
		if _, wanted := chains[name]; s.owns(name) && !wanted {
			patch.Drop = append(patch.Drop, name)
		}
	}
	if err := s.Apply(ctx, patch); err != nil {
		return err
	}
	return s.hook(s.unhooked(present))
}

// hook puts each jump first in its chain, ahead of any rule of the host's firewall that would drop.
func (s Section) hook(builtins []string) error {
	if len(builtins) == 0 {
		return nil
	}
	tables, err := iptables.New(iptables.Timeout(lockSeconds))
	if err != nil {
		return fmt.Errorf("cannot run iptables: %w", err)
	}
	for _, builtin := range builtins {
		if err := tables.Insert(s.Table, builtin, 1, "-j", s.Hooks[builtin]); err != nil {
			return fmt.Errorf("cannot hook into %s of the %s table: %w", builtin, s.Table, err)
		}
	}
	return nil
}

// Apply makes all of a patch, or none of it.
func (s Section) Apply(ctx context.Context, patch Patch) error {
	if patch.Empty() {
		return nil
	}
	if _, err := run(ctx, patch.script(s.Table), "iptables-restore", "--noflush"); err != nil {
		return fmt.Errorf("cannot write the %s table: %w", s.Table, err)
	}
	return nil
}

// Intact reports whether the hooks are in place and each chain has as many rules as it should. The text of
// the rules is not compared, since each version of iptables prints them in its own way.
func (s Section) Intact(ctx context.Context, chains Chains) (bool, error) {
	present, err := s.list(ctx)
	if err != nil {
		return false, err
	}
	for name, rules := range chains {
		if found, ok := present[name]; !ok || len(found) != len(rules) {
			return false, nil
		}
	}
	return len(s.unhooked(present)) == 0, nil
}

// Remove deletes the section's chains and every jump to them.
func (s Section) Remove(ctx context.Context) error {
	present, err := s.list(ctx)
	if err != nil {
		return err
	}
	patch := Patch{Delete: Chains{}}
	for name, rules := range present {
		if s.owns(name) {
			patch.Drop = append(patch.Drop, name)
			continue
		}
		for _, rule := range rules {
			if words := strings.Fields(rule); len(words) >= 2 && words[len(words)-2] == "-j" && s.owns(words[len(words)-1]) {
				patch.Delete[name] = append(patch.Delete[name], rule)
			}
		}
	}
	return s.Apply(ctx, patch)
}

// Rules counts the rules in the section's chains.
func (s Section) Rules(ctx context.Context) (int, error) {
	present, err := s.list(ctx)
	count := 0
	for name, rules := range present {
		if s.owns(name) {
			count += len(rules)
		}
	}
	return count, err
}

func (s Section) owns(chain string) bool { return strings.HasPrefix(chain, s.Prefix) }

func (s Section) unhooked(present Chains) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Hooks)), func(builtin string) bool {
		return slices.Contains(present[builtin], "-j "+s.Hooks[builtin])
	})
}

// list reads the whole table, others' chains too.
func (s Section) list(ctx context.Context) (Chains, error) {
	listing, err := run(ctx, nil, "iptables", "--table", s.Table, "--list-rules")
	if err != nil {
		return nil, fmt.Errorf("cannot read the %s table: %w", s.Table, err)
	}
	chains := Chains{}
	for line := range strings.Lines(string(listing)) {
		command, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		name, rule, _ := strings.Cut(rest, " ")
		switch command {
		case "-N":
			chains[name] = nil
		case "-A":
			chains[name] = append(chains[name], rule)
		}
	}
	return chains, nil
}

func run(ctx context.Context, input []byte, program string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, program, append([]string{"--wait", strconv.Itoa(lockSeconds)}, args...)...)
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaint
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", program, err, strings.Join(strings.Fields(complaint.String()), " "))
	}
	return output, nil
}
