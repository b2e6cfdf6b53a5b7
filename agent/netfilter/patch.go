package netfilter

import (
	"bytes"
	"maps"
	"slices"
	"strings"
)

// Patch is a change to some chains of one table.
type Patch struct {
	// Write creates these chains, or replaces all their rules.
	Write Chains
	// Delete and Append edit chains that exist, rule by rule.
	Delete, Append Chains
	// Drop removes these chains, to which nothing may jump afterwards.
	Drop []string
}

// Empty reports whether the patch changes nothing.
func (p Patch) Empty() bool { return len(p.Write)+len(p.Delete)+len(p.Append)+len(p.Drop) == 0 }

// script is the input of iptables-restore --noflush, in which to declare a chain is to empty it.
func (p Patch) script(table string) []byte {
	var script bytes.Buffer
	line := func(words ...string) { script.WriteString(strings.Join(words, " ") + "\n") }
	edit := func(command string, chains Chains) {
		for _, name := range slices.Sorted(maps.Keys(chains)) {
			for _, rule := range chains[name] {
				line(command, name, rule)
			}
		}
	}
	line("*" + table)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(p.Write)), p.Drop) {
		line(":"+name, "-", "[0:0]")
	}
	edit("-D", p.Delete)
	edit("-A", p.Write)
	edit("-A", p.Append)
	for _, name := range p.Drop {
		line("-X", name)
	}
	line("COMMIT")
	return script.Bytes()
}

// Comment is a match that labels a rule for whoever reads iptables-save. It is safe for any text: all that
// could end the word, the rule or the line becomes an underscore.
func Comment(text string) string {
	const maxLength = 255
	word := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune("./:-", r) {
			return r
		}
		return '_'
	}, text)
	return `-m comment --comment "` + word[:min(len(word), maxLength)] + `"`
}
