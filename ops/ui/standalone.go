package ui

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"io/fs"
	"regexp"
	"slices"

	"wake/schemas/report"
)

// document takes the policy, the title, the styles, the import map, the data and the first module.
const document = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="%s">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>%s</title>
<style>%s</style>
<script type="importmap">%s</script>
<script type="application/json" id="data">%s</script>
<script type="module" src="%s"></script>
<main id="view"><noscript>This report is drawn by JavaScript, which it holds itself.</noscript></main>
</html>
`

// WriteRollout writes the page's view of a rollout as one file that needs no other. Conditions are its workload's.
func WriteRollout(w io.Writer, replay *report.Replay, conditions []report.Span) error {
	const entry = "standalone.js"
	modules := map[string]string{}
	base, errBase := fs.ReadFile(files, "base.css")
	own, errOwn := fs.ReadFile(files, "rollout.css")
	errModules := inline(entry, modules)
	importMap, errMap := json.Marshal(map[string]any{"imports": modules})
	data, errData := json.Marshal(map[string]any{"replay": replay, "conditions": conditions}) // which escapes every <
	if err := errors.Join(errBase, errOwn, errModules, errMap, errData); err != nil {
		return err
	}
	styles := slices.Concat(base, own)
	policy := fmt.Sprintf("%s; script-src data: %s; style-src %s", strictness, hashSource(importMap), hashSource(styles))
	title := html.EscapeString(fmt.Sprintf("%s, revision %d · Wake", replay.Subject.Name, replay.Revision))
	_, err := fmt.Fprintf(w, document, policy, title, styles, importMap, data, modules[entry])
	return err
}

var imports = regexp.MustCompile(`(?m)^(import [^"]+ from ")\./([a-z-]+\.js)"`)

// inline adds a module and all that it imports, as data: URLs. Nothing is relative to one of those, so imports lose
// their ./ and are left to the import map.
func inline(name string, modules map[string]string) error {
	if modules[name] != "" {
		return nil
	}
	source, err := fs.ReadFile(files, name)
	modules[name] = "data:text/javascript;charset=utf-8;base64," + base64.StdEncoding.EncodeToString(imports.ReplaceAll(source, []byte(`$1$2"`)))
	for _, match := range imports.FindAllSubmatch(source, -1) {
		err = errors.Join(err, inline(string(match[2]), modules))
	}
	return err
}

func hashSource(content []byte) string {
	digest := sha256.Sum256(content)
	return "'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'"
}
