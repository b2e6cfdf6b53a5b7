// Driver runs package csidriver in a pod that has the mounts of a stock driver's manifest.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"wake/ops/example/csidriver"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	driver := &csidriver.Driver{
		NodeID: os.Getenv("NODE"), Socket: "/csi/csi.sock", Endpoint: "/var/lib/kubelet/plugins/" + csidriver.Name + "/csi.sock",
		Registry: "/registration", Data: "/data", Calls: os.Stdout,
	}
	err := driver.Serve(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "driver:", err)
		os.Exit(1)
	}
}
