package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"wake/events/durable"
	"wake/ops/pki"
)

// The names of Wake's entries in a kubeconfig, and the administrator's name on the log.
const (
	contextName = "wake"
	adminEntry  = "wake-admin"
	adminUser   = "admin"
)

// DefaultKubeconfig is the file that clients use when given none: ~/.wake/kubeconfig, or else the system's.
// It is never ~/.kube/config, so that no command meant for Wake reaches another cluster.
func DefaultKubeconfig() string {
	if home, err := os.UserHomeDir(); err == nil {
		own := filepath.Join(home, ".wake", kubeconfigFile)
		if _, err := os.Stat(own); err == nil {
			return own
		}
	}
	return filepath.Join(systemDataDir, kubeconfigFile)
}

// writeKubeconfig puts an administrator's credentials in the kubeconfig, and keeps whatever else is there.
func writeKubeconfig(c config, keys *pki.Keys) error {
	path := c.kubeconfig
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	uid, gid := owner(path)
	file := api.NewConfig()
	content, err := os.ReadFile(path)
	if err == nil {
		file, err = clientcmd.Load(content)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is there already, and cannot be read as a kubeconfig: %w", path, err)
	}

	cert, key, err := keys.Client(adminUser, user.SystemPrivilegedGroup)
	if err != nil {
		return err
	}
	file.Clusters[contextName] = &api.Cluster{Server: "https://" + c.api.String(), CertificateAuthorityData: keys.CAPEM}
	file.AuthInfos[adminEntry] = &api.AuthInfo{ClientCertificateData: cert, ClientKeyData: key}
	file.Contexts[contextName] = cmp.Or(file.Contexts[contextName], &api.Context{Cluster: contextName, AuthInfo: adminEntry})
	file.CurrentContext = cmp.Or(file.CurrentContext, contextName)

	if content, err = clientcmd.Write(*file); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := durable.WriteFile(path, content); err != nil || os.Geteuid() != 0 {
		return err
	}
	return os.Lchown(path, uid, gid)
}

// owner is who should have a file: its present owner, or else whoever ran sudo.
func owner(path string) (uid, gid int) {
	if info, err := os.Stat(path); err == nil {
		if stat := info.Sys().(*syscall.Stat_t); stat.Uid != 0 {
			return int(stat.Uid), int(stat.Gid)
		}
	}
	uid, _ = strconv.Atoi(os.Getenv("SUDO_UID")) // without sudo, root
	gid, _ = strconv.Atoi(os.Getenv("SUDO_GID"))
	return uid, gid
}
