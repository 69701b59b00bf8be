package lint

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/estribo-go/estribo/internal/toolset/catalog"
	"github.com/estribo-go/estribo/internal/toolset/catalog/lexicon"
)

func undescribedParameter(p *pass, t *tool) {
	var paths []string
	for _, param := range t.params {
		if !described(t, param) && len(param.Values) != 1 && !param.Composite {
			paths = append(paths, param.Path)
		}
	}
	if len(paths) > 0 {
		p.add(Warning, fmt.Sprintf("No description for %s.", some(paths)), "Give each parameter a description with its meaning, unit or format, and an example.", t)
	}
}

// described also accepts a docstring's "city: ..." in the tool's description, and a parent that explains its fields.
func described(t *tool, param *catalog.Param) bool {
	if param.Description != "" || param.Parent != nil && len(param.Name) > 1 && strings.Contains(param.Parent.Description, param.Name) {
		return true
	}
	return t.documented[param.Name]
}

// documentedIn returns the names that open a line of a docstring.
func documentedIn(description string) map[string]bool {
	names := map[string]bool{}
	for line := range strings.Lines(description) {
		line = strings.TrimPrefix(strings.TrimLeft(line, " \t-*`:"), "param ")
		if end := strings.IndexAny(line, ":("); end > 0 {
			names[strings.TrimRight(line[:end], "`* ")] = true
		}
	}
	return names
}

func vagueParameter(p *pass, t *tool) {
	const meaningless lexicon.List = "arg param parameter var foo bar baz tmp temp thing stuff str num val obj parametro argumento cosa"
	const broad lexicon.List = "data value input info payload args params options object field item flag dato datos valor entrada campo opciones"
	var paths []string
	unexplained := 0
	for _, param := range t.params {
		base := strings.ToLower(strings.TrimRight(param.Name, "0123456789_"))
		blank := len(base) <= 1 && !conventional(t, param, base) || meaningless.Has(base)
		numbered := len(base) < len(param.Name)
		if blank || broad.Has(base) && (numbered || param.Parent == nil && !param.Composite && len(lexicon.Subject(lexicon.Words(param.Description))) == 0) {
			paths = append(paths, param.Path)
		}
		if blank && !described(t, param) {
			unexplained++
		}
	}
	if len(paths) > 0 {
		// Operands such as those of add(a, b) explain themselves.
		serious := unexplained > 1 && !lexicon.List("number numbers numero numeros integers sum").In(t.says.Text)
		p.add(errorIf(serious), fmt.Sprintf("The names of these parameters say nothing: %s.", some(paths)), "Name each parameter for what it holds, such as order_id or amount_cents.", t)
	}
}

// conventional accepts the letters that have a settled meaning: coordinates, and a described q, k or n.
func conventional(t *tool, param *catalog.Param, letter string) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(t.params, func(other *catalog.Param) bool {
			return other.Parent == param.Parent && strings.TrimRight(other.Name, "0123456789") == name
		})
	}
	if lexicon.List("x y z").Has(letter) && has("x") && has("y") {
		const space lexicon.List = `coordinate coordinates position pixel pixels point points axis horizontal vertical screen mouse click chart
			coordenada coordenadas posicion pixeles punto eje pantalla raton grafico`
		return param.Parent != nil || space.In(t.says.Text) || space.In(lexicon.Words(param.Description))
	}
	return lexicon.List("q k n").Has(letter) && param.Description != ""
}

func missingEnum(p *pass, t *tool) {
	var found []string
	for _, param := range t.params {
		if !param.FreeText() || param.Format != "" {
			continue
		}
		if values := choices(param); values != nil {
			found = append(found, fmt.Sprintf("%s (%s)", param.Path, some(values)))
		}
	}
	if len(found) > 0 {
		p.add(Warning, fmt.Sprintf("Only the description lists the values of %s.", some(found)), `List the values under "enum" in the parameter's schema.`, t)
	}
}

