package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"wake/events/durable"
	"wake/events/lead"
	"wake/ops/join"
	"wake/reactors/apiserver/store"
	"wake/schemas/member"
)

// damagedSuffix marks the replica that Mend last set aside.
const damagedSuffix = ".damaged"

// Mend stops the server that uses a data directory, and sets its copy of the log aside, in the folder that it returns.
// At its next start the server gets the log from its peers, and builds its projections anew. Its pods keep running.
func Mend(ctx context.Context, options Options) (setAside string, err error) {
	dir, err := filepath.Abs(options.DataDir)
	if err != nil {
		return "", err
	}
	machine, err := mendable(dir)
	if err != nil {
		return "", err
	}
	release, err := evict(ctx, dir, false)
	if err != nil {
		return "", err
	}
	defer release()
	// Only now, or this server's own vote might be what keeps that leader.
	if err := awaitLeader(ctx, machine); err != nil {
		return "", err
	}
	config := store.Config{Dir: dir}
	setAside = config.ReplicaDir() + damagedSuffix
	if err := os.RemoveAll(config.ProjectionsDir()); err != nil {
		return "", err
	}
	if _, err := os.Stat(config.ReplicaDir()); err != nil {
		return setAside, nil //nolint:nilerr // it has been done
	}
	if err := os.RemoveAll(setAside); err != nil {
		return "", err
	}
	return setAside, durable.Rename(config.ReplicaDir(), setAside)
}

// mendable opens a machine that is one of several servers.
func mendable(dir string) (*join.Machine, error) {
	stored, exists, err := readSettings(dir)
	switch {
	case err != nil:
		return nil, err
	case !exists || stored.Role == member.Agent:
		return nil, fmt.Errorf("--data-dir: there is no server in %s", dir)
	case stored.Role == founder && !stored.Replicated:
		return nil, errors.New("this server alone holds the log, so no peer can mend it; bring back a backup with `wake up --restore`")
	}
	return join.Open(join.Config{CA: stored.Joined.CA, Node: stored.Joined.Node, Dir: dir})
}

func awaitLeader(ctx context.Context, machine *join.Machine) error {
	ctx, cancel := context.WithTimeout(ctx, lead.Patience)
	defer cancel()
	_, err := machine.Enter(ctx, "")
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the other servers have no leader that could give this one the log, so it is stopped and its copy is kept; start it and them again, and if most servers are lost or damaged, restore a backup")
	}
	return err
}
