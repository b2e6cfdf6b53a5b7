package quantities

import (
	"iter"
	"reflect"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The numbers of a Quantity's one field, and of a map entry's two.
const quantityText, entryKey, entryValue = 1, 1, 2

// checkProtobuf reads one message: a struct, a quantity, or one item of a list or a map.
func (p *place) checkProtobuf(path *field.Path, message []byte) (fault *field.Error) {
	if p == nil {
		return nil
	}
	if p.kind == reflect.Slice {
		return p.element.checkProtobuf(path, message)
	}
	var key string
	for number, value := range delimitedFields(message) {
		switch {
		case p.kind == reflect.String && number == quantityText:
			fault = checkText(path, string(value))
		case p.kind == reflect.Map && number == entryKey:
			key = string(value)
		case p.kind == reflect.Map && number == entryValue:
			fault = p.element.checkProtobuf(path.Key(key), value)
		}
		for _, m := range p.members {
			if m.number == number {
				fault = m.checkProtobuf(p.below(path, m.name), value)
			}
		}
		if fault != nil {
			break
		}
	}
	return fault
}

// delimitedFields yields a message's strings and nested messages, as far as it is well formed.
func delimitedFields(message []byte) iter.Seq2[protowire.Number, []byte] {
	return func(yield func(protowire.Number, []byte) bool) {
		for {
			number, wireType, length := protowire.ConsumeField(message)
			if length < 0 {
				return
			}
			if wireType == protowire.BytesType {
				_, _, tagLength := protowire.ConsumeTag(message)
				if value, _ := protowire.ConsumeBytes(message[tagLength:]); !yield(number, value) {
					return
				}
			}
			message = message[length:]
		}
	}
}
