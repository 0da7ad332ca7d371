package gate

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"
)

var zero = pattern(`^(nil|false|0|"")(, (nil|false|0|""))*$`)

// zeroFunction is added to a file to give a new variable its zero value, since the text does not tell the variable's
// type.
const zeroFunction = "\nfunc ratatoskrZero[T any](T) (zero T) { return }\n"

// goFaults returns the emptied results, flipped conditions and deleted statements of lines.
// What a fault takes out stays behind `if false`, since Go refuses a name that is not used.
func goFaults(source string, lines []line) [][]fault {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	offset := func(p token.Pos) int { return int(p - file.FileStart) }
	text := func(n ast.Node) string { return source[offset(n.Pos()):offset(n.End())] }
	replace := func(n ast.Node, with string) fault { return fault{offset(n.Pos()), offset(n.End()), with} }
	isNew := func(n ast.Node) bool {
		return slices.ContainsFunc(lines, func(l line) bool {
			return offset(n.Pos()) < l.offset+len(l.text) && l.offset < offset(n.End())
		})
	}
	var results, flips, deletions []fault
	ast.PreorderStack(file, nil, func(n ast.Node, above []ast.Node) bool {
		if !isNew(n) {
			return false
		}
		switch n := n.(type) {
		case *ast.ReturnStmt:
			var zeros []string
			for _, result := range resultTypes(above) {
				zeros = append(zeros, "*new("+text(result)+")")
			}
			if len(n.Results) > 0 && !zero().MatchString(strings.TrimPrefix(text(n), "return ")) {
				results = append(results, replace(n, fmt.Sprintf("if false { %s }; return %s", text(n), strings.Join(zeros, ", "))))
			}
		case *ast.IfStmt:
			// Flipping `err != nil` proves nothing: any test that reaches it would notice.
			if isNew(n.Cond) && text(n.Cond) != "err != nil" {
				flips = append(flips, replace(n.Cond, "!("+text(n.Cond)+")"))
			}
		case *ast.AssignStmt:
			if isInBlock(above) && n.Tok == token.DEFINE {
				emptied := replace(n, fmt.Sprintf("%s; %s = ratatoskrZero(%[2]s)", text(n), text(n.Lhs[0])))
				emptied.to, emptied.text = len(source), emptied.text+source[emptied.to:]+zeroFunction
				deletions = append(deletions, emptied)
			} else if isInBlock(above) {
				deletions = append(deletions, replace(n, "if false { "+text(n)+" }"))
			}
		case *ast.ExprStmt, *ast.IncDecStmt, *ast.DeferStmt, *ast.GoStmt, *ast.SendStmt, *ast.BranchStmt:
			if isInBlock(above) {
				deletions = append(deletions, replace(n, "if false { "+text(n)+" }"))
			}
		}
		return true
	})
	slices.Reverse(results) // a function's last return is usually its main result
	return [][]fault{results, flips, deletions}
}

func isInBlock(above []ast.Node) bool {
	switch above[len(above)-1].(type) {
	case *ast.BlockStmt, *ast.CaseClause:
		return true
	}
	return false
}

// resultTypes returns the result types of the innermost function.
func resultTypes(above []ast.Node) (types []ast.Expr) {
	var results *ast.FieldList
	for _, n := range above {
		switch function := n.(type) {
		case *ast.FuncDecl:
			results = function.Type.Results
		case *ast.FuncLit:
			results = function.Type.Results
		}
	}
	if results == nil {
		return nil
	}
	for _, field := range results.List {
		types = append(types, slices.Repeat([]ast.Expr{field.Type}, max(len(field.Names), 1))...)
	}
	return types
}

var packageName = pattern(`([a-z]\w*)(?:[./]v\d+)?"$`)

// mendGoImports gives a file in which a hunk is reverted the imports that it then needs, and no others.
func mendGoImports(text string, f File) string {
	uses := func(text, name string) bool {
		return mentions(strings.ReplaceAll(mask(text, golang), name+".", name+"_is_used "), name+"_is_used") > 0
	}
	parse := func(text string) *ast.File {
		file, _ := parser.ParseFile(token.NewFileSet(), "", text, parser.ImportsOnly) // the build will say what is wrong
		return file
	}
	nameOf := func(spec *ast.ImportSpec) string {
		if spec.Name != nil {
			return spec.Name.Name
		}
		if m := packageName().FindStringSubmatch(spec.Path.Value); m != nil {
			return m[1]
		}
		return "_"
	}
	file, mended := parse(text), text
	if !file.Package.IsValid() {
		return text
	}
	has := map[string]bool{}
	for _, spec := range slices.Backward(file.Imports) {
		name := nameOf(spec)
		has[name] = true
		if uses(f.New, name) && !uses(text, name) {
			mended = mended[:spec.Pos()-file.FileStart] + "_ " + mended[spec.Path.Pos()-file.FileStart:]
		}
	}
	end := file.Name.End() - file.FileStart
	for _, spec := range parse(f.Old).Imports {
		if name := nameOf(spec); !has[name] && uses(text, name) {
			mended = mended[:end] + "; import " + name + " " + spec.Path.Value + mended[end:]
		}
	}
	return mended
}
