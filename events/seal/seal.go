// Package seal encrypts what must never be readable on the log, which cannot be cleaned later.
//
// Each sealed value has a key of its own. That key is wrapped by the cluster's key and kept in a stream beside the log,
// where it is durable before the event that needs it exists. Destroying one key therefore erases one version of one
// Secret, and leaves the log and its hash chain as they were. A key's id is its sequence in that stream.
package seal

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"wake/events/stream"
	"wake/schemas/event"
)

const (
	// KeySize is the length of the cluster's key, and of every other.
	KeySize = 32
	// Algorithm is AES-256 in GCM, with a random 12-byte nonce before the ciphertext.
	Algorithm = "AES-256-GCM"

	streamName = "WAKE_KEYS"
	keySubject = "wake.keys.v1"
)

// Vault seals and opens values.
type Vault struct {
	js      jetstream.JetStream
	keys    jetstream.Stream
	wrapper cipher.AEAD

	destroying sync.Mutex // JetStream fails the second of two deletions of one message
}

// OpenVault opens the stream of keys, making it if this is a new cluster.
func OpenVault(ctx context.Context, conn *nats.Conn, clusterKey []byte) (*Vault, error) {
	wrapper, err := newCipher(clusterKey)
	if err != nil {
		return nil, fmt.Errorf("the cluster's sealing key: %w", err)
	}
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	keys, err := stream.Open(ctx, js, jetstream.StreamConfig{Name: streamName, Subjects: []string{keySubject}, Storage: jetstream.FileStorage})
	if err != nil {
		return nil, fmt.Errorf("opening the stream of sealing keys: %w", err)
	}
	return &Vault{js: js, keys: keys, wrapper: wrapper}, nil
}

// Seal encrypts plain under a new key. The result opens only for the same owner, so it cannot be moved to another object.
func (v *Vault) Seal(ctx context.Context, owner string, plain []byte) (*event.Sealed, error) {
	key := make([]byte, KeySize)
	var ack *jetstream.PubAck
	err := stream.Patiently(ctx, func(ctx context.Context) (err error) {
		// A try that stores its key and gets no answer must not leave a copy that Destroy would miss.
		rand.Read(key)
		ack, err = v.js.Publish(ctx, keySubject, v.wrapper.Seal(nil, nil, key, []byte(owner)))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("storing a key for %s: %w", owner, err)
	}
	sealer, err := newCipher(key)
	if err != nil {
		return nil, err
	}
	return &event.Sealed{
		Algorithm: Algorithm, KeyID: strconv.FormatUint(ack.Sequence, 10), Ciphertext: sealer.Seal(nil, nil, plain, []byte(owner)),
	}, nil
}

// Open is the inverse of Seal.
func (v *Vault) Open(ctx context.Context, owner string, sealed *event.Sealed) ([]byte, error) {
	id, err := strconv.ParseUint(sealed.KeyID, 10, 64)
	if err != nil || sealed.Algorithm != Algorithm {
		return nil, fmt.Errorf("%s is sealed with %s and key %q, which this Wake does not know", owner, sealed.Algorithm, sealed.KeyID)
	}
	wrapped, err := v.read(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("reading key %d of %s: %w", id, owner, err)
	}
	key, err := v.wrapper.Open(nil, nil, wrapped.Data, []byte(owner))
	if err != nil {
		return nil, fmt.Errorf("key %d is not for %s, or the cluster's sealing key has changed: %w", id, owner, err)
	}
	opener, err := newCipher(key)
	if err != nil {
		return nil, err
	}
	plain, err := opener.Open(nil, nil, sealed.Ciphertext, []byte(owner))
	if err != nil {
		return nil, fmt.Errorf("the sealed part of %s is damaged: %w", owner, err)
	}
	return plain, nil
}

func (v *Vault) read(ctx context.Context, id uint64) (wrapped *jetstream.RawStreamMsg, err error) {
	err = stream.Patiently(ctx, func(ctx context.Context) (err error) {
		wrapped, err = v.keys.GetMsg(ctx, id)
		return err
	})
	return wrapped, err
}

// Destroy overwrites a key on disk, unless it is gone already.
func (v *Vault) Destroy(ctx context.Context, keyID string) error {
	v.destroying.Lock()
	defer v.destroying.Unlock()
	id, err := strconv.ParseUint(keyID, 10, 64)
	if err == nil {
		err = stream.Patiently(ctx, func(ctx context.Context) error {
			if _, err := v.keys.GetMsg(ctx, id); err != nil {
				return err
			}
			return v.keys.SecureDeleteMsg(ctx, id)
		})
	}
	if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
		return fmt.Errorf("destroying key %s: %w", keyID, err)
	}
	return nil
}

func newCipher(key []byte) (cipher.AEAD, error) {
	if len(key) != KeySize {
		return nil, fmt.Errorf("a key has %d bytes, not %d", KeySize, len(key))
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
