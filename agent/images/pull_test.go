package images

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestAPulledImageIsFoundByEachOfItsNames(t *testing.T) {
	s, ctx := newStore(t, newRegistry(t, nil), newRegistry(t, nil, "latest")), t.Context()
	pinned := "@" + build(t, "latest").Manifest.Digest.String()
	isVersion(t, s, "latest")(s.Pull(ctx, "app", nil))
	for _, name := range []string{"app", "library/app:latest", "index.docker.io/library/app", "app" + pinned, "app:ignored" + pinned} {
		isVersion(t, s, "latest")(s.Find(ctx, name))
	}
	for name, want := range map[string]error{
		"app:1": ErrAbsent, "other" + pinned: ErrAbsent, "App": ErrInvalidName, "": ErrInvalidName, "app@sha256:12": ErrInvalidName,
	} {
		if _, err := s.Find(ctx, name); !errors.Is(err, want) {
			t.Errorf("%q gave %v, want %v", name, err, want)
		}
	}
	isVersion(t, s, "latest")(s.Pull(ctx, "other"+pinned, nil))
}

func TestAPullDownloadsOnlyIfTheTagHasMoved(t *testing.T) {
	hub := newRegistry(t, nil, "latest")
	s, ctx := newStore(t, hub), t.Context()
	isVersion(t, s, "latest")(s.Pull(ctx, "app", nil))
	downloads := hub.count("GET")
	isVersion(t, s, "latest")(s.Pull(ctx, "app", nil))
	if more := hub.count("GET") - downloads; more > 0 {
		t.Errorf("an unchanged image cost %d downloads", more)
	}
	hub.push("latest", build(t, "newer"))
	isVersion(t, s, "newer")(s.Pull(ctx, "app", nil))
	isVersion(t, s, "newer")(s.Find(ctx, "app"))
}

func TestAFailedPullSaysWhatEachSourceSaid(t *testing.T) {
	mirror := newRegistry(t, nil)
	origin := newRegistry(t, func(w http.ResponseWriter, _ *http.Request) bool {
		http.Error(w, strings.Repeat("go\naway ", 1000), http.StatusForbidden)
		return false
	})
	s := newStore(t)
	s.config.Mirrors[origin.host] = []string{"http://" + mirror.host}
	_, err := s.Pull(t.Context(), origin.host+"/app:1", []*corev1.Secret{dockerConfig("junk")})
	fails(t, err, `failed to pull and unpack image "`+origin.host+`/app:1": mirror `+mirror.host+": not found; "+origin.host+": ")
	fails(t, err, "403 Forbidden")
	fails(t, err, `imagePullSecret "login" was ignored`)
}

func TestEachLoginIsTriedInTurnAndOnlyAtItsOwnHost(t *testing.T) {
	for name, guard := range map[string]func(http.ResponseWriter, *http.Request) bool{"basic": basicAuth, "bearer": bearerAuth} {
		t.Run(name, func(t *testing.T) {
			mirror, origin := newRegistry(t, guard, "1"), newRegistry(t, guard, "1")
			s, ctx, image := newStore(t), t.Context(), origin.host+"/team/app:1"
			s.config.Mirrors[origin.host] = []string{"http://" + mirror.host}
			wrong, right := loginAt(origin.host, "bob", "guess"), loginAt(origin.host, "alice", "sesame")

			_, err := s.Pull(ctx, image, []*corev1.Secret{wrong})
			fails(t, err, "401 Unauthorized")
			isVersion(t, s, "1")(s.Pull(ctx, image, []*corev1.Secret{wrong, right}))
			if mirror.count("alice")+mirror.count("bob") > 0 {
				t.Error("the mirror was given the registry's logins")
			}
			_, err = s.Pull(ctx, image, nil) // being on the node is no proof of access
			fails(t, err, "authoriz")
		})
	}
}

