// Package csidriver is the node's half of a small CSI driver, with its registrar, for Wake's own tests.
//
// A volume is a directory that it bind-mounts. It prints each call that changes a mount, and fails the one that a volume's
// attribute "fail" names. It does not mount twice, and it is strict about the order of calls.
package csidriver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	spec "github.com/container-storage-interface/spec/lib/go/csi"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
)

// Name is the driver's, and Zone the label of its topology, whose value is always "a".
const (
	Name = "disk.wake.test"
	Zone = Name + "/zone"
)

// Driver serves one node.
type Driver struct {
	spec.UnimplementedNodeServer
	registration.UnimplementedRegistrationServer

	NodeID string
	// Socket is where it listens, and Endpoint the same as the host sees it. Registry is the folder of the registrar's socket.
	Socket, Endpoint, Registry string
	// Data holds the volumes.
	Data string
	// Calls gets a line for each call.
	Calls io.Writer
}

// Serve answers until ctx ends, and then removes its sockets.
func (d *Driver) Serve(ctx context.Context) error {
	server, failures := grpc.NewServer(), make(chan error, 2)
	defer server.Stop()
	spec.RegisterNodeServer(server, d)
	registration.RegisterRegistrationServer(server, d)
	for _, path := range []string{d.Socket, filepath.Join(d.Registry, Name+"-reg.sock")} {
		_ = os.Remove(path) // one that was killed leaves it
		listener, err := new(net.ListenConfig).Listen(ctx, "unix", path)
		if err != nil {
			return err
		}
		defer listener.Close()
		go func() { failures <- server.Serve(listener) }()
	}
	select {
	case err := <-failures:
		return err
	case <-ctx.Done():
		return nil
	}
}

// GetInfo is the registrar's.
func (d *Driver) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{Type: registration.CSIPlugin, Name: Name, Endpoint: d.Endpoint, SupportedVersions: []string{"1.0.0"}}, nil
}

// NotifyRegistrationStatus is the registrar's.
func (d *Driver) NotifyRegistrationStatus(_ context.Context, s *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	fmt.Fprintln(d.Calls, strings.TrimSpace(fmt.Sprintf("registered %t %s", s.GetPluginRegistered(), s.GetError())))
	return &registration.RegistrationStatusResponse{}, nil
}

// NodeGetInfo allows eight volumes.
func (d *Driver) NodeGetInfo(context.Context, *spec.NodeGetInfoRequest) (*spec.NodeGetInfoResponse, error) {
	return &spec.NodeGetInfoResponse{NodeId: d.NodeID, MaxVolumesPerNode: 8, AccessibleTopology: &spec.Topology{Segments: map[string]string{Zone: "a"}}}, nil
}

// NodeGetCapabilities asks for staging.
func (d *Driver) NodeGetCapabilities(context.Context, *spec.NodeGetCapabilitiesRequest) (*spec.NodeGetCapabilitiesResponse, error) {
	stages := &spec.NodeServiceCapability_Rpc{Rpc: &spec.NodeServiceCapability_RPC{Type: spec.NodeServiceCapability_RPC_STAGE_UNSTAGE_VOLUME}}
	return &spec.NodeGetCapabilitiesResponse{Capabilities: []*spec.NodeServiceCapability{{Type: stages}}}, nil
}

// NodeStageVolume mounts the volume's directory for the node.
func (d *Driver) NodeStageVolume(_ context.Context, r *spec.NodeStageVolumeRequest) (*spec.NodeStageVolumeResponse, error) {
	fmt.Fprintln(d.Calls, "stage", r.GetVolumeId(), r.GetPublishContext(), r.GetSecrets(), r.GetVolumeCapability().GetMount().GetMountFlags())
	if r.GetVolumeContext()["fail"] == "stage" {
		return nil, status.Error(codes.Internal, "the disk is on fire")
	}
	dir := filepath.Join(d.Data, r.GetVolumeId())
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	return &spec.NodeStageVolumeResponse{}, bind(dir, r.GetStagingTargetPath(), false)
}

// NodePublishVolume mounts a staged volume for a pod. One inside the pod's spec is a tmpfs.
func (d *Driver) NodePublishVolume(_ context.Context, r *spec.NodePublishVolumeRequest) (*spec.NodePublishVolumeResponse, error) {
	told, target := r.GetVolumeContext(), r.GetTargetPath()
	id, inline := r.GetVolumeId(), told["csi.storage.k8s.io/ephemeral"] == "true"
	if inline {
		id = "inline"
	}
	fmt.Fprintln(d.Calls, "publish", id, told["csi.storage.k8s.io/pod.name"], r.GetSecrets(), r.GetReadonly())
	switch told["fail"] {
	case "publish":
		return nil, status.Error(codes.Internal, "the disk is on fire")
	case "slowly":
		return nil, status.Error(codes.DeadlineExceeded, "the disk is spinning up")
	}
	if err := os.Mkdir(target, 0o750); err != nil && !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	if !inline {
		if !mounted(r.GetStagingTargetPath()) {
			return nil, status.Error(codes.FailedPrecondition, "the volume is not staged")
		}
		return &spec.NodePublishVolumeResponse{}, bind(r.GetStagingTargetPath(), target, r.GetReadonly())
	}
	if !mounted(target) {
		if err := unix.Mount("tmpfs", target, "tmpfs", 0, ""); err != nil {
			return nil, err
		}
	}
	content := told["greeting"] + told["csi.storage.k8s.io/serviceAccount.tokens"]
	return &spec.NodePublishVolumeResponse{}, os.WriteFile(filepath.Join(target, "told"), []byte(content), 0o644) //nolint:gosec // for any pod's user
}

// NodeUnpublishVolume undoes NodePublishVolume.
func (d *Driver) NodeUnpublishVolume(_ context.Context, r *spec.NodeUnpublishVolumeRequest) (*spec.NodeUnpublishVolumeResponse, error) {
	id := r.GetVolumeId()
	if strings.HasPrefix(id, "csi-") {
		id = "inline"
	}
	fmt.Fprintln(d.Calls, "unpublish", id)
	return &spec.NodeUnpublishVolumeResponse{}, unbind(r.GetTargetPath())
}

// NodeUnstageVolume undoes NodeStageVolume.
func (d *Driver) NodeUnstageVolume(_ context.Context, r *spec.NodeUnstageVolumeRequest) (*spec.NodeUnstageVolumeResponse, error) {
	fmt.Fprintln(d.Calls, "unstage", r.GetVolumeId())
	return &spec.NodeUnstageVolumeResponse{}, unbind(r.GetStagingTargetPath())
}

func mounted(path string) bool {
	is, err := mountinfo.Mounted(path)
	return is && err == nil
}

func bind(source, target string, readOnly bool) error {
	if mounted(target) {
		return nil
	}
	if err := unix.Mount(source, target, "", unix.MS_BIND, ""); err != nil || !readOnly {
		return err
	}
	return unix.Mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, "")
}

func unbind(path string) error {
	if !mounted(path) {
		return nil
	}
	return unix.Unmount(path, 0)
}
