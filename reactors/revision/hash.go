package revision

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
)

// NameAndHash are those of the object that keeps a workload's template; the name has at most so many characters.
// They follow from the template's JSON, which stays the same when the API gains a field.
func NameAndHash(workload string, template *corev1.PodTemplateSpec, collisions *int32, longest int) (name, hash string) {
	digest := fnv.New32a()
	if err := json.NewEncoder(digest).Encode([]any{template, collisions}); err != nil {
		panic(fmt.Sprintf("the template of %s came from JSON but does not encode: %v", workload, err))
	}
	hash = rand.SafeEncodeString(strconv.FormatUint(uint64(digest.Sum32()), 10))
	room := longest - len("-"+hash)
	return strings.TrimRight(workload[:min(len(workload), room)], ".") + "-" + hash, hash
}
