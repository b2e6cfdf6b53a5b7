package client

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"

	"wake/schemas/report"
)

// KubeconfigFor gives the content of a file with which someone else reaches the same server and namespace as this client.
func (c *Client) KubeconfigFor(ctx context.Context, user string, groups []string, ttl time.Duration) (content []byte, expires time.Time, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, expires, err
	}
	public, publicErr := x509.MarshalPKIXPublicKey(key.Public())
	private, privateErr := keyutil.MarshalPrivateKeyToPEM(key)
	own, ownErr := c.flags.ToRESTConfig()
	namespace, _, namespaceErr := c.flags.ToRawKubeConfigLoader().Namespace()
	if err := errors.Join(publicErr, privateErr, ownErr, namespaceErr); err != nil {
		return nil, expires, err
	}
	issued, err := post[report.Credential](ctx, c, report.CredentialsRoute,
		report.CredentialRequest{User: user, Groups: groups, TTL: metav1.Duration{Duration: ttl}, PublicKey: public})
	if err != nil {
		return nil, expires, err
	}
	const cluster = "wake"
	file, name := clientcmdapi.NewConfig(), user+"@"+cluster
	file.Clusters[cluster] = &clientcmdapi.Cluster{Server: c.server.String(), TLSServerName: own.ServerName, CertificateAuthorityData: issued.CA}
	file.AuthInfos[name] = &clientcmdapi.AuthInfo{ClientCertificateData: issued.Certificate, ClientKeyData: private}
	file.CurrentContext, file.Contexts[name] = name, &clientcmdapi.Context{Cluster: cluster, AuthInfo: name, Namespace: namespace}
	content, err = clientcmd.Write(*file)
	return content, issued.Expires, err
}
