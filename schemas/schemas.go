// Package schemas lists the kinds that Wake stores. Its subpackages define them, one package an API group,
// and the event envelope. Nothing under it does I/O.
package schemas

import (
	"wake/schemas/admissionregistration"
	"wake/schemas/apiextensions"
	"wake/schemas/apps"
	"wake/schemas/autoscaling"
	"wake/schemas/batch"
	"wake/schemas/coordination"
	"wake/schemas/core"
	"wake/schemas/discovery"
	"wake/schemas/kind"
	"wake/schemas/networking"
	"wake/schemas/policy"
	"wake/schemas/rbac"
	"wake/schemas/scheduling"
	"wake/schemas/storage"
)

// Builtin holds every stored kind.
var Builtin = kind.NewCatalog(
	core.Namespaces.Kind, core.Nodes.Kind, core.Pods.Kind, core.Services.Kind, core.ConfigMaps.Kind,
	core.Secrets.Kind, core.ServiceAccounts.Kind, core.Events.Kind,
	core.PersistentVolumes.Kind, core.PersistentVolumeClaims.Kind,
	storage.StorageClasses.Kind, storage.VolumeAttributesClasses.Kind, storage.VolumeAttachments.Kind,
	storage.CSIDrivers.Kind, storage.CSINodes.Kind, storage.CSIStorageCapacities.Kind,
	apps.Deployments.Kind, apps.ReplicaSets.Kind, apps.StatefulSets.Kind, apps.DaemonSets.Kind, apps.ControllerRevisions.Kind,
	core.ResourceQuotas.Kind, core.LimitRanges.Kind, policy.PodDisruptionBudgets.Kind, scheduling.PriorityClasses.Kind,
	batch.Jobs.Kind, batch.CronJobs.Kind,
	discovery.EndpointSlices.Kind, core.Endpoints.Kind,
	networking.Ingresses.Kind, networking.IngressClasses.Kind, networking.NetworkPolicies.Kind, networking.NetworkPolicies.Kind,
	autoscaling.HorizontalPodAutoscalers.Kind,
	coordination.Leases.Kind,
	admissionregistration.MutatingWebhookConfigurations.Kind, admissionregistration.ValidatingWebhookConfigurations.Kind,
	admissionregistration.ValidatingAdmissionPolicies.Kind, admissionregistration.ValidatingAdmissionPolicyBindings.Kind,
	apiextensions.CustomResourceDefinitions.Kind,
	rbac.Roles.Kind, rbac.RoleBindings.Kind, rbac.ClusterRoles.Kind, rbac.ClusterRoleBindings.Kind,
)
