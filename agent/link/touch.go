package link

import (
	"context"
	"errors"
)

// Touch fails unless the leader answers before ctx ends, on a connection over which View has caught up.
// The context must have a deadline.
func (l *Link) Touch(ctx context.Context) error {
	conn := l.following.Load()
	if conn == nil {
		return errors.New("the node's view has not caught up")
	}
	return conn.FlushWithContext(ctx)
}
