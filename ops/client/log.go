package client

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/reactors/apiserver/history"
)

// LogQuery selects events, in the words of the command line.
type LogQuery struct {
	// Target is KIND or KIND/NAME, with any name for the kind that kubectl knows. It may be empty.
	Target        string
	AllNamespaces bool
	Types, Actors []string
	Root, Since   string
	Tail          int // negative for all
	Follow        bool
}

// Log passes each selected event to use, as the line of JSON that the log holds.
func (c *Client) Log(ctx context.Context, q LogQuery, use func(line []byte) error) error {
	query, err := c.parameters(q)
	if err != nil {
		return err
	}
	body, err := c.do(ctx, http.MethodGet, history.Route, query, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	for lines := bufio.NewReaderSize(body, 64<<10); ; {
		line, err := lines.ReadBytes('\n')
		switch {
		case errors.Is(err, io.EOF) && len(line) == 0, q.Follow && ctx.Err() != nil:
			return nil
		case err != nil:
			return fmt.Errorf("the log broke off: %w", err)
		}
		if err := use(line); err != nil {
			return err
		}
	}
}

func (c *Client) parameters(q LogQuery) (url.Values, error) {
	query := url.Values{"type": q.Types, "actor": q.Actors, "tail": {strconv.Itoa(q.Tail)}, "follow": {strconv.FormatBool(q.Follow)}}
	set := func(name, value string) {
		if value != "" {
			query.Set(name, value)
		}
	}
	set("root", q.Root)
	set("since", q.Since)

	namespace, explicit, err := c.flags.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, err
	}
	// What a root led to is in no one namespace.
	if everywhere := q.AllNamespaces || (q.Root != "" && q.Target == "" && !explicit); !everywhere {
		set("namespace", namespace)
	}
	if q.Target == "" {
		return query, nil
	}
	kindName, name, named := strings.Cut(q.Target, "/")
	if kindName == "" || (named && (name == "" || strings.Contains(name, "/"))) {
		return nil, fmt.Errorf("%q is not KIND or KIND/NAME", q.Target)
	}
	resource, err := c.resolve(kindName)
	set("resource", resource)
	set("name", name)
	return query, err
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
		return "", fmt.Errorf("the cluster has no kind %q; `wake kubectl api-resources` lists them", name)
	}
	return found.GroupResource().String(), err
}
