package admission_test

import (
	"fmt"
	"net/netip"
	"regexp"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/admission"
	"wake/reactors/loop/looptest"
)

func TestServiceAllocation(t *testing.T) {
	w := looptest.New(t)
	w.Put(&corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "holder"},
		Spec:       decode[corev1.ServiceSpec](t, "{type: NodePort, clusterIP: 10.96.0.50, ports: [{port: 80, nodePort: 30080}]}"),
	})
	services, err := admission.NewServices(func() *view.View { return w.View }, netip.MustParsePrefix("10.96.0.0/16"))
	if err != nil {
		t.Fatal(err)
	}
	const local = "type: LoadBalancer, externalTrafficPolicy: Local, "
	for _, c := range []struct{ name, spec, want string }{
		{"web", "ports: [{port: 80}]", `^\[10\.96\.[1-9]\d*\.\d+\] SingleStack \[IPv4\] \[0\] 0$`},
		{"web", "clusterIP: 10.96.0.51", `^\[10.96.0.51\]`},
		{"holder", "clusterIP: 10.96.0.50", `^\[10.96.0.50\]`},
		{"kubernetes", "clusterIP: 10.96.0.1", `^\[10.96.0.1\]`},
		{"web", "clusterIP: 10.96.0.1", `^spec.clusterIPs: .*already allocated`},
		{"web", "clusterIP: 10.96.0.10", `^spec.clusterIPs: .*cluster DNS`},
		{"web", "clusterIP: 10.96.0.50", `^spec.clusterIPs: .*already allocated`},
		{"web", "clusterIP: 10.97.0.5", `^spec.clusterIPs: .*not in the valid range`},
		{"web", "clusterIP: 10.96.255.255", `^spec.clusterIPs: .*not in the valid range`},
		{"web", "clusterIP: 'fd00::5'", `^spec.clusterIPs\[0\]: .*only IPv4`},
		{"web", "clusterIP: None, selector: {app: web}", `^\[None\] SingleStack \[IPv4\]`},
		{"web", "clusterIP: None", `^\[None\] RequireDualStack \[IPv4 IPv6\]`},
		{"web", "ipFamilyPolicy: PreferDualStack", `PreferDualStack \[IPv4\]`},
		{"web", "ipFamilyPolicy: RequireDualStack", `^spec.ipFamilyPolicy: `},
		{"web", "ipFamilies: [IPv6]", `^spec.ipFamilies\[0\]: `},
		{"web", "type: NodePort, ports: [{port: 80}, {port: 81, nodePort: 30081}]", `\[3\d{4} 30081\] 0$`},
		{"web", "type: NodePort, ports: [{port: 53}, {port: 53, protocol: UDP, nodePort: 30053}]", `\[30053 30053\] 0$`},
		{"web", "type: NodePort, ports: [{port: 80, nodePort: 30080}]", `^spec.ports\[0\].nodePort: .*already allocated`},
		{"web", "type: NodePort, ports: [{port: 80, nodePort: 8080}]", `^spec.ports\[0\].nodePort: .*30000-32767`},
		{"web", "type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]", `\[0\] 0$`},
		{"web", local + "ports: [{port: 80}]", `\[3\d{4}\] 3\d{4}$`},
		{"web", local + "healthCheckNodePort: 30080", `^spec.healthCheckNodePort: .*already allocated`},
		{"web", local + "healthCheckNodePort: 30001, ports: [{port: 80, nodePort: 30001}]", `^spec.healthCheckNodePort: .*already allocated`},
	} {
		svc := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: c.name}, Spec: decode[corev1.ServiceSpec](t, "{"+c.spec+"}")}
		errs, spec := services.Allocate(svc, nil), &svc.Spec
		var ports []int32
		for _, port := range spec.Ports {
			ports = append(ports, port.NodePort)
		}
		got := fmt.Sprintf("%v %v %v %v %v", spec.ClusterIPs, *spec.IPFamilyPolicy, spec.IPFamilies, ports, spec.HealthCheckNodePort)
		if len(errs) > 0 {
			got = errs.ToAggregate().Error()
		}
		if !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%s {%s}: got %q, want /%s/", c.name, c.spec, got, c.want)
		}
	}
}

func TestTheServiceRangeMustBeUsable(t *testing.T) {
	for _, cidr := range []netip.Prefix{{}, netip.MustParsePrefix("fd00::/112"), netip.MustParsePrefix("10.96.0.0/30")} {
		if _, err := admission.NewServices(view.Empty, cidr); err == nil {
			t.Errorf("%s was accepted", cidr)
		}
	}
}
