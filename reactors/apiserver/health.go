package apiserver

import (
	"io"
	"net/http"
	"runtime"
	"runtime/debug"

	"k8s.io/apimachinery/pkg/version"
)

// The release of Kubernetes whose behaviour Wake has. Clients and charts choose what to send by it.
const kubernetesMajor, kubernetesMinor = "1", "34"

// versionInfo puts Wake's own version in the build metadata, which version constraints ignore.
func versionInfo(wake string) version.Info {
	info := version.Info{
		Major: kubernetesMajor, Minor: kubernetesMinor,
		GitVersion: "v" + kubernetesMajor + "." + kubernetesMinor + ".0+wake." + wake,
		GoVersion:  runtime.Version(), Compiler: runtime.Compiler, Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			switch setting.Key {
			case "vcs.revision":
				info.GitCommit = setting.Value
			case "vcs.time":
				info.BuildDate = setting.Value
			}
		}
	}
	return info
}

func healthRoutes(ready func() error) map[string]http.Handler {
	alive := func() error { return nil }
	return map[string]http.Handler{"/livez": probe(alive), "/readyz": probe(ready), "/healthz": probe(ready)}
}

func probe(check func() error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(w, "ok") // a client that has left needs no answer
	})
}
