package schemas_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"wake/schemas/apps"
	"wake/schemas/coordination"
	"wake/schemas/core"
	"wake/schemas/discovery"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/storage"
)

// object makes a defaulted object of the fields in a line of YAML.
func object(t *testing.T, k *kind.Kind, fields string) kind.Object {
	t.Helper()
	obj := k.New()
	must(t, yaml.UnmarshalStrict([]byte("{"+fields+"}"), obj))
	obj.SetName("a")
	if k.Namespaced {
		obj.SetNamespace("a")
	}
	k.Default(obj)
	return obj
}

func TestWarningsNameWhatWakeDoesNotActOn(t *testing.T) {
	pods, services := core.Pods.Kind, core.Services.Kind
	const first = "spec.containers[0]."
	for _, c := range []struct {
		kind   *kind.Kind
		fields string
		want   []string
	}{
		{pods, `spec: {os: {name: linux}, hostUsers: true, securityContext: {seLinuxOptions: {}, fsGroupChangePolicy: Always},
			volumes: [{emptyDir: {medium: Memory, sizeLimit: 1Gi}}, {hostPath: {}}, {projected: {sources: [{serviceAccountToken: {}}]}}],
			tolerations: [{key: node.kubernetes.io/not-ready, tolerationSeconds: 300}], initContainers: [{restartPolicy: Always}],
			containers: [{resources: {limits: {cpu: 1m, memory: 1.5Gi}}, securityContext: {appArmorProfile: {type: Unconfined}}}]}`, nil},
		{pods, `spec: {runtimeClassName: a, hostUsers: false, os: {name: windows}, resources: {limits: {cpu: 1}}}`,
			[]string{"spec.runtimeClassName", "spec.hostUsers", "spec.os", "spec.resources"}},
		{pods, `spec: {priorityClassName: a, resourceClaims: [{}], schedulingGroup: {}, tolerations: [{tolerationSeconds: 1}]}`,
			[]string{"spec.resourceClaims", "spec.schedulingGroup"}},
		{pods, `spec: {securityContext: {seLinuxOptions: {level: a}, appArmorProfile: {type: RuntimeDefault}}}`,
			[]string{"spec.securityContext.seLinuxOptions", "spec.securityContext.appArmorProfile"}},
		{pods, `spec: {volumes: [{persistentVolumeClaim: {}}, {image: {}}, {emptyDir: {sizeLimit: 1}}, {secret: {items: [{}, {user: 1}]}}]}`,
			[]string{"spec.volumes[1].image", "spec.volumes[2].emptyDir.sizeLimit", "spec.volumes[3].secret.items[1].user"}},
		{pods, `spec: {containers: [{volumeDevices: [{}], resizePolicy: [{}], restartPolicyRules: [{action: a}], restartPolicy: Never}]}`,
			[]string{first + "volumeDevices", first + "resizePolicy", first + "restartPolicyRules", first + "restartPolicy"}},
		{pods, `spec: {initContainers: [{restartPolicy: Never}]}`, []string{"spec.initContainers[0].restartPolicy"}},
		{pods, `spec: {containers: [{resources: {limits: {ephemeral-storage: 1}, requests: {memory: 100m}}, env: [{name: A}, {name: A}]}]}`,
			[]string{first + "resources.limits[ephemeral-storage]", first + "resources.requests[memory]", first + "env[1]"}},
		{apps.Deployments.Kind, `spec: {template: {metadata: {annotations: {kubernetes.io/egress-bandwidth: 1M}}, spec: {volumes: [{nfs: {}}]}}}`,
			[]string{"spec.template.metadata.annotations[kubernetes.io/egress-bandwidth]", "spec.template.spec.volumes[0].nfs"}},
		{services, `spec: {type: NodePort, externalTrafficPolicy: Local, sessionAffinity: ClientIP, externalIPs: [192.0.2.1]}`, nil},
		{services, `spec: {trafficDistribution: PreferClose, externalIPs: ["2001:db8::1"]}`, []string{"spec.trafficDistribution", "spec.externalIPs[0]"}},
		{services, `spec: {type: LoadBalancer, loadBalancerIP: a, healthCheckNodePort: 1}`, nil},
		{services, `spec: {loadBalancerIP: a}`, []string{"spec.loadBalancerIP"}},
		{services, `spec: {clusterIP: None, sessionAffinity: ClientIP, externalName: a}`, []string{"spec.externalName", "spec.sessionAffinity"}},
		{discovery.EndpointSlices.Kind, `addressType: FQDN, endpoints: [{hints: {}}, {hints: {}}]`, []string{"addressType", "endpoints[0].hints"}},
		{core.Nodes.Kind, `spec: {taints: [{effect: NoSchedule}, {effect: NoExecute}]}`, nil},
		{core.Secrets.Kind, `type: kubernetes.io/service-account-token`, []string{"type"}},
		{core.Namespaces.Kind, `metadata: {labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/audit: baseline}}`, nil},
		{apps.StatefulSets.Kind, `spec: {updateStrategy: {rollingUpdate: {maxUnavailable: 2}}, volumeClaimTemplates: [{spec: {volumeMode: Block}}]}`,
			[]string{"spec.updateStrategy.rollingUpdate.maxUnavailable", "spec.volumeClaimTemplates[0].spec.volumeMode"}},
		{core.PersistentVolumes.Kind, `spec: {local: {}}`, nil},
		{core.PersistentVolumes.Kind, `spec: {nfs: {}, mountOptions: [a], persistentVolumeReclaimPolicy: Delete}`,
			[]string{"spec.nfs", "spec.mountOptions", "spec.persistentVolumeReclaimPolicy"}},
		{core.PersistentVolumes.Kind, `spec: {csi: {driver: a}, mountOptions: [a], persistentVolumeReclaimPolicy: Delete}`, nil},
		{storage.StorageClasses.Kind, `provisioner: wake/local, allowVolumeExpansion: true, parameters: {a: b}, volumeBindingMode: Immediate`,
			[]string{"allowVolumeExpansion", "parameters", "volumeBindingMode"}},
		{storage.StorageClasses.Kind, `provisioner: kubernetes.io/aws-ebs, parameters: {a: b}`, []string{"provisioner"}},
		{storage.CSIDrivers.Kind, `spec: {seLinuxMount: true, requiresRepublish: true}`, []string{"spec.seLinuxMount"}},
		{core.PersistentVolumeClaims.Kind, `spec: {dataSourceRef: {}, resources: {limits: {storage: 1}}}`, []string{"spec.resources.limits", "spec.dataSourceRef"}},
		{pods, `spec: {volumes: [{ephemeral: {volumeClaimTemplate: {spec: {dataSource: {kind: PersistentVolumeClaim}}}}}]}`,
			[]string{"spec.volumes[0].ephemeral.volumeClaimTemplate.spec.dataSource"}},
		{coordination.Leases.Kind, `spec: {strategy: a}`, []string{"spec.strategy"}},
	} {
		var got []string
		for _, warning := range c.kind.Warn(object(t, c.kind, strings.ReplaceAll(c.fields, "\t", " "))) {
			path, _, _ := strings.Cut(warning, ": ")
			got = append(got, path)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: warned of %q, want %q", c.fields, got, c.want)
		}
	}
}

