package podnet

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"github.com/containernetworking/cni/libcni"
	cnitypes "github.com/containernetworking/cni/pkg/types/100"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/schemas/core"
)

const networkName = "wake"

// attachment is all that the plugins are told about a pod, both to add it and to delete it.
type attachment struct {
	UID       types.UID    `json:"uid"`
	Namespace string       `json:"namespace"` // the path at which the network namespace is pinned
	Range     netip.Prefix `json:"range"`
	MTU       int          `json:"mtu"`
	HostPorts []hostPort   `json:"hostPorts,omitempty"`
}

// hostPort is one of the portmap plugin's portMappings.
type hostPort struct {
	HostIP        string `json:"hostIP,omitempty"`
	HostPort      int32  `json:"hostPort"`
	ContainerPort int32  `json:"containerPort"`
	Protocol      string `json:"protocol"`
}

func hostPorts(pod *corev1.Pod) []hostPort {
	sidecars := slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), func(c corev1.Container) bool { return !core.IsSidecar(&c) })
	var all []hostPort
	for _, c := range slices.Concat(sidecars, pod.Spec.Containers) {
		for _, port := range c.Ports {
			mapping := hostPort{HostPort: port.HostPort, ContainerPort: port.ContainerPort, Protocol: "tcp"}
			if port.Protocol == corev1.ProtocolUDP || port.Protocol == corev1.ProtocolSCTP {
				mapping.Protocol = strings.ToLower(string(port.Protocol))
			}
			ip, err := netip.ParseAddr(port.HostIP)
			if err == nil && !ip.IsUnspecified() {
				mapping.HostIP = ip.WithZone("").String()
			}
			if port.HostPort > 0 && (err == nil || port.HostIP == "") {
				all = append(all, mapping)
			}
		}
	}
	return all
}

// invocation is the arguments of libcni for one pod.
type invocation struct {
	cni     *libcni.CNIConfig
	plugins *libcni.NetworkConfigList
	runtime *libcni.RuntimeConf
}

// invoke leaves to the plugins only what is particular to the pod. The gateway, masquerade and loopback would
// each cost it more processes or more calls.
func (all attachments) invoke(a attachment) (invocation, error) {
	type object = map[string]any
	plugins := []object{{
		"type": "bridge", "bridge": Bridge, "mtu": a.MTU, "hairpinMode": true,
		"ipam": object{
			"type": "host-local", "dataDir": all.leaseRoot(),
			"ranges": [][]object{{{"subnet": a.Range.Masked()}}},
			"routes": []object{{"dst": "0.0.0.0/0"}},
		},
	}}
	if len(a.HostPorts) > 0 {
		plugins = append(plugins, object{
			"type": "portmap", "capabilities": object{"portMappings": true}, "externalSetMarkChain": markChain,
		})
	}
	// 0.4.0 is the last version that the plugins of every distribution speak.
	encoded, err := json.Marshal(object{"cniVersion": "0.4.0", "name": networkName, "plugins": plugins})
	if err != nil {
		return invocation{}, err
	}
	list, err := libcni.ConfListFromBytes(encoded)
	if err != nil {
		return invocation{}, err
	}
	dir, err := PluginDir()
	if err != nil {
		return invocation{}, err
	}
	return invocation{
		cni:     libcni.NewCNIConfigWithCacheDir([]string{dir}, filepath.Join(all.dir, "cache"), nil),
		plugins: list,
		runtime: &libcni.RuntimeConf{
			ContainerID: string(a.UID), NetNS: a.Namespace, IfName: podLink, CapabilityArgs: object{"portMappings": a.HostPorts},
		},
	}, nil
}

func (i invocation) add(ctx context.Context) (netip.Addr, error) {
	answer, err := i.cni.AddNetworkList(ctx, i.plugins, i.runtime)
	if err != nil {
		return netip.Addr{}, fmt.Errorf("cannot connect the pod to %s: %w", Bridge, err)
	}
	result, err := cnitypes.NewResultFromResult(answer)
	if err != nil {
		return netip.Addr{}, fmt.Errorf("cannot read the answer of the CNI plugins: %w", err)
	}
	for _, ip := range result.IPs {
		if address, ok := netip.AddrFromSlice(ip.Address.IP.To4()); ok {
			return address, nil
		}
	}
	return netip.Addr{}, fmt.Errorf("the CNI plugins gave pod %s no address", i.runtime.ContainerID)
}

// repeatLast runs the last plugin again, on what the others had made.
func (i invocation) repeatLast(ctx context.Context) error {
	made, err := i.cni.GetNetworkListCachedResult(i.plugins, i.runtime)
	if err != nil || made == nil {
		return err
	}
	last, err := libcni.InjectConf(i.plugins.Plugins[len(i.plugins.Plugins)-1],
		map[string]any{"name": i.plugins.Name, "cniVersion": i.plugins.CNIVersion, "prevResult": made})
	if err == nil {
		_, err = i.cni.AddNetwork(ctx, last, i.runtime)
	}
	if err != nil {
		return fmt.Errorf("cannot open the host ports of pod %s again: %w", i.runtime.ContainerID, err)
	}
	return nil
}

func (i invocation) delete(ctx context.Context) error {
	if err := i.cni.DelNetworkList(ctx, i.plugins, i.runtime); err != nil {
		return fmt.Errorf("cannot disconnect pod %s from %s: %w", i.runtime.ContainerID, Bridge, err)
	}
	return nil
}
