package pool_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"wake/schemas/pool"
)

func TestAPoolIsUsedInTheOrderGiven(t *testing.T) {
	p, err := pool.Parse("192.0.2.255-192.0.3.0", " 192.0.2.8/31", "192.0.2.1")
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(slices.Collect(p.All())); got != "[192.0.2.255 192.0.3.0 192.0.2.8 192.0.2.9 192.0.2.1]" {
		t.Errorf("its addresses are %s", got)
	}
	if !p.Contains(netip.MustParseAddr("192.0.2.9")) || p.Contains(netip.MustParseAddr("192.0.2.10")) || p.Contains(netip.Addr{}) {
		t.Errorf("%s is wrong about what it holds", p)
	}
}

func TestWhatIsNoPool(t *testing.T) {
	for texts, want := range map[string]string{
		"":                              "not an IPv4 address",
		"fd00::/120":                    "not an IPv4 address",
		"192.0.2.1-20":                  "not an IPv4 address",
		"192.0.2.0/33":                  "not an IPv4 address",
		"192.0.2.9/29":                  "did you mean 192.0.2.8/29",
		"192.0.2.9-192.0.2.8":           "ends before it starts",
		"192.0.2.0/29,192.0.2.7":        "192.0.2.7 overlaps 192.0.2.0/29",
		"126.0.0.1-128.0.0.1":           "127.0.0.0/8",
		"255.255.255.1-255.255.255.255": "cannot be announced",
	} {
		if _, err := pool.Parse(strings.Split(texts, ",")...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", texts, err, want)
		}
	}
}
