// Package history measures what a long log costs: to start on, to keep, and to ask about. `make bench` runs it.
package history
