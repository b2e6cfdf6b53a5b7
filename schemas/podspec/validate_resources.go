package podspec

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"wake/schemas/check"
)

func (in *inspection) checkContainerResources(f check.Field, c *corev1.Container) {
	checkRequirements(f.Child("resources"), &c.Resources, CheckContainerResourceName)
	in.checkClaimUses(f.Child("resources", "claims"), c.Resources.Claims)

	resize, resized := f.Child("resizePolicy"), sets.New[corev1.ResourceName]()
	for i, policy := range c.ResizePolicy {
		check.Unique(resize.Index(i), resized, policy.ResourceName)
		check.NeedOneOf(resize, policy.ResourceName, corev1.ResourceCPU, corev1.ResourceMemory)
		check.NeedOneOf(resize, policy.RestartPolicy, corev1.NotRequired, corev1.RestartContainer)
		if in.spec.RestartPolicy == corev1.RestartPolicyNever && policy.RestartPolicy != corev1.NotRequired {
			resize.Invalid(policy.RestartPolicy, "must be NotRequired when the pod's restartPolicy is Never")
		}
	}
}

// CheckContainerResourceName checks that a container can request a resource of that name.
func CheckContainerResourceName(f check.Field, name corev1.ResourceName) {
	switch text := string(name); {
	case !f.Is(text, validation.IsQualifiedName):
	case !strings.Contains(text, "/") && !isPodLevel(name) && name != corev1.ResourceEphemeralStorage:
		f.Invalid(text, "must be cpu, memory, ephemeral-storage, hugepages-<size>, or a name with a domain")
	case isExtended(name) && strings.HasPrefix(text, corev1.DefaultResourceRequestsPrefix):
		f.Invalid(text, "must not begin with requests., which is kept for quotas")
	}
}

func checkPodResourceName(f check.Field, name corev1.ResourceName) {
	if !isHugePages(name) {
		check.OneOf(f, name, corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceHugePagesPrefix)
	}
}

func checkRequirements(f check.Field, r *corev1.ResourceRequirements, checkName func(check.Field, corev1.ResourceName)) {
	limits, requests := check.Keys(r.Limits), check.Keys(r.Requests)
	for _, name := range limits {
		checkName(f.Child("limits").Key(string(name)), name)
		checkAmount(f.Child("limits").Key(string(name)), name, r.Limits[name])
	}
	for _, name := range requests {
		request := r.Requests[name]
		checkName(f.Child("requests").Key(string(name)), name)
		checkAmount(f.Child("requests").Key(string(name)), name, request)

		limit, limited := r.Limits[name]
		switch exclusive := IsExclusive(name); {
		case exclusive && !limited:
			f.Child("limits").Required(fmt.Sprintf("%s cannot be overcommitted, so it needs a limit", name))
		case exclusive && request.Cmp(limit) != 0:
			f.Child("requests").Invalid(request.String(), fmt.Sprintf("must be equal to %s limit of %s", name, &limit))
		case limited && request.Cmp(limit) > 0:
			f.Child("requests").Invalid(request.String(), fmt.Sprintf("must be less than or equal to %s limit of %s", name, &limit))
		}
	}
	if names := slices.Concat(limits, requests); slices.ContainsFunc(names, isHugePages) && !slices.ContainsFunc(names, isCPUOrMemory) {
		f.Forbidden("huge pages need cpu or memory beside them")
	}
}

// CheckQuantity checks an amount of a resource: it is never negative, and whole if the resource is counted in units.
func CheckQuantity(f check.Field, name corev1.ResourceName, amount resource.Quantity) {
	if amount.Sign() < 0 {
		f.Invalid(amount.String(), "must be greater than or equal to 0")
	}
	if (isExtended(name) || name == corev1.ResourcePods) && amount.MilliValue()%1000 != 0 {
		f.Invalid(amount.String(), "must be an integer")
	}
}

func checkAmount(f check.Field, name corev1.ResourceName, amount resource.Quantity) {
	CheckQuantity(f, name, amount)
	if size, ok := strings.CutPrefix(string(name), corev1.ResourceHugePagesPrefix); ok {
		page, err := resource.ParseQuantity(size)
		if err != nil || page.Value() <= 0 || amount.Value()%page.Value() != 0 {
			f.Invalid(amount.String(), "must be a whole number of pages of "+size)
		}
	}
}

func (in *inspection) checkPodResources(f check.Field) {
	checkResourceClaims(f.Child("resourceClaims"), in.spec.ResourceClaims)
	if in.spec.Overhead != nil {
		checkRequirements(f.Child("overhead"), &corev1.ResourceRequirements{Limits: in.spec.Overhead}, CheckContainerResourceName)
	}
	own := in.spec.Resources
	if own == nil {
		return
	}
	f = f.Child("resources")
	checkRequirements(f, own, checkPodResourceName)
	if own.Claims != nil {
		f.Child("claims").Forbidden("may be set only for containers")
	}
	sum := containerRequests(in.spec)
	for _, name := range check.Keys(own.Requests) {
		if request, least := own.Requests[name], sum[name]; request.Cmp(least) < 0 {
			f.Child("requests").Key(string(name)).Invalid(request.String(), "must cover the containers' requests of "+least.String())
		}
	}
	for _, name := range check.Keys(own.Limits) {
		for i := range in.spec.Containers {
			if limit := in.spec.Containers[i].Resources.Limits[name]; limit.Cmp(own.Limits[name]) > 0 {
				// path as in Kubernetes
				f.Child("containers").Index(i).Key(string(name)).Child("limits").Invalid(limit.String(), "must not exceed the pod's limit")
			}
		}
	}
}

func checkResourceClaims(list check.Field, claims []corev1.PodResourceClaim) {
	names := sets.New[string]()
	for i, claim := range claims {
		f := list.Index(i)
		if f.Child("name").Must(claim.Name, validation.IsDNS1123Label) {
			check.Unique(f.Child("name"), names, claim.Name)
		}
		if count(claim.ResourceClaimName != nil, claim.ResourceClaimTemplateName != nil) != 1 {
			f.Invalid(claim.Name, "must have exactly one of `resourceClaimName` and `resourceClaimTemplateName`")
		}
		if claim.ResourceClaimName != nil {
			f.Child("resourceClaimName").Is(*claim.ResourceClaimName, validation.IsDNS1123Subdomain)
		}
		if claim.ResourceClaimTemplateName != nil {
			f.Child("resourceClaimTemplateName").Is(*claim.ResourceClaimTemplateName, validation.IsDNS1123Subdomain)
		}
	}
}

func (in *inspection) checkClaimUses(list check.Field, uses []corev1.ResourceClaim) {
	seen := sets.New[corev1.ResourceClaim]()
	for i, use := range uses {
		f := list.Index(i)
		if !f.Need(use.Name) {
			continue
		}
		check.Unique(f, seen, use)
		f.Child("request").May(use.Request, validation.IsDNS1123Label)
		if !slices.ContainsFunc(in.spec.ResourceClaims, func(c corev1.PodResourceClaim) bool { return c.Name == use.Name }) {
			f.NotFound(use.Name)
		}
	}
}
