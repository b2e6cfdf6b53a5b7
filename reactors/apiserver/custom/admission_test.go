package custom_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
)

const registration = "/apis/admissionregistration.k8s.io/v1/"

func TestAPolicysParametersAreReadInTheVersionThatItNames(t *testing.T) {
	c := up(t)
	c.convertByWebhook()
	c.create(backups, backup("name: nightly", "source: db, keep: 1")).ok()
	c.create(registration+"validatingadmissionpolicies", `{metadata: {name: few}, spec: {paramKind: {apiVersion: example.com/v2beta1, kind: Backup},
		matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]},
		validations: [{expression: size(object.data) <= params.spec.copies, message: too many}]}}`).ok()
	c.create(registration+"validatingadmissionpolicybindings", `{metadata: {name: few}, spec: {policyName: few, validationActions: [Deny],
		paramRef: {selector: {}, parameterNotFoundAction: Deny}}}`).ok()
	c.create(configMaps, "{metadata: {name: one}, data: {a: a}}").ok()
	c.create(configMaps, "{metadata: {name: two}, data: {a: a, b: b}}").refused("too many")
}

func TestAnAdmissionWebhookSeesAnObjectInTheVersionThatItNames(t *testing.T) {
	c := up(t)
	c.convertByWebhook()
	hook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		must(0, json.NewDecoder(r.Body).Decode(&review))
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
			Patch: []byte(`[{"op": "replace", "path": "/spec/copies", "value": 9}, {"op": "add", "path": "/spec/unknown", "value": 1}]`),
		}
		w.Header().Set("Content-Type", "application/json")
		must(0, json.NewEncoder(w).Encode(review))
	}))
	t.Cleanup(hook.Close)
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw}))
	c.create(registration+"mutatingwebhookconfigurations", fmt.Sprintf(`{metadata: {name: more}, webhooks: [{name: more.example.com,
		admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: %q, caBundle: %s},
		rules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v2beta1], resources: [backups]}]}]}`, hook.URL, ca)).ok()
	c.create(backups, backup("name: nightly", "source: db, keep: 1")).is("apiVersion", "example.com/v1").is("spec", "{keep:9,source:db}")
}
