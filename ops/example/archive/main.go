// Archive writes the example's image to standard output:
//
//	go run ./ops/example/archive | wake image import -
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"

	"wake/ops/example"
)

func main() {
	arch := flag.String("arch", runtime.GOARCH, "the image's architecture")
	flag.Parse()
	if err := example.WriteArchiveFor(context.Background(), *arch, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
