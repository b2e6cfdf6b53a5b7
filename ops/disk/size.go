package disk

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// A unit is required, and is in upper case, so that no size can be taken for a count or for minutes.
var sizeForm = regexp.MustCompile(`^([0-9]{1,6}(?:\.[0-9]{1,3})?[KMGT]i?)B?$`)

// ParseSize reads a number of bytes, such as 20GiB, 20Gi or 500MB.
func ParseSize(text string) (uint64, error) {
	parts := sizeForm.FindStringSubmatch(text)
	if parts == nil {
		return 0, fmt.Errorf("%q is not a size, such as 500MiB or 20GiB", text)
	}
	if thousands, ok := strings.CutSuffix(parts[1], "K"); ok {
		parts[1] = thousands + "k"
	}
	size, err := resource.ParseQuantity(parts[1])
	return uint64(size.Value()), err
}

func mebibytes(bytes uint64) string { return strconv.FormatUint(bytes>>20, 10) + " MiB" }
