package core

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// Secrets is the Secret kind.
var Secrets = kind.Define[corev1.SecretList](kind.Definition[*corev1.Secret]{
	Names: kind.Names{
		GVK: corev1.SchemeGroupVersion.WithKind("Secret"), Plural: "secrets", Namespaced: true,
	},
	Traits: kind.Traits{Sealed: true},
	Rules: kind.Rules[*corev1.Secret]{
		Default:        defaultSecret,
		Validate:       validateSecret,
		ValidateUpdate: validateSecretUpdate,
		Warn:           warnSecret,
		EventType:      secretEventType,
		Fields:         func(s *corev1.Secret) fields.Set { return fields.Set{"type": string(s.Type)} },
		Cells: func(s *corev1.Secret, now time.Time) []any {
			return []any{s.Name, string(s.Type), int64(len(s.Data)), table.AgeOf(s, now)}
		},
	},
	Columns: []table.Column{
		table.Name, table.Text("Type", "What the Secret is for."), table.Text("Data", "How many keys it has."), table.Age,
	},
})

// defaultSecret folds stringData into data, so that only data is ever stored.
func defaultSecret(s *corev1.Secret) {
	s.Type = cmp.Or(s.Type, corev1.SecretTypeOpaque)
	if s.Data == nil && len(s.StringData) > 0 {
		s.Data = make(map[string][]byte, len(s.StringData))
	}
	for key, value := range s.StringData {
		s.Data[key] = []byte(value)
	}
	s.StringData = nil
}

func validateSecret(s *corev1.Secret) field.ErrorList {
	root := check.Namespaced(&s.ObjectMeta, apivalidation.NameIsDNSSubdomain)
	data := root.Child("data")
	data.MaxBytes(checkKeys(data, s.Data), corev1.MaxSecretSize)

	has := func(key string) bool { _, ok := s.Data[key]; return ok }
	switch s.Type {
	case corev1.SecretTypeServiceAccountToken:
		root.Child("metadata", "annotations").Key(corev1.ServiceAccountNameKey).Need(s.Annotations[corev1.ServiceAccountNameKey])
	case corev1.SecretTypeDockercfg:
		checkJSONKey(data, s, corev1.DockerConfigKey)
	case corev1.SecretTypeDockerConfigJson:
		checkJSONKey(data, s, corev1.DockerConfigJsonKey)
	case corev1.SecretTypeBasicAuth:
		if !has(corev1.BasicAuthUsernameKey) && !has(corev1.BasicAuthPasswordKey) {
			data.Key(corev1.BasicAuthUsernameKey).Required("")
			data.Key(corev1.BasicAuthPasswordKey).Required("")
		}
	case corev1.SecretTypeSSHAuth:
		data.Key(corev1.SSHAuthPrivateKey).Need(string(s.Data[corev1.SSHAuthPrivateKey]))
	case corev1.SecretTypeTLS:
		for _, key := range []string{corev1.TLSCertKey, corev1.TLSPrivateKeyKey} {
			if !has(key) {
				data.Key(key).Required("")
			}
		}
	}
	return root.Faults()
}

// checkJSONKey leaves out the parser's own message, which quotes from the secret.
func checkJSONKey(data check.Field, s *corev1.Secret, key string) {
	value, ok := s.Data[key]
	if !ok {
		data.Key(key).Required("")
	} else if json.Unmarshal(value, new(map[string]any)) != nil {
		data.Key(key).Invalid("<secret contents redacted>", "must be a JSON object")
	}
}

func validateSecretUpdate(s, old *corev1.Secret) field.ErrorList {
	root := check.Update(&s.ObjectMeta, &old.ObjectMeta, validateSecret(s)...)
	root.Child("type").Immutable(s.Type, old.Type)
	if ptr.Deref(old.Immutable, false) {
		checkFrozen(root.Child("immutable"), s.Immutable, old.Immutable)
		checkFrozen(root.Child("data"), s.Data, old.Data)
	}
	return root.Faults()
}

func secretEventType(s, old *corev1.Secret) string {
	if maps.EqualFunc(s.Data, old.Data, bytes.Equal) {
		return event.SecretMetadataUpdated
	}
	return ""
}

func warnSecret(s *corev1.Secret) []string {
	root := check.Object()
	f := root.Child("type")
	f.Ignored(s.Type == corev1.SecretTypeServiceAccountToken, `no token is filled in; use "kubectl create token"`)
	f.Ignored(s.Type == corev1.SecretTypeBootstrapToken, "a bootstrap token authenticates nobody")
	return root.Warnings()
}
