package quota

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"wake/schemas/check"
)

// Summary says how a status differs from the one before, as in "pods: 2 of 5, requests.cpu: 20m of 1".
func Summary(status, before corev1.ResourceQuotaStatus) string {
	var parts []string
	for _, name := range check.Keys(status.Used) {
		used, hard := status.Used[name], status.Hard[name]
		if was, ok := before.Used[name]; !ok || !was.Equal(used) || !hard.Equal(before.Hard[name]) {
			parts = append(parts, fmt.Sprintf("%s: %s of %s", name, &used, &hard))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "usage is as it was")
}
