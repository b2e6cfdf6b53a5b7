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

	"github.com/nats-io/nats.go"

	"wake/agent"
	"wake/agent/link"
	"wake/ops/join"
	"wake/schemas/member"
)

// Join runs an agent of the cluster at a server's URL until ctx ends. Pods keep running afterwards.
// The token is needed only until the machine has joined. Of options, those of a server are not used.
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
		slog.Info("starting", "version", Version, "node", j.node.NodeName, "server", j.server)
		err = j.run(ctx, machine)
	}
	return unlessStopped(ctx, err)
}

// joiner is a machine that runs only an agent.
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
func (j *joiner) enter(ctx context.Context) (*join.Machine, error) {
	stored, exists, err := readSettings(j.dataDir)
	switch was := stored.Joined; {
	case err != nil:
		return nil, err
	case exists && stored.Role != member.Agent:
		return nil, fmt.Errorf("%s holds a cluster of its own, for `wake up`; to join another, pass another --data-dir", j.dataDir)
	case was == (joined{}):
	case cmp.Or(j.token.CA, was.CA) != was.CA:
		return nil, fmt.Errorf("--token: it is of another cluster than the one that %s belongs to; pass another --data-dir", j.dataDir)
	case was.Node != j.node.NodeName:
		return nil, fmt.Errorf("--node-name: this machine joined as %s, which cannot change to %s; pass the old name", was.Node, j.node.NodeName)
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
	machine, err := join.Open(join.Config{Server: j.server, CA: token.CA, Node: j.node.NodeName, KeyFile: filepath.Join(j.dataDir, nodeKeyFile)})
	if err != nil {
		return nil, err
	}
	welcome, err := machine.Enter(ctx, token.Secret)
	if err != nil {
		return nil, err
	}
	j.node.PodCIDR, j.node.ServiceCIDR = welcome.PodCIDR, welcome.ServiceCIDR
	if token.Secret != "" {
		err = settings{Format: dataFormat, Role: member.Agent, Joined: joined{machine.Node, machine.CA}}.write(j.dataDir)
	}
	return machine, err
}

// leave removes the pods, which the cluster has given up, and the key, so that no copy of it is ever a member again.
func (j *joiner) leave(ctx context.Context) error {
	if err := agent.Clean(ctx, j.node); err != nil {
		return err
	}
	if err := os.Remove(filepath.Join(j.dataDir, nodeKeyFile)); err != nil {
		return err
	}
	return settings{Format: dataFormat, Role: member.Agent}.write(j.dataDir)
}

// run is the agent, until ctx ends or the machine is removed.
func (j *joiner) run(ctx context.Context, machine *join.Machine) error {
	if err := j.checkRanges(); err != nil {
		return err
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	dial := func(ctx context.Context) (*nats.Conn, error) {
		conn, err := machine.Dial(ctx)
		if errors.Is(err, join.ErrRemoved) {
			stop(err)
		}
		return conn, err
	}
	err := j.runAgent(running, func(ctx context.Context) (*link.Link, error) { return link.Connect(ctx, dial, machine.Node) })
	if !errors.Is(context.Cause(running), join.ErrRemoved) {
		return err
	}
	if err := j.leave(ctx); err != nil {
		return fmt.Errorf("%w, but its pods are still here: %w", join.ErrRemoved, err)
	}
	return fmt.Errorf("%w, and its pods are gone; to join again, pass a new --token", join.ErrRemoved)
}
