package main

import (
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"wake/schemas/event"
)

// ttl is the value of --ttl: a duration that may be in days.
type ttl time.Duration

func ttlFlag(cmd *cobra.Command, value time.Duration, usage string) *time.Duration {
	cmd.Flags().Var((*ttl)(&value), "ttl", usage)
	return &value
}

func (t *ttl) String() string { return duration.ShortHumanDuration(time.Duration(*t)) }
func (t *ttl) Type() string   { return "duration" }

func (t *ttl) Set(text string) error {
	age, err := event.ParseAge(text)
	*t = ttl(age)
	return err
}
