package bootstrap

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/rbac"
)

// The standard roles also name kinds that Wake does not serve, so that a Role written for Kubernetes
// can be granted by the same people here without counting as an escalation.
var standardRoles = []*rbacv1.ClusterRole{
	role("cluster-admin", allow("*", "*", "*"), allowURLs("*", "*")),
	role("system:discovery", allowURLs("get", "/api /api/* /apis /apis/* /openapi /openapi/* "+publicURLs)),
	role("system:public-info-viewer", allowURLs("get", publicURLs)),
	role("system:monitoring", allowURLs("get", "/healthz /livez /metrics /readyz")),
	role("system:basic-user",
		allow("create", "authorization.k8s.io", "selfsubjectaccessreviews selfsubjectrulesreviews"),
		allow("create", "authentication.k8s.io", "selfsubjectreviews"),
	),
	role("system:auth-delegator",
		allow("create", "authentication.k8s.io", "tokenreviews"),
		allow("create", "authorization.k8s.io", "subjectaccessreviews"),
	),

	aggregated("admin"),
	partOf("admin", aggregated("edit")),
	partOf("edit", aggregated("view")),
	partOf("admin", role("system:aggregate-to-admin",
		allow("create", "authorization.k8s.io", "localsubjectaccessreviews"),
		allow(read+write, rbacv1.GroupName, "rolebindings roles"),
	)),
	partOf("edit", role("system:aggregate-to-edit",
		allow(read+write, "", "pods/attach pods/exec pods/portforward pods/proxy secrets services/proxy"),
		allow(write, "", "configmaps events persistentvolumeclaims pods serviceaccounts services"),
		allow(write, "", "replicationcontrollers replicationcontrollers/scale"),
		allow("create", "", "pods/eviction serviceaccounts/token"),
		allow("impersonate", "", "serviceaccounts"),
		allow(write, "apps", scaledWorkloads+"deployments/rollback statefulsets statefulsets/scale"),
		allow(write, "autoscaling", "horizontalpodautoscalers"),
		allow(write, "batch", "cronjobs jobs"),
		allow(read+write, "coordination.k8s.io", "leases"),
		allow(write, "extensions", scaledWorkloads+"deployments/rollback ingresses networkpolicies replicationcontrollers/scale"),
		allow(write, "networking.k8s.io", "ingresses networkpolicies"),
		allow(write, "policy", "poddisruptionbudgets"),
		allow(write, "resource.k8s.io", "resourceclaims resourceclaimtemplates"),
	)),
	partOf("view", role("system:aggregate-to-view",
		allow(read, "", "bindings configmaps endpoints events limitranges pods/log replicationcontrollers/scale serviceaccounts"),
		allow(read, "", withStatus("namespaces persistentvolumeclaims pods replicationcontrollers resourcequotas services")),
		allow(read, "apps", withStatus("daemonsets deployments replicasets statefulsets")),
		allow(read, "apps", "controllerrevisions deployments/scale replicasets/scale statefulsets/scale"),
		allow(read, "autoscaling", withStatus("horizontalpodautoscalers")),
		allow(read, "batch", withStatus("cronjobs jobs")),
		allow(read, "discovery.k8s.io", "endpointslices"),
		allow(read, "extensions", withStatus("daemonsets deployments ingresses replicasets")),
		allow(read, "extensions", "deployments/scale networkpolicies replicasets/scale replicationcontrollers/scale"),
		allow(read, "metrics.k8s.io", "nodes pods"),
		allow(read, "networking.k8s.io", withStatus("ingresses")+"networkpolicies"),
		allow(read, "policy", withStatus("poddisruptionbudgets")),
		allow(read, "resource.k8s.io", withStatus("resourceclaims")+"resourceclaimtemplates"),
	)),
}

var standardBindings = []*rbacv1.ClusterRoleBinding{
	grant("cluster-admin", "system:masters"),
	grant("system:discovery", "system:authenticated"),
	grant("system:monitoring", "system:monitoring"),
	grant("system:basic-user", "system:authenticated"),
	grant("system:public-info-viewer", "system:authenticated", "system:unauthenticated"),
}

// Lists are words between spaces. Those that end in a space can be joined with +.
const (
	read            = "get list watch "
	write           = "create delete deletecollection patch update "
	scaledWorkloads = "daemonsets deployments deployments/scale replicasets replicasets/scale "
	publicURLs      = "/healthz /livez /readyz /version /version/ "
)

func words(list string) []string { return slices.Sorted(strings.FieldsSeq(list)) }

func withStatus(resources string) string {
	return resources + " " + strings.Join(words(resources), "/status ") + "/status "
}

func allow(verbs, group, resources string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: words(verbs), APIGroups: []string{group}, Resources: words(resources)}
}

func allowURLs(verbs, urls string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: words(verbs), NonResourceURLs: words(urls)}
}

func standardMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:        name,
		Labels:      map[string]string{"kubernetes.io/bootstrapping": "rbac-defaults"},
		Annotations: map[string]string{rbacv1.AutoUpdateAnnotationKey: "true"},
	}
}

func role(name string, rules ...rbacv1.PolicyRule) *rbacv1.ClusterRole {
	return &rbacv1.ClusterRole{ObjectMeta: standardMeta(name), Rules: rules}
}

const aggregateLabelPrefix = rbacv1.GroupName + "/aggregate-to-"

func aggregated(name string) *rbacv1.ClusterRole {
	parts := metav1.LabelSelector{MatchLabels: map[string]string{aggregateLabelPrefix + name: "true"}}
	return &rbacv1.ClusterRole{
		ObjectMeta:      standardMeta(name),
		AggregationRule: &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{parts}},
	}
}

func partOf(whole string, part *rbacv1.ClusterRole) *rbacv1.ClusterRole {
	part.Labels[aggregateLabelPrefix+whole] = "true"
	return part
}

// grant binds a role to groups, under the role's own name.
func grant(name string, groups ...string) *rbacv1.ClusterRoleBinding {
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: standardMeta(name),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: rbac.ClusterRoles.GVK.Kind, Name: name},
	}
	for _, group := range groups {
		binding.Subjects = append(binding.Subjects, rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: group})
	}
	return binding
}
