package caller

import (
	"encoding/json"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Body reads a request that is one JSON document of at most limit bytes, with no unknown field and no parameters.
func Body[T any](r *http.Request, what string, limit int64) (document T, err error) {
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, limit))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&document); err != nil {
		return document, apierrors.NewBadRequest(fmt.Sprintf("the body must be %s in at most %d bytes of JSON: %v", what, limit, err))
	}
	return document, ParamsOf(r).Done()
}
