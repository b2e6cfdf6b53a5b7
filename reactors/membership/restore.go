package membership

import (
	"context"
	"fmt"

	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"

	"wake/projections"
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
	former, err := formerServers(ctx, st, server)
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

func formerServers(ctx context.Context, st *store.Store, successor string) (names []string, err error) {
	now := st.Projection().At(0)
	defer now.Close()
	for record, err := range now.Records(projections.Span{Prefix: member.Members.Resource() + "/"}) {
		var obj kind.Object
		if err == nil {
			obj, err = st.Decode(ctx, member.Members.Kind, record)
		}
		if err != nil {
			return nil, err
		}
		if m := obj.(*member.Member); m.Spec.Role == member.Server {
			names = append(names, m.Name)
		} else if m.Name == successor {
			return nil, fmt.Errorf("%s is the name of one of the cluster's agents; pass another --node-name", successor)
		}
	}
	return names, nil
}

// erase deletes an object, if it exists, whatever its finalizers.
func erase(ctx context.Context, st *store.Store, k *kind.Kind, name string) error {
	err := st.For(k).Delete(ctx, keyOf(k, name), nil, nil, rest.ValidateAllObjectFunc, nil, storage.DeleteOptions{})
	if storage.IsNotFound(err) {
		return nil
	}
	return err
}
