package core

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"

	"wake/schemas/check"
	"wake/schemas/podspec"
)

func validateNode(node *corev1.Node) field.ErrorList {
	root := check.ClusterWide(&node.ObjectMeta, apivalidation.NameIsDNSSubdomain)
	checkTaints(root.Child("metadata", "taints"), node.Spec.Taints) // not spec.taints, which is how Kubernetes reports them
	checkQuantities(root.Child("status", "capacity"), node.Status.Capacity)
	checkQuantities(root.Child("status", "allocatable"), node.Status.Allocatable)
	for i, cidr := range node.Spec.PodCIDRs {
		root.Child("spec", "podCIDRs").Index(i).CIDR(cidr)
	}
	root.Child("spec", "podCIDRs").OneOfEachFamily(node.Spec.PodCIDRs)
	return root.Faults()
}

func checkTaints(list check.Field, taints []corev1.Taint) {
	seen := sets.New[string]()
	for i, taint := range taints {
		f := list.Index(i)
		f.Child("key").Is(taint.Key, validation.IsQualifiedName)
		f.Child("value").Is(taint.Value, validation.IsValidLabelValue)
		podspec.CheckTaintEffect(f.Child("effect"), taint.Effect)
		check.Unique(f, seen, taint.Key+":"+string(taint.Effect))
	}
}

func checkQuantities(f check.Field, list corev1.ResourceList) {
	for _, name := range check.Keys(list) {
		podspec.CheckQuantity(f.Child(string(name)), name, list[name])
	}
}

func validateNodeUpdate(node, old *corev1.Node) field.ErrorList {
	root := check.Update(&node.ObjectMeta, &old.ObjectMeta, validateNode(node)...)
	if len(old.Spec.PodCIDRs) > 0 && !slices.Equal(node.Spec.PodCIDRs, old.Spec.PodCIDRs) {
		root.Child("spec", "podCIDRs").Forbidden("may not change once set")
	}
	if old.Spec.ProviderID != "" && node.Spec.ProviderID != old.Spec.ProviderID {
		root.Child("spec", "providerID").Forbidden("may not change once set")
	}
	addresses := sets.New[corev1.NodeAddress]()
	for i, address := range node.Status.Addresses {
		check.Unique(root.Child("status", "addresses").Index(i), addresses, address)
	}
	return root.Faults()
}

func warnNode(node *corev1.Node) []string {
	spec := check.Object().Child("spec")
	spec.Child("podCIDRs").Ignored(slices.ContainsFunc(node.Spec.PodCIDRs, netutils.IsIPv6CIDRString), "pods get IPv4 addresses only")
	spec.Child("configSource").Ignored(node.Spec.ConfigSource != nil, "an agent is configured by its flags") //nolint:staticcheck // clients can still send it
	spec.Child("podPreemptionPolicy").Ignored(node.Spec.PodPreemptionPolicy != nil, "no pod is preempted")
	return spec.Warnings()
}
