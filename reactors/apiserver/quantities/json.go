package quantities

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// checkJSON reads tokens rather than a map, because a decoder parses every value of a repeated key.
func (p *place) checkJSON(path *field.Path, value []byte) *field.Error {
	if p == nil {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	first, _ := decoder.Token()
	if p.kind == reflect.String {
		return checkText(path, fmt.Sprint(first))
	}
	for i := 0; decoder.More(); i++ {
		key := strconv.Itoa(i)
		if first == json.Delim('{') {
			name, _ := decoder.Token() // an error fails the next step too
			key, _ = name.(string)
		}
		var item json.RawMessage
		if decoder.Decode(&item) != nil {
			break
		}
		if fault := p.child(key).checkJSON(p.below(path, key), item); fault != nil {
			return fault
		}
	}
	return nil
}

func (p *place) checkJSONPatch(patch []byte) *field.Error {
	var operations []map[string]json.RawMessage // not a struct, which would match keys in any case
	if p == nil || json.Unmarshal(patch, &operations) != nil {
		return nil
	}
	for _, operation := range operations {
		target, path := p.follow(operation["path"])
		if from, copies := operation["from"]; copies && target != nil {
			if source, _ := p.follow(from); source != target {
				return field.Forbidden(path, "it holds quantities, so it can be copied or moved only from a field of its own type")
			}
		}
		if fault := target.checkJSON(path, operation["value"]); fault != nil {
			return fault
		}
	}
	return nil
}

// follow resolves a JSON pointer.
func (p *place) follow(encoded json.RawMessage) (_ *place, path *field.Path) {
	var pointer string
	if json.Unmarshal(encoded, &pointer) != nil {
		return nil, nil
	}
	for _, key := range strings.Split(pointer, "/")[1:] {
		if p == nil {
			break
		}
		p, path = p.child(key), p.below(path, key)
	}
	return p, path
}
