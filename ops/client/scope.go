package client

import (
	"fmt"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/schemas/apiextensions"
)

// Scope gives the parameters for a target in the kubeconfig's namespace or in all. A target is KIND or KIND/NAME, with
// any name for the kind that kubectl knows, or is empty.
func (c *Client) Scope(target string, allNamespaces bool) (url.Values, error) {
	query := url.Values{}
	if !allNamespaces {
		namespace, _, err := c.flags.ToRawKubeConfigLoader().Namespace()
		if err != nil {
			return nil, err
		}
		query.Set("namespace", namespace)
	}
	if target == "" {
		return query, nil
	}
	kindName, name, named := strings.Cut(target, "/")
	if kindName == "" || (named && (name == "" || strings.Contains(name, "/"))) {
		return nil, fmt.Errorf("%q is not KIND or KIND/NAME", target)
	}
	resource, err := c.resolve(kindName)
	if query.Set("resource", resource); named {
		query.Set("name", name)
	}
	return query, err
}

// Object gives the parameters for KIND/NAME.
func (c *Client) Object(target string) (url.Values, error) {
	if kindName, name, _ := strings.Cut(target, "/"); kindName == "" || name == "" || strings.Contains(name, "/") {
		return nil, fmt.Errorf("%q is not KIND/NAME, as in deployment/hello", target)
	}
	return c.Scope(target, false)
}

// resolve gives the resource in the log's subjects for a kind, a plural or a short name.
func (c *Client) resolve(name string) (string, error) {
	mapper, err := c.flags.ToRESTMapper()
	if err != nil {
		return "", err
	}
	full, partial := schema.ParseResourceArg(strings.ToLower(name))
	if full != nil {
		if found, err := mapper.ResourceFor(*full); err == nil {
			return found.GroupResource().String(), nil
		}
	}
	found, err := mapper.ResourceFor(partial.WithVersion(""))
	if meta.IsNoMatchError(err) {
		// A miss renews the discovery cache, but only after a short name has been looked up in the old one.
		found, err = mapper.ResourceFor(partial.WithVersion(""))
	}
	if meta.IsNoMatchError(err) {
		if resource := strings.ToLower(name); apiextensions.IsCustom(resource) {
			return resource, nil // the log may have it, though its definition is gone
		}
		return "", fmt.Errorf("the cluster has no kind %q; `wake kubectl api-resources` lists them, and one whose definition is gone is named PLURAL.GROUP", name)
	}
	return found.GroupResource().String(), err
}
