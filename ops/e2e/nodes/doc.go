// Package nodes tests the real binary on several hosts: the network between their pods, and their troubles.
package nodes