func TestALoginDoesNotFollowARedirect(t *testing.T) {
	elsewhere := newRegistry(t, basicAuth, "1")
	_, port := splitPort(elsewhere.host)
	origin := newRegistry(t, func(w http.ResponseWriter, r *http.Request) bool {
		if basicAuth(w, r) {
			http.Redirect(w, r, "http://localhost:"+port+r.URL.Path, http.StatusTemporaryRedirect)
		}
		return false
	})
	_, err := newStore(t).Pull(t.Context(), origin.host+"/app:1", []*corev1.Secret{loginAt(origin.host, "alice", "sesame")})
	if err == nil || elsewhere.count("HEAD") == 0 || elsewhere.count("alice") > 0 {
		t.Errorf("got %v; the other host saw the login %d times", err, elsewhere.count("alice"))
	}
}

func TestAPullInFlightIsNotSharedWithOtherLogins(t *testing.T) {
	arrived, release := make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() { close(arrived); <-release })
	origin := newRegistry(t, func(w http.ResponseWriter, r *http.Request) bool {
		allowed := basicAuth(w, r)
		if allowed {
			hold()
		}
		return allowed
	}, "1")
	s, image := newStore(t), origin.host+"/app:1"
	pulled := make(chan error)
	for range 5 {
		go func() {
			_, err := s.Pull(t.Context(), image, []*corev1.Secret{loginAt(origin.host, "alice", "sesame")})
			pulled <- err
		}()
	}
	<-arrived
	_, err := s.Pull(t.Context(), image, nil)
	fails(t, err, "pull access denied")
	close(release)
	for range 5 {
		must(t, <-pulled)
	}
	if n := origin.count("GET " + build(t, "1").Layer.Digest.String()); n != 1 {
		t.Errorf("the layer was downloaded %d times", n)
	}
}

func TestAStalledDownloadFailsAndTheNextPullSucceeds(t *testing.T) {
	layer := build(t, "1").Layer.Digest.String()
	stalling := newRegistry(t, func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, layer) {
			return true
		}
		_, _ = w.Write([]byte("ver")) // how the layer begins
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		return false
	}, "1")
	s := newStore(t)
	s.transport = newTransport(time.Second)
	_, err := s.Pull(t.Context(), stalling.host+"/app:1", nil)
	fails(t, err, "stalled: the registry sent nothing for 1s")

	s.transport = newTransport(stallTimeout)
	isVersion(t, s, "1")(s.Pull(t.Context(), newRegistry(t, nil, "1").host+"/app:1", nil))
}

func TestAMirrorsCorruptLayerDoesNotSpoilTheNextSource(t *testing.T) {
	image := build(t, "1")
	image.Blobs[image.Layer.Digest][0]++
	corrupt := newRegistry(t, nil)
	corrupt.push("1", image)
	s := newStore(t, corrupt, newRegistry(t, nil, "1"))
	isVersion(t, s, "1")(s.Pull(t.Context(), "app:1", nil))
}

func TestOnlyThisPlatformOfAnIndexIsNeeded(t *testing.T) {
	hub := newRegistry(t, nil)
	hub.push("pulled", multiPlatform(t, "pulled"))
	s := newStore(t, hub)
	isVersion(t, s, "pulled")(s.Pull(t.Context(), "app:pulled", nil))
	_, err := s.Import(t.Context(), archiveOf(t, multiPlatform(t, "imported"), "app:imported"))
	must(t, err)
	must(t, s.sweep(t.Context()))
	isVersion(t, s, "imported")(s.Find(t.Context(), "app:imported"))
}

func TestAFlightLastsAsLongAsAnyoneWaitsForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shared flights
		var runs []context.Context
		join := func() context.CancelFunc {
			ctx, leave := context.WithCancel(t.Context())
			go func() {
				_ = shared.do(ctx, "key", func(ctx context.Context) error { runs = append(runs, ctx); <-ctx.Done(); return nil })
			}()
			synctest.Wait()
			return func() { leave(); synctest.Wait() }
		}
		first, second := join(), join()
		if first(); len(runs) != 1 || runs[0].Err() != nil {
			t.Fatalf("with one caller left, the runs are %v", runs)
		}
		if second(); runs[0].Err() == nil {
			t.Error("the run went on with no caller left")
		}
		if join()(); len(runs) != 2 {
			t.Error("a later caller got no run of its own")
		}
	})
}
