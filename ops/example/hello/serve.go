package main

import (
	"context"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"time"
)

const drainTimeout = 5 * time.Second

func serve(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("serve", flag.ContinueOnError)
	port := flags.Int("port", 8080, "for both HTTP and UDP")
	delay := flags.Duration("delay", 0, "how long to wait before listening")
	ignoreTerm := flags.Bool("ignore-term", false, "go on serving after SIGTERM")
	if err := flags.Parse(args); err != nil {
		return err
	}
	stopped, release := untilStopped(ctx)
	defer release()
	if *ignoreTerm {
		stopped = ctx
	}
	select {
	case <-time.After(*delay):
		return listenAndServe(stopped, ":"+strconv.Itoa(*port))
	case <-stopped.Done():
		return nil
	}
}

func listenAndServe(ctx context.Context, address string) error {
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	greeting := "Hello from " + host + "\n"
	packets, err := new(net.ListenConfig).ListenPacket(ctx, "udp", address)
	if err != nil {
		return err
	}
	defer func() { _ = packets.Close() }()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	fmt.Println("listening on", address)

	failed := make(chan error, 2)
	go func() { failed <- answerPackets(packets, greeting) }()
	go func() { failed <- answerRequests(ctx, listener, routes(greeting)) }()
	return <-failed
}

// answerRequests stops listening when ctx ends, and finishes with the connections that it has. Server.Shutdown would
// hang up on a client that has connected, and whose request is still on its way.
func answerRequests(ctx context.Context, listener net.Listener, handler http.Handler) error {
	var open atomic.Int64
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ConnState: func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			open.Add(1)
		case http.StateClosed:
			open.Add(-1)
		default:
		}
	}}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	fmt.Println("stopping")
	for deadline := time.Now().Add(drainTimeout); open.Load() > 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("%d connections are still open", open.Load())
		}
		server.SetKeepAlivesEnabled(false) // each call closes those that are idle
	}
	return nil
}

// routes greets at every path but three: /peer tells the client's address, /health answers with a status,
// and /health/CODE sets that status.
func routes(greeting string) http.Handler {
	var health atomic.Int64
	health.Store(http.StatusOK)
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, greeting) })
	mux.HandleFunc("/peer", func(w http.ResponseWriter, r *http.Request) {
		ip, _, _ := net.SplitHostPort(r.RemoteAddr)
		_, _ = fmt.Fprintln(w, ip)
	})
	mux.HandleFunc("/health", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(health.Load())) })
	mux.HandleFunc("/health/{code}", func(w http.ResponseWriter, r *http.Request) {
		code, err := strconv.ParseInt(r.PathValue("code"), 10, 64)
		if err != nil || code < 200 || code > 599 {
			http.Error(w, "give a status from 200 to 599", http.StatusBadRequest)
			return
		}
		health.Store(code)
	})
	return mux
}

func answerPackets(packets net.PacketConn, greeting string) error {
	buffer := make([]byte, 512)
	for {
		_, sender, err := packets.ReadFrom(buffer)
		if err != nil {
			return err
		}
		_, _ = packets.WriteTo([]byte(greeting), sender) // a lost answer is the sender's to retry
	}
}
