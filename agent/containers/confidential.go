package containers

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/containerd/containerd/api/types/runc/options"
	"github.com/containerd/containerd/v2/core/containers"
	"github.com/containerd/typeurl/v2"
	"github.com/opencontainers/runtime-spec/specs-go"
)

// containerd starts a container from the spec in its database, on disk. For a container with Secrets in its
// environment, that spec is left incomplete, and this script stands in for runc to supply the whole one from memory.
const confidentialRunc = `#!/bin/sh
# Written by Wake. Gives runc a container's whole spec, which containerd is not told because it holds Secrets.
previous=
for argument; do
	if [ "$previous" = --bundle ]; then
		cp %s/"${argument##*/}"/` + specFile + ` "$argument/config.json" || exit
	fi
	previous=$argument
done
exec runc "$@"
`

func (r *Runtime) confidentialRuncPath() string {
	return filepath.Join(r.config.Dir, "confidential-runc")
}

// installConfidentialRunc replaces the script in one step, since the shims of running containers may call it at any time.
func (r *Runtime) installConfidentialRunc() error {
	path := r.confidentialRuncPath()
	script := fmt.Sprintf(confidentialRunc, "'"+strings.ReplaceAll(r.runDir(""), "'", `'\''`)+"'")
	if installed, err := os.ReadFile(path); err == nil && string(installed) == script {
		return nil
	}
	err := os.WriteFile(path+".new", []byte(script), 0o700)
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		return fmt.Errorf("cannot install %s: %w", path, err)
	}
	return nil
}

// conceal gives record a spec without the environment and arguments, and the means to run all the same.
func (r *Runtime) conceal(record *containers.Container, spec specs.Spec) (err error) {
	process := *spec.Process
	process.Env, process.Args, spec.Process = nil, nil, &process
	if record.Spec, err = typeurl.MarshalAny(&spec); err != nil {
		return err
	}
	record.Runtime.Options, err = typeurl.MarshalAny(&options.Options{BinaryName: r.confidentialRuncPath()})
	return err
}
