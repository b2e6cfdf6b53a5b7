package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"

	"wake/events/durable"
	"wake/ops/join"
	"wake/schemas/member"
)

// Join runs a machine of the cluster at a server's URL until ctx ends. Pods keep running afterwards.
// The token, which says whether it is an agent or a server, is needed only until it has joined.
func Join(ctx context.Context, server, token string, options Options) error {
	c, err := options.resolve()
	j := &joiner{config: c}
	if err := errors.Join(j.parse(server, token), err); err != nil {
		return err
	}
	// The ranges are the cluster's to tell. All else is checked before a token is spent.
	j.node.PodCIDR, j.node.ServiceCIDR = noRange, noRange
	release, err := j.claimMachine()
	if err != nil {
		return err
	}
	defer release()
	machine, err := j.enter(ctx)
	if err == nil {
		err = errors.Join(j.checkRanges(), j.checkGiven(options))
	}
	switch {
	case err != nil:
	case machine == nil:
		err = j.runServer(ctx, j.server)
	default:
		err = j.runAgent(ctx, machine)
	}
	return unlessStopped(ctx, err)
}

// checkGiven refuses ranges that are not the cluster's. They need not be given at all.
func (j *joiner) checkGiven(o Options) error {
	unset, pods, services := DefaultOptions(), j.node.PodCIDR.String(), j.node.ServiceCIDR.String()
	if (o.PodCIDR != unset.PodCIDR && o.PodCIDR != pods) || (o.ServiceCIDR != unset.ServiceCIDR && o.ServiceCIDR != services) {
		return fmt.Errorf("this cluster was made with --pod-cidr %s --service-cidr %s, which cannot change; pass those, or neither", pods, services)
	}
	return nil
}

// joiner is a machine that did not found its cluster.
type joiner struct {
	config
	server *url.URL
	token  member.Token // zero if none was given
}

func (j *joiner) parse(server, token string) (err error) {
	j.server, err = url.Parse(server)
	if err != nil || j.server.Scheme != "https" || j.server.Hostname() == "" || j.server.User != nil || len(j.server.RequestURI()) > 1 {
		return fmt.Errorf("%q is not a server's URL, such as https://192.0.2.1:6443", server)
	}
	if token == "" {
		return nil
	}
	if j.token, err = member.ParseToken(token); err != nil {
		return fmt.Errorf("--token: %w", err)
	}
	return nil
}

// enter makes the machine a member unless it is one, and learns the cluster's ranges.
// It gives the machine of an agent, or nil for a server, whose data directory is then ready.
func (j *joiner) enter(ctx context.Context) (*join.Machine, error) {
	stored, exists, err := readSettings(j.dataDir)
	switch was := stored.Joined; {
	case err != nil:
		return nil, err
	case exists && stored.Role == founder:
		return nil, fmt.Errorf("%s holds a cluster of its own, for `wake up`; to join another, pass another --data-dir", j.dataDir)
	case was == (joined{}):
	case cmp.Or(j.token.CA, was.CA) != was.CA:
		return nil, fmt.Errorf("--token: it is of another cluster than the one that %s belongs to; pass another --data-dir", j.dataDir)
	case was.Node != j.node.NodeName:
		return nil, was.renamed(j.node.NodeName)
	case stored.Role == member.Server: // it waits for nobody, since the others may need it to elect a leader
		j.node.PodCIDR, j.node.ServiceCIDR = stored.PodCIDR, stored.ServiceCIDR
		return nil, nil
	default:
		machine, err := j.present(ctx, member.Token{CA: was.CA})
		if !errors.Is(err, join.ErrRemoved) {
			return machine, err
		}
		slog.Warn("this machine has been removed from the cluster, and must join anew")
		if err := j.leave(ctx); err != nil {
			return nil, err
		}
	}
	if j.token == (member.Token{}) {
		return nil, errors.New("--token: this machine is in no cluster, so it needs one; run `wake token create --role agent` on the server")
	}
	return j.present(ctx, j.token)
}

// present shows the server the machine's key, and the token's secret if it has one, and records that it was let in.
func (j *joiner) present(ctx context.Context, token member.Token) (*join.Machine, error) {
	machine, err := join.Open(join.Config{Server: j.server, CA: token.CA, Node: j.node.NodeName, Dir: j.dataDir})
	if err != nil {
		return nil, err
	}
	welcome, err := machine.Enter(ctx, token.Secret)
	if err != nil {
		return nil, err
	}
	j.node.PodCIDR, j.node.ServiceCIDR = welcome.PodCIDR, welcome.ServiceCIDR
	entered := settings{Format: dataFormat, Role: member.Agent, Joined: joined{machine.Node, machine.CA}}
	switch {
	case welcome.Keys != nil:
		entered.Role, entered.PodCIDR, entered.ServiceCIDR = member.Server, welcome.PodCIDR, welcome.ServiceCIDR
		return nil, j.becomeServer(entered, welcome.Keys)
	case token.Secret != "":
		err = entered.write(j.dataDir)
	}
	return machine, err
}

// becomeServer writes the settings last, so after a crash before that the keys are asked for again.
func (j *joiner) becomeServer(s settings, keys map[string][]byte) error {
	dir := filepath.Join(j.dataDir, keysDir)
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := durable.WriteDir(dir, keys); err != nil {
		return err
	}
	return s.write(j.dataDir)
}

// leave removes an agent's pods, and its key, so that no copy of it is ever a member again.
func (j *joiner) leave(ctx context.Context) error {
	if err := j.removePods(ctx); err != nil {
		return err
	}
	for _, name := range []string{join.RosterFile, join.KeyFile} {
		if err := os.RemoveAll(filepath.Join(j.dataDir, name)); err != nil {
			return err
		}
	}
	return settings{Format: dataFormat, Role: member.Agent}.write(j.dataDir)
}

// runAgent runs until ctx ends or the machine is removed.
func (j *joiner) runAgent(ctx context.Context, machine *join.Machine) error {
	slog.Info("starting", "version", Version, "node", j.node.NodeName, "server", j.server)
	if err := j.runLinked(ctx, machine.Dial); !errors.Is(err, join.ErrRemoved) {
		return err
	}
	if err := j.leave(ctx); err != nil {
		return fmt.Errorf("%w, but %w", join.ErrRemoved, err)
	}
	return fmt.Errorf("%w, and its pods are gone; to join again, pass a new --token", join.ErrRemoved)
}
