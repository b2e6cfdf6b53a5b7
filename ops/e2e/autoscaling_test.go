package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"wake/ops/isolate"
)

func TestUsageIsShownAndScalesADeployment(t *testing.T) {
	c := startCluster(t)
	c.Apply(`
{apiVersion: apps/v1, kind: Deployment, metadata: {name: hungry}, spec: {selector: {matchLabels: {app: hungry}}, template: {metadata: {labels: {app: hungry}}, spec: {
  volumes: [{name: held, emptyDir: {medium: Memory}}],
  containers: [{name: work, image: IMAGE, args: [fill, /held/zeros, "30", --, sleep], volumeMounts: [{name: held, mountPath: /held}]}]}}}}`)
	for line, shows := range map[string]string{
		"top pods --containers -l app=hungry": `hungry-\S+ +work +\d+m +[345]\dMi`,
		"get podmetrics":                      `hungry-\S+ +\d\w* +\d+[KM]i +\S+s`,
		"top nodes":                           `\n\S+ +[1-9]\d*m +\d+% +[1-9]\d*Mi`,
	} {
		isolate.Await(t, func() error {
			if out, err := c.Try("", append([]string{"kubectl"}, strings.Fields(line)...)...); err != nil {
				return err
			} else if !regexp.MustCompile(shows).MatchString(out) {
				return fmt.Errorf("kubectl %s shows:\n%s", line, out)
			}
			return nil
		})
	}

	c.Kubectl("autoscale deployment hungry --max=2 --memory=10Mi")
	c.await("2", "get deployment hungry -o jsonpath={.status.readyReplicas}")
	for _, object := range []string{"hpa/hungry", "deployment/hungry"} {
		if answer := c.Wake("why " + object); !strings.Contains(strings.Join(strings.Fields(answer), " "), "against a target of 10Mi (hungry-") {
			t.Errorf("wake why says:\n%s", answer)
		}
	}
	if verdict := c.Wake("replay --check"); !strings.HasSuffix(verdict, " 0 differ") {
		t.Error(verdict)
	}
}
