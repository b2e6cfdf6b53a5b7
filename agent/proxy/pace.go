package proxy

import (
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// perByte is the waiting time that each byte earns a client, which makes the lowest lasting rate 500 bytes a second.
const perByte = 2 * time.Millisecond

// allowance is for how much longer a client may keep the proxy waiting in one direction.
// Only that waiting counts, so neither a slow back end nor a long download does.
type allowance struct{ left, most time.Duration }

func (a *allowance) settle(since time.Time, bytes int) {
	a.left = min(a.most, a.left-time.Since(since)+time.Duration(bytes)*perByte)
}

// pacedClient is a request's body and its answer's writer. Each fails once the client has used up its allowance.
// The protocols that the proxy serves all have deadlines, and setting one fails only if the next read or write would.
type pacedClient struct {
	http.ResponseWriter
	control *http.ResponseController
	// multiplexed deadlines strike whether or not anything waits, so they are lifted after each use.
	multiplexed      bool
	reading, writing allowance
	body             io.Reader
	// stalled is set if the body did not come in time, and ended once all of it has been read.
	stalled, ended atomic.Bool

	// mu guards unbounded, since a transport may still read the body when the handler has returned and control is gone.
	mu        sync.Mutex
	unbounded bool
}

func pace(w http.ResponseWriter, r *http.Request, patience time.Duration) *pacedClient {
	c := &pacedClient{
		ResponseWriter: w, control: http.NewResponseController(w), multiplexed: r.ProtoMajor == 2, body: r.Body,
		reading: allowance{patience, patience}, writing: allowance{patience, patience},
		unbounded: r.ContentLength == 0 || isGRPC(r), // a gRPC stream may rightly be silent for hours
	}
	c.ended.Store(r.ContentLength == 0)
	if !c.multiplexed {
		c.readBy(time.Now().Add(patience)) // the server reads what the handler leaves of a body
	}
	return c
}

func (c *pacedClient) readBy(deadline time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.unbounded {
		_ = c.control.SetReadDeadline(deadline)
	}
}

func (c *pacedClient) stopBoundingReads() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unbounded = true
}

func (c *pacedClient) Read(p []byte) (int, error) {
	if c.ended.Load() { // a transport reads once more, perhaps when the answer has begun and the server has closed the body
		return 0, io.EOF
	}
	began := time.Now()
	c.readBy(began.Add(c.reading.left))
	n, err := c.body.Read(p)
	if c.reading.settle(began, n); c.multiplexed {
		c.readBy(time.Time{})
	}
	if err != nil { // from here on the server watches the connection, and a deadline would end the request
		c.stopBoundingReads()
		c.stalled.CompareAndSwap(false, errors.Is(err, os.ErrDeadlineExceeded))
		c.ended.Store(errors.Is(err, io.EOF))
	}
	return n, err
}

// spareBody must precede an answer that begins while the body may still be wanted. To keep an HTTP/1 connection
// for another request, the server would first read the rest of that body itself, and throw it away.
func (c *pacedClient) spareBody() {
	if !c.multiplexed && !c.ended.Load() {
		c.Header().Set("Connection", "close")
	}
}

func (c *pacedClient) Write(p []byte) (int, error) {
	began := c.beginWrite()
	n, err := c.ResponseWriter.Write(p)
	c.endWrite(began, n)
	return n, err
}

// FlushError is found by http.ResponseController.
func (c *pacedClient) FlushError() error {
	defer c.endWrite(c.beginWrite(), 0)
	return c.control.Flush()
}

// Unwrap lets http.ResponseController take over the connection for a tunnel, which lifts its deadlines.
func (c *pacedClient) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (c *pacedClient) beginWrite() time.Time {
	now := time.Now()
	_ = c.control.SetWriteDeadline(now.Add(c.writing.left))
	return now
}

func (c *pacedClient) endWrite(began time.Time, bytes int) {
	if c.writing.settle(began, bytes); c.multiplexed {
		_ = c.control.SetWriteDeadline(time.Time{})
	}
}

// finish bounds the server's writing of what is still buffered.
func (c *pacedClient) finish() {
	c.stopBoundingReads()
	c.beginWrite()
}
