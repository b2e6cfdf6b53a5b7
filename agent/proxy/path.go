package proxy

import (
	"net/url"
	"strings"
)

// path is a request's, without empty segments and dot segments. The back end gets the same one that was matched,
// so no spelling leads past a rule.
type path struct {
	// escaped is as the client spelled each segment.
	escaped string
	// key has the same segments decoded, but for the slashes and percent signs in them. It is what rules compare.
	key string
}

var reescape = strings.NewReplacer("%", "%25", "/", "%2F")

// normalise reports false for a path that is malformed, or in which a back end might see a dot segment that the proxy does not.
func normalise(escaped string) (path, bool) {
	if !strings.HasPrefix(escaped, "/") {
		return path{}, false
	}
	if !strings.ContainsAny(escaped, `%\`) && !strings.Contains(escaped, "//") && !strings.Contains(escaped, "/.") {
		return path{escaped, escaped}, true
	}
	var spelled, decoded []string
	folder := false
	for segment := range strings.SplitSeq(escaped[1:], "/") {
		plain, err := url.PathUnescape(segment)
		switch folder = plain == "" || plain == "." || plain == ".."; {
		case err != nil, !folder && hidesDots(plain):
			return path{}, false
		case !folder:
			spelled, decoded = append(spelled, segment), append(decoded, reescape.Replace(plain))
		case plain == ".." && len(spelled) > 0:
			spelled, decoded = spelled[:len(spelled)-1], decoded[:len(decoded)-1]
		}
	}
	if folder {
		spelled, decoded = append(spelled, ""), append(decoded, "")
	}
	return path{"/" + strings.Join(spelled, "/"), "/" + strings.Join(decoded, "/")}, true
}

// hidesDots reports whether a segment climbs for a server that splits at encoded slashes or at backslashes,
// or that drops a segment's parameters.
func hidesDots(segment string) bool {
	for part := range strings.FieldsFuncSeq(segment, func(r rune) bool { return r == '/' || r == '\\' }) {
		if name, _, _ := strings.Cut(part, ";"); name == ".." {
			return true
		}
	}
	return false
}

// escape gives a path that a rule has written, perhaps in part encoded, as it can stand in a request.
func escape(written string) string {
	var u url.URL
	setPath(&u, "/"+strings.TrimPrefix(written, "/"))
	return u.EscapedPath()
}

// keyOf gives a rule's path in the form of path.key.
func keyOf(written string) string {
	if p, ok := normalise(escape(written)); ok {
		return p.key
	}
	return written
}

// setPath takes a path that is not validly encoded for its literal text.
func setPath(u *url.URL, escaped string) {
	plain, err := url.PathUnescape(escaped)
	if err != nil {
		plain = escaped
	}
	u.Path, u.RawPath = plain, escaped
}

// withPrefix replaces the segments that a prefix matched.
func (p path) withPrefix(matched, replacement string) string {
	rest := p.escaped
	for range strings.Count(matched, "/") {
		if i := strings.IndexByte(rest[1:], '/'); i >= 0 {
			rest = rest[i+1:]
		} else {
			rest = ""
			break
		}
	}
	if whole := strings.TrimSuffix(escape(replacement), "/") + rest; whole != "" {
		return whole
	}
	return "/"
}