func TestRefusalsThatTheCorpusCannotHold(t *testing.T) {
	half := strings.Repeat("a", corev1.MaxSecretSize/2+1)
	for _, c := range []struct {
		name         string
		kind         *kind.Kind
		fields, want string
	}{
		{"a ConfigMap over 1 MiB", core.ConfigMaps.Kind, "data: {a: " + half + ", b: " + half + "}", "[]"},
		{"a Secret over 1 MiB", core.Secrets.Kind, "stringData: {a: " + half + ", b: " + half + "}", "data"},
		{"a line break for /etc/hosts", core.Pods.Kind, `spec: {containers: [{name: a, image: a}], hostnameOverride: "a\nb"}`, "spec.hostnameOverride"},
		{"a request with a billion digits", core.Pods.Kind,
			`spec: {containers: [{name: a, image: a, resources: {requests: {cpu: "1e999999999"}, limits: {cpu: 1}}}]}`, "spec.containers[0].resources.requests"},
		{"a name for an ephemeral volume's claim", core.Pods.Kind, `spec: {containers: [{name: a, image: a}], volumes: [{name: a, ephemeral: {volumeClaimTemplate:
  {metadata: {name: a, labels: {a: b}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}}}}}]}`,
			"spec.volumes[0].ephemeral.volumeClaimTemplate.metadata.name"},
		{"a node port used twice", core.Services.Kind,
			"spec: {type: NodePort, ports: [{name: a, port: 1, nodePort: 30001}, {name: b, port: 2, nodePort: 30001}]}", "spec.ports[1].nodePort"},
	} {
		if faults := c.kind.Validate(object(t, c.kind, c.fields)); len(faults) != 1 || faults[0].Field != c.want {
			t.Errorf("%s: got %v, want one fault at %s", c.name, faults, c.want)
		}
	}
}

