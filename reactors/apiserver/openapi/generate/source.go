package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// markers are the lines such as "+listType=map" in a comment, as values by name. A bare marker has the value "".
type markers map[string][]string

func (m markers) has(name string) bool { return len(m[name]) > 0 }

func readMarkers(comment *ast.CommentGroup) markers {
	m := markers{}
	for line := range strings.Lines(comment.Text()) {
		if marker, ok := strings.CutPrefix(strings.TrimSpace(line), "+"); ok {
			name, value, _ := strings.Cut(marker, "=")
			m[name] = append(m[name], value)
		}
	}
	return m
}

// source reads packages' source as they are needed. It gathers its errors in err, which keeps its callers simple.
type source struct {
	packages map[string]*declarations
	err      error
}

// declarations are what reflection cannot tell of one package.
type declarations struct {
	// markers are by "Type" or "Type.Field".
	markers map[string]markers
	// constants are the string constants by name, and values the same by their type's name.
	constants map[string]string
	values    map[string][]string
}

func newSource() *source { return &source{packages: map[string]*declarations{}} }

// of gives the declarations of a type's package.
func (s *source) of(t reflect.Type) *declarations {
	path := t.PkgPath()
	if s.packages[path] == nil {
		s.packages[path] = &declarations{markers: map[string]markers{}, constants: map[string]string{}, values: map[string][]string{}}
		if err := s.packages[path].read(path); err != nil {
			s.err = errors.Join(s.err, fmt.Errorf("reading the source of %s: %w", path, err))
		}
	}
	return s.packages[path]
}

// enum lists the values of a string type that is marked as having no others.
func (s *source) enum(t reflect.Type) []string {
	if t.PkgPath() == "" || !s.of(t).markers[t.Name()].has("enum") {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(s.of(t).values[t.Name()])))
}

func (d *declarations) read(path string) error {
	pkg, err := build.Import(path, ".", 0)
	if err != nil {
		return err
	}
	for _, name := range pkg.GoFiles {
		if strings.Contains(name, "generated") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(pkg.Dir, name), nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, declaration := range file.Decls {
			if group, ok := declaration.(*ast.GenDecl); ok {
				d.readGroup(group)
			}
		}
	}
	return nil
}

func (d *declarations) readGroup(group *ast.GenDecl) {
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			d.readType(spec, group.Doc)
		case *ast.ValueSpec:
			d.readConstant(spec)
		}
	}
}

func (d *declarations) readType(spec *ast.TypeSpec, comment *ast.CommentGroup) {
	d.markers[spec.Name.Name] = readMarkers(comment)
	structure, ok := spec.Type.(*ast.StructType)
	if !ok {
		return
	}
	for _, field := range structure.Fields.List {
		d.markers[spec.Name.Name+"."+fieldName(field)] = readMarkers(field.Doc)
	}
}

// fieldName is the name that reflection gives a field, which for an embedded one is its type's.
func fieldName(field *ast.Field) string {
	if len(field.Names) > 0 {
		return field.Names[0].Name
	}
	if qualified, ok := field.Type.(*ast.SelectorExpr); ok {
		return qualified.Sel.Name
	}
	return fmt.Sprint(field.Type)
}

func (d *declarations) readConstant(spec *ast.ValueSpec) {
	typeName, typed := spec.Type.(*ast.Ident)
	if !typed || len(spec.Values) != 1 {
		return
	}
	literal, ok := spec.Values[0].(*ast.BasicLit)
	if !ok {
		return
	}
	if value, err := strconv.Unquote(literal.Value); err == nil {
		d.constants[spec.Names[0].Name] = value
		d.values[typeName.Name] = append(d.values[typeName.Name], value)
	}
}
