package networking

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// NetworkPolicies is the NetworkPolicy kind. Package reach says what one means.
var NetworkPolicies = kind.Define[networkingv1.NetworkPolicyList](kind.Definition[*networkingv1.NetworkPolicy]{
	Names: kind.Names{
		GVK: networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy"), Plural: "networkpolicies", Namespaced: true,
		ShortNames: []string{"netpol"},
	},
	Rules: kind.Rules[*networkingv1.NetworkPolicy]{
		Default:       defaultPolicy,
		PrepareCreate: func(p *networkingv1.NetworkPolicy) { p.Generation = 1 },
		PrepareUpdate: func(p, old *networkingv1.NetworkPolicy) {
			if !equality.Semantic.DeepEqual(&p.Spec, &old.Spec) {
				p.Generation = old.Generation + 1
			}
		},
		Validate: validatePolicy,
		ValidateUpdate: func(p, old *networkingv1.NetworkPolicy) field.ErrorList {
			return check.Update(&p.ObjectMeta, &old.ObjectMeta, validatePolicy(p)...).Faults()
		},
		Warn: warnPolicy,
		Cells: func(p *networkingv1.NetworkPolicy, now time.Time) []any {
			return []any{p.Name, metav1.FormatLabelSelector(&p.Spec.PodSelector), table.AgeOf(p, now)}
		},
		Facets:  func(p *networkingv1.NetworkPolicy) kind.Facets { return kind.Facets{Spec: p.Generation} },
		Indexes: policyIndexes,
	},
	Columns: []table.Column{table.Name, table.Text("Pod-Selector", "The pods that the policy isolates."), table.Age},
})

// LooksAbroad is the index term of the policies whose rules may depend on pods of other namespaces.
const LooksAbroad = "looks abroad"

// PolicyRule is an ingress or an egress rule. A list that is empty stands for all peers, or all ports.
type PolicyRule struct {
	Peers []networkingv1.NetworkPolicyPeer
	Ports []networkingv1.NetworkPolicyPort
}

// PolicyDirections are the ways in which a policy may isolate a pod.
var PolicyDirections = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress}

// PolicyRules lists the rules that are written for a direction, whether or not policyTypes puts them in force.
func PolicyRules(p *networkingv1.NetworkPolicy, direction networkingv1.PolicyType) (rules []PolicyRule) {
	if direction == networkingv1.PolicyTypeIngress {
		for _, r := range p.Spec.Ingress {
			rules = append(rules, PolicyRule{r.From, r.Ports})
		}
		return rules
	}
	for _, r := range p.Spec.Egress {
		rules = append(rules, PolicyRule{r.To, r.Ports})
	}
	return rules
}

// IsNamedPort reports whether a port is given by name, so that its number depends on the pod that is called.
func IsNamedPort(port networkingv1.NetworkPolicyPort) bool {
	return port.Port != nil && port.Port.Type == intstr.String
}

func defaultPolicy(p *networkingv1.NetworkPolicy) {
	for _, direction := range PolicyDirections {
		for _, rule := range PolicyRules(p, direction) {
			for i, port := range rule.Ports {
				if port.Protocol == nil {
					rule.Ports[i].Protocol = new(corev1.ProtocolTCP)
				}
			}
		}
	}
	if len(p.Spec.PolicyTypes) == 0 {
		p.Spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}
		if len(p.Spec.Egress) > 0 {
			p.Spec.PolicyTypes = append(p.Spec.PolicyTypes, networkingv1.PolicyTypeEgress)
		}
	}
}

func policyIndexes(p *networkingv1.NetworkPolicy) []string {
	selectsNamespaces := func(peer networkingv1.NetworkPolicyPeer) bool { return peer.NamespaceSelector != nil }
	for _, direction := range p.Spec.PolicyTypes {
		for _, rule := range PolicyRules(p, direction) {
			callsByName := direction == networkingv1.PolicyTypeEgress && slices.ContainsFunc(rule.Ports, IsNamedPort)
			if callsByName || slices.ContainsFunc(rule.Peers, selectsNamespaces) {
				return []string{LooksAbroad}
			}
		}
	}
	return nil
}