const (
	closedCues lexicon.List = "one-of must-be can-be either allowed valid possible options values uno-de una-de debe-ser puede-ser valores opciones permitidos"
	openCues   lexicon.List = examples + " etc like if si cannot form comma separated format separados separadas formato other others otro otros"
	// choiceNames are the names of parameters that usually take one of a few values.
	choiceNames lexicon.List = `status state type kind mode format sort order direction priority level unit units action operation method role category size period
		estado tipo modo formato orden prioridad nivel unidad accion operacion metodo rol categoria talla periodo`
)

// choices returns the closed list of values that a parameter's description spells out, if any.
func choices(param *catalog.Param) []string {
	if !strings.ContainsAny(param.Description, ",|/") && !strings.Contains(param.Description, " o") {
		return nil
	}
	for _, sentence := range lexicon.Sentences(param.Description) {
		if strings.Contains(sentence, "...") || strings.Contains(sentence, "…") {
			continue
		}
		for _, list := range listsIn(sentence) {
			values, quoted := splitList(list)
			if len(values) < 2 || strings.Contains(list, "//") {
				continue
			}
			lead, _, _ := strings.Cut(sentence, list)
			words := slices.DeleteFunc(lexicon.Words(lead+list), lexicon.List("default defaults defecto format formato").Has)
			endings := strings.Contains(" "+list, " ."+values[0])
			if !openCues.In(words) && !endings && !describesForm(param, words, values) && (quoted || closedCues.In(words) || choiceNames.In(lexicon.NameWords(param.Name))) {
				return values
			}
		}
	}
	return nil
}

// describesForm reports whether a list gives the forms that a value may have, as "an id or a URL" and "must start
// with 'http' or 'file'" do, and not the values.
func describesForm(param *catalog.Param, words, values []string) bool {
	const (
		parts lexicon.List = `start-with starts-with starting-with begin-with begins-with beginning-with end-with ends-with
			end-in ending-in ending-with prefix prefixed suffix scheme schemes protocol protocols extension extensions
			contain contains yyyy empezar empieza terminar termina prefijo protocolo`
		forms     lexicon.List = "id ids uuid url uri path slug sha email name number host hostname ip domain base64 username branch tag commit nombre ruta numero"
		addresses lexicon.List = "url uri link href endpoint path file filename image photo enlace ruta archivo"
		selectors lexicon.List = "by field key column scheme protocol extension prefix campo protocolo"
	)
	name := lexicon.NameWords(param.Name)
	if choiceNames.In(name) || selectors.In(name) {
		return false
	}
	return parts.In(words) || values[0] == "http" || values[0] == "https" || addresses.Has(lastWord(name)) ||
		!slices.ContainsFunc(values, func(value string) bool { return !forms.Has(strings.ToLower(value)) })
}

// listsIn returns the parts of a sentence where a list may stand.
func listsIn(sentence string) []string {
	outside, inside, _ := strings.Cut(sentence, "(")
	inside, _, _ = strings.Cut(inside, ")")
	lists := []string{outside, inside}
	for _, opener := range []string{":", "ne of ", "ither ", " be ", " ser ", " are ", " son ", " - "} {
		if _, list, ok := strings.Cut(outside, opener); ok {
			lists = append(lists, list)
		}
	}
	if i := strings.IndexAny(outside, "'\"`"); i >= 0 {
		lists = append(lists, outside[i:])
	}
	return lists
}

// splitList reads "a, b or c" and "a|b". Every item must be one word, or be in quotes.
func splitList(list string) (values []string, quoted bool) {
	for _, joint := range []string{" or ", " o ", " u ", " and ", " y ", "|", " / "} {
		list = strings.ReplaceAll(list, joint, ",")
	}
	quoted = true
	for item := range strings.SplitSeq(list, ",") {
		item = strings.Trim(item, " .[]")
		value := strings.Trim(item, "'\"`")
		if item == "" {
			continue
		}
		unbalanced := value != item && item[0] != item[len(item)-1]
		if unbalanced || strings.ContainsAny(value, "'\"`:") || value == item && strings.ContainsFunc(value, unicode.IsSpace) {
			return nil, false
		}
		quoted = quoted && value != item
		values = append(values, value)
	}
	return values, quoted
}
