package store

import "bytes"

// maxDepth bounds how deeply an object nests. Decoders give up at 10,000 levels, and an event or a checkpoint adds its
// own, so an object just short of that could be written and never read.
const maxDepth = 1000

// tooDeep reports whether valid JSON nests more than maxDepth objects and arrays.
func tooDeep(encoded []byte) bool {
	if bytes.Count(encoded, []byte("{"))+bytes.Count(encoded, []byte("[")) <= maxDepth {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(encoded) && depth <= maxDepth; i++ {
		switch c := encoded[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > maxDepth
}
