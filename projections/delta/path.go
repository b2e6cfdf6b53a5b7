package delta

import (
	"fmt"
	"regexp"
	"strconv"
)

var (
	plainName = regexp.MustCompile(`^[\w-]+$`)
	plainKey  = regexp.MustCompile(`^[\w./:-]+$`)
)

// member is the path of a map's member. Names are users' text, so one that could pass for more of a path is quoted.
func member(path, name string) string {
	switch {
	case !plainName.MatchString(name):
		return path + "[" + strconv.Quote(name) + "]"
	case path == "":
		return name
	}
	return path + "." + name
}

// listKeys are the members by which the API tells the items of a list apart, the most telling first.
var listKeys = []string{"name", "mountPath", "containerPort", "port", "ip", "topologyKey", "key", "type", "path"}

// list is a list of maps, with what stands for each item in a path: name=web or, if no member will do, its index.
type list struct {
	labels []string
	items  map[string]any
}

// label names the items of several versions of a list in the same way.
func label(versions ...[]any) []list {
	lists := make([]list, len(versions))
	for _, key := range listKeys {
		fits := true
		for i := 0; fits && i < len(versions); i++ {
			lists[i], fits = labelWith(versions[i], func(_ int, item map[string]any) string { return keyed(key, item[key]) })
		}
		if fits {
			return lists
		}
	}
	for i, items := range versions {
		lists[i], _ = labelWith(items, func(index int, _ map[string]any) string { return strconv.Itoa(index) })
	}
	return lists
}

// labelWith reports false if an item gets no label, or another's.
func labelWith(items []any, labelOf func(int, map[string]any) string) (list, bool) {
	l := list{items: make(map[string]any, len(items))}
	for i, item := range items {
		members, _ := item.(map[string]any)
		text := labelOf(i, members)
		if _, taken := l.items[text]; taken || text == "" {
			return list{}, false
		}
		l.labels, l.items[text] = append(l.labels, text), item
	}
	return l, true
}

func keyed(key string, value any) string {
	switch value := value.(type) {
	case int64:
		return fmt.Sprintf("%s=%d", key, value)
	case string:
		if !plainKey.MatchString(value) {
			value = strconv.Quote(value)
		}
		return key + "=" + value
	}
	return ""
}

func item(path, label string) string { return path + "[" + label + "]" }

// asMap gives a value's members, if it has any. An empty map is a value of its own, as in emptyDir: {}.
func asMap(value any) (map[string]any, bool) {
	members, _ := value.(map[string]any)
	return members, len(members) > 0
}

// asList gives a value's items, if it is a list of maps. Any other list, such as a command, is one value.
func asList(value any) ([]any, bool) {
	items, _ := value.([]any)
	for _, item := range items {
		if _, isMap := item.(map[string]any); !isMap {
			return nil, false
		}
	}
	return items, len(items) > 0
}
