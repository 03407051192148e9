// Prints what go/types knows of the files given, in the form that compiler_key.py describes.
//
// It needs Go on PATH, and a module whose dependencies are installed.
package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"regexp"
	"runtime"
	"sort"
	"strings"
	"unicode/utf8"
)

type fact map[string]any

var (
	positions = token.NewFileSet()
	texts     = map[string][]byte{}
	byFolder  = map[string][]*ast.File{}
	checked   = map[string]*types.Package{}
	info      = types.Info{Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}}
	libraries = importer.ForCompiler(positions, "source", nil).(types.ImporterFrom)
	module    string
	out       = json.NewEncoder(os.Stdout)
)

// project checks each of its own packages once, so that a symbol is one object everywhere.
type project struct{}

func (p project) Import(name string) (*types.Package, error) {
	folder := path.Clean("./" + strings.TrimPrefix(name, module))
	if !strings.HasPrefix(name, module) || byFolder[folder] == nil {
		here, _ := os.Getwd()
		return libraries.ImportFrom(name, here, 0)
	}
	if checked[folder] == nil {
		settings := types.Config{Importer: p, Error: func(err error) { fmt.Fprintln(os.Stderr, err) }}
		checked[folder], _ = settings.Check(name, positions, byFolder[folder], &info)
	}
	return checked[folder], nil
}

func spot(at token.Pos) []any {
	p := positions.Position(at)
	before := texts[p.Filename][p.Offset-p.Column+1 : p.Offset]
	return []any{p.Filename, p.Line, utf8.RuneCount(before) + 1}
}

// id is the same for every instance of a generic declaration, since all have its position.
func id(object types.Object) string { return fmt.Sprint(object.Pos()) }

// served lists the project's interfaces that a type satisfies.
func served(owner types.Type, interfaces []*types.TypeName) (found []*types.TypeName) {
	if pointer, ok := owner.(*types.Pointer); ok {
		owner = pointer.Elem()
	}
	for _, other := range interfaces {
		wanted := other.Type().Underlying().(*types.Interface)
		fits := types.Implements(owner, wanted) || types.Implements(types.NewPointer(owner), wanted)
		if fits && !types.Identical(owner, other.Type()) {
			found = append(found, other)
		}
	}
	return found
}

func declare(name *ast.Ident, object types.Object, interfaces []*types.TypeName) {
	kind, above, minor := "local", []string{}, false
	switch declared := object.(type) {
	case *types.Func:
		kind = "function"
		if receiver := declared.Type().(*types.Signature).Recv(); receiver != nil {
			kind, minor = "method", types.IsInterface(receiver.Type())
			for _, other := range served(receiver.Type(), interfaces) {
				if m, _, _ := types.LookupFieldOrMethod(other.Type(), false, declared.Pkg(), name.Name); m != nil && m != object {
					above = append(above, id(m))
				}
			}
		}
	case *types.TypeName:
		if declared.Parent() == declared.Pkg().Scope() {
			kind, minor = "type", types.IsInterface(declared.Type())
			for _, other := range served(declared.Type(), interfaces) {
				above = append(above, id(other))
			}
		}
	default:
		if field, ok := object.(*types.Var); ok && field.IsField() && !field.Embedded() {
			kind = "field"
		} else if object.Parent() == object.Pkg().Scope() {
			kind = "variable"
		}
	}
	out.Encode(fact{"id": id(object), "kind": kind, "name": name.Name, "spots": []any{spot(name.Pos())}, "above": above, "minor": minor})
}

func describe(top ast.Decl, interfaces []*types.TypeName) {
	around, called := []string{}, map[ast.Expr]bool{}
	var within any
	if function, ok := top.(*ast.FuncDecl); ok && info.Defs[function.Name] != nil {
		within, around = id(info.Defs[function.Name]), []string{id(info.Defs[function.Name])}
	}
	ast.Inspect(top, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.CallExpr:
			called[node.Fun] = true
		case *ast.SelectorExpr:
			called[node.Sel] = called[node]
		case *ast.Ident:
			declared, used := info.Defs[node], info.Uses[node]
			if _, isPackage := used.(*types.PkgName); isPackage || node.Name == "_" {
				break
			}
			if declared != nil && used == nil {
				declare(node, declared, interfaces)
				break
			}
			use := fact{"spot": spot(node.Pos()), "name": node.Name, "targets": nil, "role": "use", "within": within, "around": around}
			// The name of an embedded field is also that of its type.
			if field, ok := used.(*types.Var); used != nil && !(ok && field.Embedded()) {
				use["targets"] = []string{id(used)}
			}
			if _, isFunction := used.(*types.Func); isFunction && called[node] {
				use["role"] = "call"
			}
			out.Encode(use)
		}
		return true
	})
}

func main() {
	build.Default.CgoEnabled = false
	manifest, _ := os.ReadFile("go.mod")
	module = string(regexp.MustCompile(`(?m)^module (\S+)`).FindSubmatch(manifest)[1])
	out.Encode(fact{"oracle": "go/types", "oracle_version": runtime.Version()})
	var files []*ast.File
	for _, name := range os.Args[1:] {
		texts[name], _ = os.ReadFile(name)
		file, err := parser.ParseFile(positions, name, texts[name], 0)
		if err != nil {
			continue
		}
		files = append(files, file)
		// The names in a file of another build stay unknown.
		if isBuilt, _ := build.Default.MatchFile(path.Split(name)); isBuilt {
			folder := path.Dir(name)
			if strings.HasSuffix(file.Name.Name, "_test") {
				folder += "_test"
			}
			byFolder[folder] = append(byFolder[folder], file)
		}
	}
	for folder := range byFolder {
		project{}.Import(path.Join(module, folder))
	}
	var interfaces []*types.TypeName
	for _, object := range info.Defs {
		if named, ok := object.(*types.TypeName); ok {
			if shape, ok := named.Type().Underlying().(*types.Interface); ok && shape.NumMethods() > 0 {
				interfaces = append(interfaces, named)
			}
		}
	}
	sort.Slice(interfaces, func(a, b int) bool { return interfaces[a].Pos() < interfaces[b].Pos() })
	for _, file := range files {
		for _, top := range file.Decls {
			describe(top, interfaces)
		}
	}
}
