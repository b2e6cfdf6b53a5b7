// Hello is the program in the image wake.local/hello:1: the example that "make up" deploys, and the workload of
// Wake's own tests. With no command it serves. The other commands stand in for the shell that the image lacks.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

const usage = `usage: hello [COMMAND]

  serve [-port 8080] [-delay 0s] [-ignore-term]
                      answer HTTP and UDP with the host name, until SIGTERM; the default
  cat [FILE...]       print files, or standard input
  echo [WORD...]      print words
  env [NAME...]       print those variables' values, or all as NAME=VALUE
  exit CODE [WORD...] print words to standard error, and exit with that code
  fetch URL           print the body of an http:// URL, or the answer from udp://HOST:PORT
  fill FILE MIB       write that many MiB of zeros to a file
  id                  print the user, the group and the supplementary groups
  lookup NAME         print a name's addresses
  sleep [DURATION]    wait that many seconds, or as in 300ms, or until SIGTERM
  write FILE [WORD...] write words to a file

Commands separated by a lone "--" run in turn, until one fails.`

var commands = map[string]func(ctx context.Context, args []string) error{
	"serve": serve, "cat": cat, "echo": echo, "env": env, "exit": exit,
	"fetch": fetch, "fill": fill, "id": id, "lookup": lookup, "sleep": sleep, "write": write,
}

func main() {
	args := os.Args[1:]
	if len(args) == 0 {
		args = []string{"serve"}
	}
	if err := run(context.Background(), args); err != nil {
		fmt.Fprintln(os.Stderr, "hello:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	for len(args) > 0 {
		command, ok := commands[args[0]]
		if !ok {
			return fmt.Errorf("unknown command %q\n%s", args[0], usage)
		}
		end := 1
		for end < len(args) && args[end] != "--" {
			end++
		}
		if err := command(ctx, args[1:end]); err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		args = args[min(end+1, len(args)):]
	}
	return nil
}

// untilStopped is for the commands that wait. They end cleanly at a signal, which process 1 would otherwise ignore.
func untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT)
}
