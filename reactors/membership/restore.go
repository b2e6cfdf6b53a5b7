package membership

import (
	"context"
	"fmt"

	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"

	"wake/reactors/apiserver/store"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/member"
)

// KeepOnlyServer is for a cluster that has just been restored on one server, and is not yet served. It revokes every
// other and deletes its Node, so that its pods are replaced at once and its name is free. Agents stay.
// The server that took the backup is named, since one that founded the cluster may have no Member.
func KeepOnlyServer(ctx context.Context, st *store.Store, server, tookBackup string, restored event.Seq) error {
	former, err := formerServers(st, server)
	if err != nil {
		return err
	}
	ctx = store.WithOrigin(ctx, &store.Origin{Actor: store.RestoreActor, Cause: restored, Reason: server + " is the only server of the restored cluster"})
	for _, name := range append(former, tookBackup) {
		err := erase(ctx, st, member.Members.Kind, name)
		if err == nil && name != server {
			err = erase(ctx, st, core.Nodes.Kind, name)
		}
		if err != nil {
			return fmt.Errorf("removing the former server %s: %w", name, err)
		}
	}
	return nil
}

func formerServers(st *store.Store, successor string) (names []string, err error) {
	all, err := members(st)
	for _, m := range all {
		if m.Spec.Role == member.Server {
			names = append(names, m.Name)
		} else if m.Name == successor {
			return nil, fmt.Errorf("%s is the name of one of the cluster's agents; pass another --node-name", successor)
		}
	}
	return names, err
}

// erase deletes an object, if it exists, whatever its finalizers.
func erase(ctx context.Context, st *store.Store, k *kind.Kind, name string) error {
	err := st.For(k).Delete(ctx, keyOf(k, name), nil, nil, rest.ValidateAllObjectFunc, nil, storage.DeleteOptions{})
	if storage.IsNotFound(err) {
		return nil
	}
	return err
}
