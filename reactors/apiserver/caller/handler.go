package caller

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// Handler serves one method of a route. An error is answered with a Status, as by the rest of the API.
func Handler(rbac authorizer.Authorizer, method string, serve func(http.ResponseWriter, *http.Request, *Caller) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var err error
		if u, ok := request.UserFrom(r.Context()); !ok {
			err = apierrors.NewUnauthorized("the request has no user")
		} else if r.Method != method {
			err = apierrors.NewMethodNotSupported(schema.GroupResource{Resource: r.URL.Path}, r.Method)
		} else {
			err = serve(w, r, New(rbac, u))
		}
		if err != nil {
			Refuse(w, err)
		}
	})
}

// bodyPatience is how long a request's document may take to arrive, while its route may hold a turn for it.
const bodyPatience = time.Minute

// JSON is a Handler whose answer is one document.
func JSON[T any](rbac authorizer.Authorizer, method string, answer func(*http.Request, *Caller) (T, error)) http.Handler {
	return Handler(rbac, method, func(w http.ResponseWriter, r *http.Request, c *Caller) error {
		if r.ContentLength != 0 {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyPatience)) // it fails only without a connection
		}
		document, err := answer(r, c)
		if err == nil {
			responsewriters.WriteRawJSON(http.StatusOK, document, w)
		}
		return err
	})
}

// Refuse answers with an error's Status.
func Refuse(w http.ResponseWriter, err error) {
	// A trim can overtake a query at any depth, and is the same answer however it was wrapped on the way up.
	if gone, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsResourceExpired(gone) {
		err = gone
	}
	if errors.Is(err, context.Canceled) { // no fault to log: most often the caller has left
		err = apierrors.NewServiceUnavailable(err.Error())
	}
	status := responsewriters.ErrorToAPIStatus(err)
	if seconds, ok := apierrors.SuggestsClientDelay(err); ok {
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
	}
	responsewriters.WriteRawJSON(int(status.Code), status, w)
}
