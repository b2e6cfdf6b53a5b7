package streams

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/conversion/queryparams"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Parameters is the runtime.ParameterCodec of these subresources' options.
type Parameters struct{}

// EncodeParameters implements runtime.ParameterCodec.
func (Parameters) EncodeParameters(obj runtime.Object, _ schema.GroupVersion) (url.Values, error) {
	return queryparams.Convert(obj)
}

// DecodeParameters implements runtime.ParameterCodec.
func (Parameters) DecodeParameters(query url.Values, _ schema.GroupVersion, into runtime.Object) error {
	flag := func(name string) bool {
		value := query.Get(name)
		return query.Has(name) && value != "0" && !strings.EqualFold(value, "false")
	}
	switch o := into.(type) {
	case *corev1.PodLogOptions:
		o.Container, o.Follow, o.Previous, o.Timestamps = query.Get("container"), flag("follow"), flag("previous"), flag("timestamps")
		if query.Has("stream") {
			o.Stream = new(query.Get("stream"))
		}
		return errors.Join(
			parse(query, "tailLines", &o.TailLines, runtime.Convert_Slice_string_To_Pointer_int64),
			parse(query, "limitBytes", &o.LimitBytes, runtime.Convert_Slice_string_To_Pointer_int64),
			parse(query, "sinceSeconds", &o.SinceSeconds, runtime.Convert_Slice_string_To_Pointer_int64),
			parse(query, "sinceTime", &o.SinceTime, metav1.Convert_Slice_string_To_Pointer_v1_Time),
		)
	case *corev1.PodExecOptions:
		o.Container, o.Command = query.Get("container"), query["command"]
		o.Stdin, o.Stdout, o.Stderr, o.TTY = flag("stdin"), flag("stdout"), flag("stderr"), flag("tty")
	case *corev1.PodAttachOptions:
		o.Container = query.Get("container")
		o.Stdin, o.Stdout, o.Stderr, o.TTY = flag("stdin"), flag("stdout"), flag("stderr"), flag("tty")
	case *corev1.PodPortForwardOptions:
		return parse(query, "ports", &o.Ports, metav1.Convert_Slice_string_To_Slice_int32)
	default:
		return fmt.Errorf("a %T cannot be read from a query", into)
	}
	return nil
}

func parse[T any](query url.Values, name string, into *T, convert func(*[]string, *T, conversion.Scope) error) error {
	values := query[name]
	if len(values) == 0 {
		return nil
	}
	if err := convert(&values, into, nil); err != nil {
		return fmt.Errorf("the parameter %s: %w", name, err)
	}
	return nil
}
