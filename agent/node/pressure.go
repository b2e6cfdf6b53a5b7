package node

import (
	"context"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A node with less than this left is under pressure. It stays so until it has twice as much, so that it does not flap.
const (
	minFreeMemory = 100 << 20
	minFreePIDs   = 500
	// Of a disk it is a twentieth, within these bounds.
	minFreeDisk, ampleFreeDisk = 256 << 20, 1 << 30
)

const (
	// guardEvery is how often memory and disk are measured.
	guardEvery = time.Second
	// helplessPause is the wait after a shortage for which nothing could be done.
	helplessPause = 10 * time.Second
	// pressureHold is how long pressure is reported after it was last found, so that an evicted pod is replaced elsewhere.
	pressureHold = 30 * time.Second
)

// pressure is how a node stands for one thing that can run out.
type pressure struct {
	conditionType    corev1.NodeConditionType
	what, fine, lack string
	free, least      int64
}

func (g gauges) pressures() []pressure {
	return []pressure{
		{corev1.NodeMemoryPressure, "memory", "KubeletHasSufficientMemory", "KubeletHasInsufficientMemory", g.freeMemory, minFreeMemory},
		{corev1.NodeDiskPressure, "disk space", "KubeletHasNoDiskPressure", "KubeletHasDiskPressure", g.freeDisk, min(max(g.disk/20, minFreeDisk), ampleFreeDisk)},
		{corev1.NodePIDPressure, "process ids", "KubeletHasSufficientPID", "KubeletHasInsufficientPID", g.freePIDs, minFreePIDs},
	}
}

// condition takes whether the node is reporting this pressure already, and whether it has been found lately.
func (p pressure) condition(reported, held bool) corev1.NodeCondition {
	if held || p.free < p.least || reported && p.free < 2*p.least {
		return corev1.NodeCondition{Type: p.conditionType, Status: corev1.ConditionTrue, Reason: p.lack, Message: "the node is running out of " + p.what}
	}
	return corev1.NodeCondition{Type: p.conditionType, Status: corev1.ConditionFalse, Reason: p.fine, Message: "the node has enough " + p.what}
}

// Remedy tries to free something, and reports whether it is worth trying again.
type Remedy func(context.Context) bool

// Guard applies remedies, in order, for as long as the machine is under one kind of pressure, until ctx ends.
// It does not need the server.
func (r *Registrar) Guard(ctx context.Context, against corev1.NodeConditionType, remedies ...Remedy) {
	for pause := guardEvery; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		pause = guardEvery
		for _, remedy := range remedies {
			if !r.pressed(against) || remedy(ctx) {
				pause = guardEvery
				break
			}
			pause = helplessPause
		}
	}
}

// pressed measures the machine, and has any pressure of that kind reported.
func (r *Registrar) pressed(kind corev1.NodeConditionType) bool {
	measured, err := measure(r.config.Dir)
	if err != nil {
		return false // Run tells of that
	}
	for _, p := range measured.pressures() {
		if p.conditionType != kind || p.free >= p.least {
			continue
		}
		if !r.lately(kind) {
			slog.Warn("the node is running out of "+p.what, "node", r.config.Name, "freeBytes", p.free, "leastBytes", p.least)
		}
		r.lastPressed.Store(kind, time.Now())
		r.poke()
		return true
	}
	return false
}

func (r *Registrar) lately(kind corev1.NodeConditionType) bool {
	at, ever := r.lastPressed.Load(kind)
	return ever && time.Since(at.(time.Time)) < pressureHold
}