func TestARefusalDoesNotQuoteASecret(t *testing.T) {
	secret := object(t, core.Secrets.Kind, `type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: hunter2}`)
	if err := core.Secrets.Validate(secret).ToAggregate(); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want a refusal without the value", err)
	}
}

func TestOnlyARunningPodGetsAGracePeriod(t *testing.T) {
	for _, c := range []struct {
		fields    string
		requested *int64
		want      int64
	}{
		{"spec: {nodeName: a}", nil, 30},
		{"spec: {nodeName: a, terminationGracePeriodSeconds: 5}", nil, 5},
		{"spec: {nodeName: a}", new(int64(0)), 0},
		{"spec: {nodeName: a}", new(int64(-1)), 1},
		{"spec: {}", new(int64(9)), 0},
		{"spec: {nodeName: a}, status: {phase: Failed}", new(int64(9)), 0},
	} {
		if got := core.Pods.GracePeriod(object(t, core.Pods.Kind, c.fields), c.requested); got != c.want {
			t.Errorf("%s: got %d s, want %d s", c.fields, got, c.want)
		}
	}
}

func TestClaimsCoverEveryAllocatedValueOnce(t *testing.T) {
	for _, c := range []struct {
		kind   *kind.Kind
		fields string
		want   []string
	}{
		{core.Services.Kind, "spec: {clusterIP: None, ports: [{port: 1}]}", nil},
		{core.Services.Kind, "spec: {clusterIP: 10.96.0.5, healthCheckNodePort: 2, ports: [{nodePort: 1}, {nodePort: 1, protocol: UDP}]}",
			[]string{core.ClusterIPClaim("10.96.0.5"), core.NodePortClaim(1), core.NodePortClaim(2)}},
		{core.Nodes.Kind, "", nil},
		{core.Nodes.Kind, "spec: {podCIDRs: [10.244.1.0/24]}", []string{core.PodCIDRClaim("10.244.1.0/24")}},
	} {
		if got := c.kind.Claims(object(t, c.kind, c.fields)); !slices.Equal(got, c.want) {
			t.Errorf("%s: claims %q, want %q", c.fields, got, c.want)
		}
	}
}

func TestUpdatesAreNamedInTheDomainsWords(t *testing.T) {
	const (
		ready = `status: {conditions: [{type: Ready, status: "True"}]}`
		owned = "metadata: {ownerReferences: [{controller: true}]}"
	)
	for _, c := range []struct {
		kind           *kind.Kind
		old, now, want string
	}{
		{core.Pods.Kind, "", "metadata: {labels: {a: b}}", ""},
		{core.Pods.Kind, "", "spec: {nodeName: a}", event.PodScheduled},
		{core.Pods.Kind, "", "status: {conditions: [{type: PodScheduled, reason: Unschedulable}]}", event.PodUnschedulable},
		{core.Pods.Kind, "", ready, event.PodReady},
		{core.Pods.Kind, ready, "", event.PodNotReady},
		{core.Pods.Kind, ready, "status: {phase: Failed}", event.PodFailed},
		{core.Pods.Kind, "", owned, event.Adopted},
		{core.Nodes.Kind, "", "spec: {unschedulable: true}", event.NodeCordoned},
		{core.Nodes.Kind, ready, "", event.NodeNotReady},
		{apps.Deployments.Kind, "", "spec: {replicas: 2}", event.DeploymentScaled},
		{apps.Deployments.Kind, "", "spec: {replicas: 2, template: {spec: {hostname: a}}}", event.DeploymentRevised},
		{apps.Deployments.Kind, "spec: {paused: true}", "", event.DeploymentResumed},
		{apps.ReplicaSets.Kind, "", "spec: {replicas: 0}", event.ReplicaSetScaled},
		{apps.ReplicaSets.Kind, owned, "", event.Released},
	} {
		if got := c.kind.EventType(object(t, c.kind, c.now), object(t, c.kind, c.old)); got != c.want {
			t.Errorf("%s from {%s} to {%s}: got %q, want %q", c.kind.GVK.Kind, c.old, c.now, got, c.want)
		}
	}
}
