package cluster_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/ops/cluster/clustertest"
	"wake/schemas/gatewayapi"
)

const (
	gatewayAPI        = "/apis/gateway.networking.k8s.io/"
	gatewaysInDefault = gatewayAPI + "v1/namespaces/default/gateways/"
	routesInDefault   = gatewayAPI + "v1/namespaces/default/httproutes/"
)

// edgeCluster speaks of the Gateway API's objects by their paths.
type edgeCluster struct {
	*clustertest.Server
	t *testing.T
}

func (c edgeCluster) apply(path, manifest string) error {
	return c.RESTClient().Patch(types.ApplyPatchType).AbsPath(path).Param("fieldManager", "test").Body([]byte(manifest)).Do(c.t.Context()).Error()
}

func (c edgeCluster) put(path, kind, spec string) error {
	name := path[strings.LastIndex(path, "/")+1:]
	return c.apply(path, fmt.Sprintf("{apiVersion: gateway.networking.k8s.io/v1, kind: %s, metadata: {name: %s}, spec: {%s}}", kind, name, spec))
}

func (c edgeCluster) read(path string, into any) error {
	body, err := c.RESTClient().Get().AbsPath(path).DoRaw(c.t.Context())
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

func (c edgeCluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c edgeCluster) awaitRoute(name, reason string) {
	c.t.Helper()
	c.Until("the route "+reason, func() bool {
		var route gatewayv1.HTTPRoute
		c.must(c.read(routesInDefault+name, &route))
		return len(route.Status.Parents) == 1 && meta.FindStatusCondition(route.Status.Parents[0].Conditions, "Accepted").Reason == reason
	})
}

func TestTheGatewayAPINeedsNoDefinitionsAndTakesThem(t *testing.T) {
	c := edgeCluster{clustertest.Up(t), t}
	c.must(c.put(gatewaysInDefault+"g", "Gateway", "gatewayClassName: wake, listeners: [{name: web, port: 80, protocol: HTTP}]"))
	c.must(c.put(routesInDefault+"r", "HTTPRoute", "parentRefs: [{name: g}]"))
	c.awaitRoute("r", "Accepted")
	var beta gatewayv1.HTTPRoute
	if c.must(c.read(gatewayAPI+"v1beta1/namespaces/default/httproutes/r", &beta)); *beta.Spec.Rules[0].Matches[0].Path.Value != "/" {
		t.Errorf("the route is %+v, want upstream's defaults", beta.Spec)
	}
	if err := c.put(routesInDefault+"bad", "HTTPRoute", "rules: [{matches: [{path: {value: /a//b}}]}]"); !apierrors.IsInvalid(err) {
		t.Errorf("upstream's rules gave %v", err)
	}

	// The definition as a chart brings it, with a short name by which to see that it is in force.
	const definition = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/httproutes.gateway.networking.k8s.io"
	own := clustertest.Must(gatewayapi.Bundled(gatewayapi.HTTPRoutes.Resource()))
	own.UID, own.Spec.Names.ShortNames = "", []string{"hr"}
	c.must(c.apply(definition, string(clustertest.Must(json.Marshal(own)))))
	awaitShortNames := func(want string) {
		c.Until("the short names "+want, func() bool {
			var got []string
			for _, r := range clustertest.Must(c.ServerResourcesForGroupVersion("gateway.networking.k8s.io/v1")).APIResources {
				if r.Name == "httproutes" {
					got = append(got, fmt.Sprint(r.ShortNames))
				}
			}
			return strings.Join(got, "") == want
		})
	}
	awaitShortNames("[hr]")
	c.must(c.put(routesInDefault+"r", "HTTPRoute", "parentRefs: [{name: g, sectionName: other}]"))
	c.awaitRoute("r", "NoMatchingParent")
	c.must(c.RESTClient().Delete().AbsPath(definition).Do(t.Context()).Error())
	awaitShortNames("[]")
	c.awaitRoute("r", "NoMatchingParent")

	services := c.CoreV1().Services("default")
	c.Until("the Gateway's Service", func() bool {
		_, err := services.Get(t.Context(), "wake-gateway-g", metav1.GetOptions{})
		return err == nil
	})
	c.must(c.RESTClient().Delete().AbsPath(gatewaysInDefault + "g").Do(t.Context()).Error())
	c.Until("all that was the Gateway's gone", func() bool {
		var route gatewayv1.HTTPRoute
		c.must(c.read(routesInDefault+"r", &route))
		_, err := services.Get(t.Context(), "wake-gateway-g", metav1.GetOptions{})
		return apierrors.IsNotFound(err) && len(route.Status.Parents) == 0
	})
}

func TestAMalformedCertificateShowsInAGatewaysStatus(t *testing.T) {
	c := edgeCluster{clustertest.Up(t), t}
	clustertest.Must(c.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}, metav1.CreateOptions{}))
	clustertest.Must(c.CoreV1().Secrets("shop").Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "tls"}, Type: corev1.SecretTypeTLS, StringData: map[string]string{"tls.crt": "no", "tls.key": "no"},
	}, metav1.CreateOptions{}))
	const path = gatewayAPI + "v1/namespaces/shop/gateways/g"
	c.must(c.put(path, "Gateway", "gatewayClassName: wake, listeners: [{name: web, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: tls}]}}]"))
	c.Until("the certificate refused", func() bool {
		var g gatewayv1.Gateway
		c.must(c.read(path, &g))
		return len(g.Status.Listeners) == 1 && strings.Contains(meta.FindStatusCondition(g.Status.Listeners[0].Conditions, "ResolvedRefs").Message, "PEM")
	})
	c.must(c.CoreV1().Namespaces().Delete(t.Context(), "shop", metav1.DeleteOptions{}))
	c.Until("the Gateway gone with its namespace", func() bool { return apierrors.IsNotFound(c.read(path, new(gatewayv1.Gateway))) })
}

func TestWakesClassesAreThereOnlyWhileTheirFeaturesAre(t *testing.T) {
	c := edgeCluster{clustertest.Up(t), t}
	classOfNew := func(name string) *string {
		return clustertest.Must(c.NetworkingV1().Ingresses("default").Create(t.Context(), &networkingv1.Ingress{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{}}},
		}, metav1.CreateOptions{})).Spec.IngressClassName
	}
	if class := classOfNew("a"); class == nil || *class != "wake" {
		t.Errorf("the default class is %v", class)
	}
	c.must(c.read(gatewayAPI+"v1/gatewayclasses/wake", new(gatewayv1.GatewayClass)))

	c.Stop()
	c.Options.Disable = []string{"ingress", "gateway"}
	c.Start()
	c.Until("no class", func() bool {
		var classes gatewayv1.GatewayClassList
		c.must(c.read(gatewayAPI+"v1/gatewayclasses", &classes))
		return len(classes.Items)+len(clustertest.Must(c.NetworkingV1().IngressClasses().List(t.Context(), metav1.ListOptions{})).Items) == 0
	})
	if class := classOfNew("b"); class != nil {
		t.Errorf("the default class is still %s", *class)
	}
}
