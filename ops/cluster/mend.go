package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"wake/events/lead"
	"wake/ops/durable"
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
	if err := checkMendable(ctx, dir); err != nil {
		return "", err
	}
	release, err := evict(ctx, dir, false)
	if err != nil {
		return "", err
	}
	defer release()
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

// checkMendable refuses to take away a copy that the cluster may need.
func checkMendable(ctx context.Context, dir string) error {
	stored, exists, err := readSettings(dir)
	switch {
	case err != nil:
		return err
	case !exists || stored.Role == member.Agent:
		return fmt.Errorf("--data-dir: there is no server in %s", dir)
	case stored.Role == founder && !stored.Replicated:
		return errors.New("this server alone holds the log, so no peer can mend it; bring back a backup with `wake up --restore`")
	}
	machine, err := join.Open(join.Config{CA: stored.Joined.CA, Node: stored.Joined.Node, Dir: dir})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lead.Patience)
	defer cancel()
	if _, err = machine.Enter(ctx, ""); errors.Is(err, context.DeadlineExceeded) {
		return errors.New("no leader answers that could give this server the log, so its copy is kept; start the other servers first")
	}
	return err
}
