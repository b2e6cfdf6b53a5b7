// Package host finds out whether this machine can be a node, and what its address is.
package host

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"wake/agent/podnet"
)

// Needs is what a node will ask of the machine.
type Needs struct {
	// PrivateContainerd says that Wake starts containerd, and so needs its programs.
	PrivateContainerd    bool
	PodCIDR, ServiceCIDR netip.Prefix
}

// Check names everything that keeps the machine from being a node, each with what to do about it. As root, it
// loads the kernel modules that it needs.
func Check(needs Needs) error {
	problems := slices.Concat(missingPrograms(needs), cgroupProblems(os.DirFS("/")), overlaps(needs))
	if os.Geteuid() == 0 {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		problems = append(problems, kernelProblems(ctx)...)
	} else {
		problems = slices.Insert(problems, 0, "running pods needs root; use sudo, or --no-agent for a server without pods")
	}
	return unfit(problems)
}

// CheckRanges is the part of Check that concerns the cluster's ranges.
func CheckRanges(pods, services netip.Prefix) error {
	return unfit(overlaps(Needs{PodCIDR: pods, ServiceCIDR: services}))
}

func unfit(problems []string) error {
	if len(problems) == 0 {
		return nil
	}
	return errors.New("this machine cannot run pods:\n  - " + strings.Join(problems, "\n  - "))
}

func missingPrograms(needs Needs) []string {
	programs := []string{"iptables", "iptables-restore"}
	if needs.PrivateContainerd {
		programs = append(programs, "containerd", "containerd-shim-runc-v2", "runc")
	}
	var problems []string
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			problems = append(problems, program+` is not installed; run "make deps"`)
		}
	}
	if _, err := podnet.PluginDir(); err != nil {
		problems = append(problems, fmt.Sprintf(`%v; run "make deps", or install your distribution's package of CNI plugins`, err))
	}
	return problems
}
