package cluster_test

import (
	"regexp"
	"testing"

	"wake/ops/render"
	"wake/ops/terminal"
)

func TestStatusShowsTheLogAndEachMachine(t *testing.T) {
	f := upFleet(t)
	f.enrol("n3", f.token())
	f.boot(f.machine("n2"), f.token())
	f.untilLinked("n2")
	const size = `[1-9]\d*\.\d [KMGT]iB`
	want := regexp.MustCompile(`^Leader +n1\nReplicas +1\nHead +` + f.Head() + `\n\nNAME +ROLE +LINK +LAG +DISK\n` +
		`n1 +server +up +0 +log ` + size + `, projections \d+\.\d [KM]iB, ` + size + ` free of ` + size + `\n` +
		`n2 +agent +up +0 +-\nn3 +agent +down +- +-\n$`)
	if text := shown(func(page *terminal.Page) { render.Status(page, f.status()) }); !want.MatchString(text) {
		t.Errorf("the status is:\n%s", text)
	}
}
