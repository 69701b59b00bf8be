package api

import (
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"
)

// A baseline is a package's exported declarations as Go source, so that a change to it can be reviewed.
type baseline struct {
	pkg     *types.Package
	imports map[string]bool
	text    strings.Builder
}

func baselineOf(pkg *types.Package) ([]byte, error) {
	b := &baseline{pkg: pkg, imports: map[string]bool{}}
	for _, name := range pkg.Scope().Names() {
		if object := pkg.Scope().Lookup(name); object.Exported() {
			b.declare(object)
		}
	}
	head := "package " + pkg.Name() + "\n\n"
	for _, path := range slices.Sorted(maps.Keys(b.imports)) {
		head += fmt.Sprintf("import %q\n", path)
	}
	return format.Source([]byte(head + b.text.String()))
}

func (b *baseline) qualify(other *types.Package) string {
	if other == b.pkg {
		return ""
	}
	b.imports[other.Path()] = true
	return other.Name()
}

func (b *baseline) spell(t types.Type) string { return types.TypeString(t, b.qualify) }

func (b *baseline) signature(t types.Type) string { return strings.TrimPrefix(b.spell(t), "func") }

func (b *baseline) line(format string, args ...any) { fmt.Fprintf(&b.text, format+"\n", args...) }

func (b *baseline) declare(object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		typeName := b.spell(object.Type())
		if strings.HasPrefix(typeName, "untyped") {
			typeName = ""
		}
		b.line("const %s %s = %s", object.Name(), typeName, object.Val().ExactString())
	case *types.Var:
		b.line("var %s %s", object.Name(), b.spell(object.Type()))
	case *types.Func:
		b.line("func %s%s {}", object.Name(), b.signature(object.Type()))
	case *types.TypeName:
		if alias, ok := object.Type().(*types.Alias); ok {
			b.line("type %s = %s", object.Name(), b.spell(alias.Rhs()))
		} else {
			b.declareType(object.Type().(*types.Named))
		}
	}
}

func (b *baseline) declareType(t *types.Named) {
	switch under := t.Underlying().(type) {
	case *types.Struct:
		b.line("type %s struct {", b.spell(t))
		b.fields(under)
		b.line("}")
	case *types.Interface:
		b.line("type %s interface {", b.spell(t))
		sealed := false
		for method := range under.Methods() {
			if sealed = sealed || !method.Exported(); method.Exported() {
				b.line("%s%s", method.Name(), b.signature(method.Type()))
			}
		}
		if sealed {
			b.line("sealed%s()", t.Obj().Name())
		}
		b.line("}")
		return
	default:
		b.line("type %s %s", b.spell(t), b.spell(under))
	}
	b.methods(t)
}

func (b *baseline) fields(s *types.Struct) {
	comparable := true
	for field := range s.Fields() {
		switch {
		case !field.Exported():
			comparable = comparable && types.Comparable(field.Type())
		case field.Embedded():
			b.line("%s", b.spell(field.Type()))
		default:
			b.line("%s %s", field.Name(), b.spell(field.Type()))
		}
	}
	if !comparable {
		b.line("_ func() // not comparable")
	}
}

func (b *baseline) methods(t *types.Named) {
	receiver := t.Obj().Name()
	var parameters []string
	for parameter := range t.TypeParams().TypeParams() {
		parameters = append(parameters, parameter.Obj().Name())
	}
	if parameters != nil {
		receiver += "[" + strings.Join(parameters, ", ") + "]"
	}
	onValues := types.NewMethodSet(t)
	for selection := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		method, star := selection.Obj(), "*"
		if onValues.Lookup(b.pkg, method.Name()) != nil {
			star = ""
		}
		if method.Exported() {
			b.line("func (%s%s) %s%s {}", star, receiver, method.Name(), b.signature(method.Type()))
		}
	}
}

// importer gives a baseline the packages that it names, as they are today.
type importer map[string]*types.Package

func (i importer) Import(path string) (*types.Package, error) {
	if i[path] == nil {
		return nil, fmt.Errorf("%s is no longer imported", path)
	}
	return i[path], nil
}

func readBaseline(path string, source []byte, known importer) (*types.Package, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, 0)
	if err != nil {
		return nil, err
	}
	return (&types.Config{Importer: known, IgnoreFuncBodies: true}).Check(path, files, []*ast.File{file}, nil)
}
