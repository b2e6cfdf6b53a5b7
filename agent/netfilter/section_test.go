package netfilter

import (
	"strings"
	"testing"

	"wake/ops/isolate"
)

func TestMain(m *testing.M) { isolate.Main(m) }

var section = Section{Table: "filter", Prefix: "MINE-", Hooks: map[string]string{"INPUT": "MINE-IN"}}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantRules(t *testing.T, want ...string) {
	t.Helper()
	_, got, _ := strings.Cut(isolate.Host.Run(t, "iptables -S"), "-P OUTPUT ACCEPT\n")
	got, _, _ = strings.Cut(got, "# Warning")
	if strings.TrimSpace(got) != strings.Join(want, "\n") {
		t.Fatalf("the table holds\n%swant\n%s", got, strings.Join(want, "\n"))
	}
}

func TestASectionComesAndGoesBesideOthersRules(t *testing.T) {
	isolate.EachIPTables(t, func(t *testing.T) {
		const theirs = "-A INPUT -s 192.0.2.9/32 -j DROP"
		isolate.Host.Run(t, "iptables "+theirs)
		defer isolate.Host.Run(t, "iptables -F")

		must(t, section.Replace(t.Context(), Chains{"MINE-IN": {"-j MINE-OLD"}, "MINE-OLD": {"-j RETURN"}}))
		must(t, section.Replace(t.Context(), Chains{"MINE-IN": {"-j RETURN"}}))
		wantRules(t, "-N MINE-IN", "-A INPUT -j MINE-IN", theirs, "-A MINE-IN -j RETURN")

		if err := section.Apply(t.Context(), Patch{Write: Chains{"MINE-IN": {"-j ACCEPT", "-j ABSENT"}}}); err == nil {
			t.Error("a jump to no chain was accepted")
		}
		wantRules(t, "-N MINE-IN", "-A INPUT -j MINE-IN", theirs, "-A MINE-IN -j RETURN")

		must(t, section.Remove(t.Context()))
		must(t, section.Remove(t.Context()))
		wantRules(t, theirs)
	})
}

func TestDamageIsNoticed(t *testing.T) {
	isolate.EachIPTables(t, func(t *testing.T) {
		chains := Chains{"MINE-IN": {"-j RETURN"}, "MINE-EMPTY": nil}
		for damage, want := range map[string]bool{"-Z": true, "-F INPUT": false, "-F MINE-IN": false, "-X MINE-EMPTY": false} {
			must(t, section.Replace(t.Context(), chains))
			isolate.Host.Run(t, "iptables "+damage)
			if intact, err := section.Intact(t.Context(), chains); err != nil || intact != want {
				t.Errorf("after iptables %s: intact is %v (%v), want %v", damage, intact, err, want)
			}
		}
		must(t, section.Remove(t.Context()))
	})
}

func TestACommentStaysAComment(t *testing.T) {
	isolate.EachIPTables(t, func(t *testing.T) {
		text := "a/b:c\" -j DROP\n-F\\" + strings.Repeat("é", 300)
		must(t, section.Replace(t.Context(), Chains{"MINE-IN": {Comment(text) + " -j RETURN"}}))
		label := "a/b:c__-j_DROP_-F" + strings.Repeat("_", 238)
		wantRules(t, "-N MINE-IN", "-A INPUT -j MINE-IN", `-A MINE-IN -m comment --comment "`+label+`" -j RETURN`)
		must(t, section.Remove(t.Context()))
	})
}
