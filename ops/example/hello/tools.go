package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
)

const networkTimeout = 5 * time.Second

var errArguments = fmt.Errorf("wrong arguments\n%s", usage)

func cat(_ context.Context, paths []string) error {
	if len(paths) == 0 {
		_, err := io.Copy(os.Stdout, os.Stdin)
		return err
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		fmt.Print(string(content))
	}
	return nil
}

func echo(_ context.Context, words []string) error {
	fmt.Println(strings.Join(words, " "))
	return nil
}

func env(_ context.Context, names []string) error {
	if len(names) == 0 {
		fmt.Println(strings.Join(os.Environ(), "\n"))
	}
	for _, name := range names {
		value, ok := os.LookupEnv(name)
		if !ok {
			return fmt.Errorf("%s is not set", name)
		}
		fmt.Println(value)
	}
	return nil
}

func exit(_ context.Context, args []string) error {
	if len(args) == 0 {
		return errArguments
	}
	code, err := strconv.Atoi(args[0])
	if err != nil {
		return err
	}
	if len(args) > 1 {
		fmt.Fprintln(os.Stderr, strings.Join(args[1:], " "))
	}
	os.Exit(code)
	return nil
}

func id(context.Context, []string) error {
	groups, err := os.Getgroups()
	fmt.Printf("uid=%d gid=%d groups=%d\n", os.Getuid(), os.Getgid(), groups)
	return err
}

func sleep(ctx context.Context, args []string) error {
	ctx, release := untilStopped(ctx)
	defer release()
	var elapsed <-chan time.Time
	if len(args) > 0 {
		duration, err := time.ParseDuration(args[0])
		if err != nil {
			duration, err = time.ParseDuration(args[0] + "s")
		}
		if err != nil {
			return errArguments
		}
		elapsed = time.After(duration)
	}
	select {
	case <-elapsed:
	case <-ctx.Done():
	}
	return nil
}

func write(_ context.Context, args []string) error {
	if len(args) == 0 {
		return errArguments
	}
	return os.WriteFile(args[0], []byte(strings.Join(args[1:], " ")), 0o644)
}

func fill(_ context.Context, args []string) error {
	if len(args) != 2 {
		return errArguments
	}
	size, err := strconv.Atoi(args[1])
	if err != nil {
		return err
	}
	file, err := os.Create(args[0])
	if err != nil {
		return err
	}
	for zeros := make([]byte, 1<<20); size > 0 && err == nil; size-- {
		_, err = file.Write(zeros)
	}
	return errors.Join(err, file.Close())
}

func lookup(ctx context.Context, args []string) error {
	if len(args) != 1 {
		return errArguments
	}
	ctx, cancel := context.WithTimeout(ctx, networkTimeout)
	defer cancel()
	addresses, err := net.DefaultResolver.LookupHost(ctx, args[0])
	for _, address := range addresses {
		fmt.Println(address)
	}
	return err
}

func fetch(ctx context.Context, args []string) error {
	if len(args) != 1 {
		return errArguments
	}
	ctx, cancel := context.WithTimeout(ctx, networkTimeout)
	defer cancel()
	if address, ok := strings.CutPrefix(args[0], "udp://"); ok {
		return fetchPacket(ctx, address)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, args[0], nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusBadRequest {
		return errors.New(response.Status)
	}
	_, err = io.Copy(os.Stdout, response.Body)
	return err
}

func fetchPacket(ctx context.Context, address string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "udp", address)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if _, err := conn.Write([]byte("hello")); err != nil {
		return err
	}
	answer := make([]byte, 512)
	n, err := conn.Read(answer)
	fmt.Print(string(answer[:n]))
	return err
}
