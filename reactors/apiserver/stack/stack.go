// Package stack makes room on a new goroutine's stack ahead of a write.
//
// A write goes some sixty calls deep, so its stack doubles several times, and each time the runtime adjusts every frame.
// That took a tenth of the server's time. Growing once, while there are few frames, costs next to nothing.
package stack

import "runtime"

// Reserve grows the caller's stack to 32 KiB.
//
//go:noinline
func Reserve() {
	var frame [20 << 10]byte
	runtime.KeepAlive(&frame)
}
