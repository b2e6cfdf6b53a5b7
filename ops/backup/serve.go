package backup

import (
	"fmt"
	"log/slog"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"wake/events"
	"wake/reactors/apiserver/caller"
)

// Handler serves backups to administrators.
func Handler(rbac authorizer.Authorizer, broker *events.Broker, describe func() (Cluster, error)) http.Handler {
	return caller.Handler(rbac, http.MethodGet, func(w http.ResponseWriter, r *http.Request, c *caller.Caller) error {
		user := c.User.GetName()
		if !c.May(r.Context(), caller.Anything) {
			return apierrors.NewForbidden(schema.GroupResource{Group: "wake", Resource: "backups"}, "",
				fmt.Errorf("a backup holds the cluster's keys, so it takes every verb on every resource, which user %q lacks", user))
		}
		cluster, err := describe()
		if err != nil {
			return err
		}
		// A connection of its own, so that a slow client holds up no other reader.
		conn, err := broker.ConnectLog()
		if err != nil {
			return err
		}
		defer conn.Close()

		slog.Info("sending a backup", "user", user, "address", r.RemoteAddr)
		w.Header().Set("Content-Type", "application/octet-stream")
		answer := &begun{ResponseWriter: w}
		if err = Write(r.Context(), answer, conn, cluster); err != nil && answer.begun {
			slog.Warn("a backup broke off", "user", user, "error", err)
			panic(http.ErrAbortHandler) // so that no client takes a part for the whole
		}
		return err
	})
}

// begun notes whether it is too late to answer with an error.
type begun struct {
	http.ResponseWriter
	begun bool
}

func (b *begun) Write(p []byte) (int, error) {
	b.begun = true
	return b.ResponseWriter.Write(p)
}
