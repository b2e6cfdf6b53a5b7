package netfilter

// Fate is what should become of a connection, decided in the nat table and carried out by a fixed rule later
// on. So a Service needs rules in one table only, and changes in one atomic step.
//
// It is kept in two bits of the connection's mark, which, unlike a packet's, also holds for the replies.
type Fate string

// The fates, as value/mask.
const (
	Masquerade Fate = "0x1000/0x3000"
	Refuse     Fate = "0x2000/0x3000"
	Drop       Fate = "0x3000/0x3000"
)

// Set is the target that decides this fate. The packet goes on to the next rule.
func (f Fate) Set() string { return "-j CONNMARK --set-xmark " + string(f) }

// Match selects the connections that have this fate.
func (f Fate) Match() string { return "-m connmark --mark " + string(f) }
