// Archive writes the example's image to standard output:
//
//	go run ./ops/example/archive | wake image import -
package main

import (
	"context"
	"fmt"
	"os"

	"wake/ops/example"
)

func main() {
	if err := example.WriteArchive(context.Background(), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
