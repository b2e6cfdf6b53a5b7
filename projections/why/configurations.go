package why

import (
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"wake/projections"
	"wake/schemas/core"
	"wake/schemas/event"
)

// maxConfigurations bounds the past versions of ConfigMaps that one answer compares.
const maxConfigurations = 64

// configurations compares what ConfigMaps held when containers started with what they hold now.
type configurations struct {
	*inquiry
	read map[moment]map[string]string
	err  error
}

type moment struct {
	source event.Subject
	seq    event.Seq
}

// differs is a diagnosis.Input's. Where it cannot tell, as with a Secret, which stays sealed, it says yes.
func (c *configurations) differs(source event.Subject, keys []string, since event.Seq) bool {
	if source.Resource != core.ConfigMaps.Resource() || !c.MayRead(source) {
		return true
	}
	then, known := c.at(moment{source, since})
	now, knownNow := c.at(moment{source, c.view.Seq()})
	switch {
	case !known || !knownNow:
		return true
	case keys == nil:
		return !maps.Equal(then, now)
	}
	return slices.ContainsFunc(keys, func(key string) bool { return then[key] != now[key] })
}

// at gives a ConfigMap's values just after an event, which are none if it did not exist.
func (c *configurations) at(m moment) (values map[string]string, known bool) {
	if values, known = c.read[m]; known || len(c.read) == maxConfigurations {
		return values, known
	}
	values = map[string]string{}
	record, err := c.log.RecordAt(m.source, m.seq)
	if projections.IsTrimmed(err) {
		return nil, false
	} else if err == nil && record != nil {
		err = readValues(record.Object, values)
	}
	c.read[m], c.err = values, errors.Join(c.err, err)
	return values, err == nil
}

func readValues(stored []byte, into map[string]string) error {
	obj, err := core.ConfigMaps.Decode(stored)
	if err != nil {
		return err
	}
	cm := obj.(*corev1.ConfigMap)
	maps.Copy(into, cm.Data)
	for key, value := range cm.BinaryData {
		into[key] = string(value)
	}
	return nil
}
