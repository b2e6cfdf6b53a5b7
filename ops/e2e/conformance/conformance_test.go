package conformance

import (
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/conformance"
	"sigs.k8s.io/gateway-api/conformance/tests"
	"sigs.k8s.io/gateway-api/conformance/utils/suite"
	"sigs.k8s.io/gateway-api/pkg/features"

	"wake/ops/isolate"
	"wake/ops/testbed"
	"wake/schemas/gatewayapi"
)

func TestMain(m *testing.M) { isolate.Main(m) }

// leftOut gives the reason for leaving out the cases that need a feature. Every other case is run.
var leftOut = map[features.FeatureName]string{
	"GRPCRoute":        "the kind is not served; an HTTPRoute carries gRPC",
	"TLSRoute":         "the kind is not served, and HTTPRouteDisallowedKind needs a listener for it",
	"TCPRoute":         "the kind is not served; a LoadBalancer Service carries TCP",
	"UDPRoute":         "the kind is not served; a LoadBalancer Service carries UDP",
	"ListenerSet":      "the kind is not served",
	"BackendTLSPolicy": "the proxy uses no TLS to back ends",
	"GatewayFrontendClientCertificateValidation": "the proxy asks for no client certificate",
	"HTTPRouteCORS":                    "the filter is refused",
	"HTTPRouteRequestMirror":           "the filter is refused",
	"HTTPRouteRequestPercentageMirror": "the filter is refused",
	"HTTPRouteRetry":                   "the field is refused",
}

const (
	// The suite has several Gateways on port 80 at once, so each needs an address of its own.
	pool = string(testbed.Near) + ".128/26"
	// The case of static addresses asks for one that is free, and for one that cannot be had.
	usable, unusable = string(testbed.Near) + ".190", string(testbed.Far) + ".190"
)

func TestGatewayAPI(t *testing.T) {
	site := testbed.New(t)
	site.Host("n1", testbed.Near).Up("--load-balancer-pool", pool)
	site.AwaitNodes()
	importImages(t, site)

	s, err := suite.NewConformanceTestSuite(options(t, site))
	must(t, err)
	cases := casesFor(t, s.SupportedFeatures)
	s.Setup(t, cases)
	t.Run("cases", func(t *testing.T) { must(t, s.Run(t, cases)) }) // which waits for the parallel ones

	if verdict := site.Wake("replay --check"); !strings.HasSuffix(verdict, " decisions, 0 differ") {
		t.Error(verdict)
	}
}

// casesFor gives the cases that need only what Wake's class claims, and fails for any other that has no reason in leftOut.
func casesFor(t *testing.T, claimed suite.FeaturesSet) (cases []suite.ConformanceTest) {
	for _, c := range tests.ConformanceTests {
		switch {
		case claimed.HasAll(c.Features...):
			cases = append(cases, c)
		case slices.Contains(c.Features, features.SupportMesh): // Wake is not one
		case !slices.ContainsFunc(c.Features, func(f features.FeatureName) bool { return leftOut[f] != "" }):
			t.Errorf("%s is left out for no reason: it needs %v", c.ShortName, c.Features)
		}
	}
	return cases
}

// options leave the features to be read from the class's status, so that all that it claims is tested.
func options(t *testing.T, site *testbed.Site) suite.ConformanceOptions {
	t.Setenv(clientcmd.RecommendedConfigPathEnvVar, site.Kubeconfig)
	o := conformance.DefaultOptions(t)
	o.GatewayClassName, o.CleanupBaseResources = gatewayapi.OwnClass, false
	o.AllowCRDsMismatch = true // the suite reads the version from the definitions, and Wake serves these kinds without any
	o.UsableNetworkAddresses = []gatewayv1.GatewaySpecAddress{{Type: new(gatewayv1.IPAddressType), Value: usable}}
	o.UnusableNetworkAddresses = []gatewayv1.GatewaySpecAddress{{Type: new(gatewayv1.IPAddressType), Value: unusable}}
	// The machine may be busy with other tests.
	o.TimeoutConfig.GetTimeout, o.TimeoutConfig.DeleteTimeout, o.TimeoutConfig.MaxTimeToConsistency = time.Minute, time.Minute, time.Minute
	return o
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
