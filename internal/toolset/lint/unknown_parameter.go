package lint

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo/internal/toolset/catalog"
	"github.com/estribo-go/estribo/internal/toolset/catalog/lexicon"
)

// This file finds the arguments that only a description names.

const identifier = `([A-Za-z_][A-Za-z0-9_]*)`

var (
	sectionLine = regexp.MustCompile(`^[\s#*]*(\pL[^:\n]{0,60}?)[*\s]*(?::[*\s]*)$|^\s*(?:#+ *(\pL.*)|(\pL+)\s*)$`)
	listed      = regexp.MustCompile("^(\\s*)(?:[-*•] +|\\d+\\. +)?[`*]*" + identifier + "[`*]*\\??\\s*(\\([^)]*\\))?[*]*\\s*(?::| --? | – |$)")
	tagged      = regexp.MustCompile(`^\s*(?::param(?: \w+)? ` + identifier + `:|@param(?: \{[^}]*\})? \[?` + identifier + `)`)
	inlineList  = regexp.MustCompile(`(?i)(?:\b(?:args|arguments|params|parameters|argumentos|parámetros)|^required|^optional):[ \t]+(\S.*)`)
	inlineItem  = regexp.MustCompile("^\\s*(?:and |y )?`?" + identifier + "`?\\s*(?:\\(|:|\\.?$)")
	tableRow    = regexp.MustCompile("^\\s*\\|[\\s`*]*" + identifier + "[\\s`*]*\\|")
	keyword     = regexp.MustCompile(`[(,]\s*` + identifier + `\s*=`)
	quotedText  = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	bracketed   = regexp.MustCompile(`\([^)]*\)`)
	typeNamed   = regexp.MustCompile(`(?i)^\((?:str|string|int|integer|bool|boolean|float|number|optional|required|opcional)\b`)
)

const (
	argumentWords lexicon.List = `arg args argument arguments param params parameter parameters
		argumento argumentos parametro parametros`
	taking lexicon.List = "takes accepts expects recibe acepta"
	asides lexicon.List = "note notes example examples returns return raises important warning default tip nota ejemplo"
)

func unknownParameter(p *pass, t *tool) {
	if len(t.Input) == 0 || gjson.GetBytes(t.Input, "additionalProperties").Type == gjson.True {
		return
	}
	known := map[string]bool{}
	learn(known, t.params)
	known["ctx"], known["self"] = true, true // a docstring lists them, and the framework fills them in
	var missing []string
	for _, name := range slices.Concat(listedArguments(t), inlineArguments(t), shownArguments(t), p.mentionedArguments(t)) {
		if !known[name] && !p.team[name] {
			known[name], missing = true, append(missing, name)
		}
	}
	if missing != nil {
		p.add(Warning, fmt.Sprintf("The description names %s, which the schema lacks.", some(missing)),
			"Add the parameter to the schema, or take it out of the description.", t)
	}
}

// listedArguments reads a docstring's list of arguments, and not that of the result's fields.
func listedArguments(t *tool) (names []string) {
	inList, elsewhere, indent := false, false, -1
	nested := slices.ContainsFunc(t.params, func(param *catalog.Param) bool { return param.Composite })
	for line := range strings.Lines(t.Description) {
		line = strings.TrimRight(line, " \t\r\n")
		entry, tag := listed.FindStringSubmatch(line), tagged.FindStringSubmatch(line)
		switch {
		case tag != nil:
			names = append(names, tag[1]+tag[2])
		case sectionLine.MatchString(line) && (indent < 0 || entry == nil || len(entry[1]) < indent || asides.Has(strings.ToLower(entry[2]))):
			words := lexicon.Words(line)
			inList = argumentWords.In(words) || taking.In(words) ||
				len(words) == 1 && lexicon.List("input inputs required optional entrada").In(words)
			elsewhere, indent = !inList, -1
		case entry == nil, entry[3] == "" && !strings.ContainsAny(strings.TrimLeft(line, " \t-*•"), ":-–"):
		case asides.Has(strings.ToLower(entry[2])):
			inList, elsewhere = false, true
		case indent >= 0 && len(entry[1]) > indent: // a value of the argument above, or with a type its field
			if nested && typeNamed.MatchString(entry[3]) {
				names = append(names, entry[2])
			}
		case inList || !elsewhere && typeNamed.MatchString(entry[3]):
			names, indent = append(names, entry[2]), len(entry[1])
		}
	}
	return names
}

// inlineArguments reads "Parameters: id, locale" and "Args: id (str): which, note (str): why".
func inlineArguments(t *tool) (names []string) {
	for _, sentence := range t.sentences {
		list := inlineList.FindStringSubmatch(sentence)
		if list == nil {
			continue
		}
		// After a colon come an argument's own words, and among them a bare word is no name.
		explained := strings.Contains(list[1], ":")
		for item := range strings.SplitSeq(bracketed.ReplaceAllString(list[1], "()"), ",") {
			name := inlineItem.FindStringSubmatch(item)
			if name != nil && (!explained || strings.Contains(item, ":")) && !lexicon.List("none ninguno etc").Has(strings.ToLower(name[1])) {
				names = append(names, name[1])
			}
		}
	}
	return names
}

// shownArguments reads a table of arguments, and an example such as search(query="mug").
func shownArguments(t *tool) (names []string) {
	inTable := false
	for line := range strings.Lines(t.Description) {
		if row := tableRow.FindStringSubmatch(line); row != nil && inTable {
			names = append(names, row[1])
		} else if row != nil || !strings.Contains(line, "|") {
			inTable = row != nil && argumentWords.Has(strings.ToLower(row[1]))
		}
		if _, example, ok := strings.Cut(line, "Example: {"); ok {
			names = append(names, exampleArguments(t, "{"+example)...)
		}
		if _, call, ok := strings.Cut(" "+line, " "+t.Name+"("); ok {
			call, _, _ = strings.Cut(quotedText.ReplaceAllString(call, ""), ")")
			for _, found := range keyword.FindAllStringSubmatch("("+call, -1) {
				names = append(names, found[1])
			}
		}
	}
	return names
}

// exampleArguments takes a JSON object for a call, and not for a result, if it opens with an argument.
func exampleArguments(t *tool, example string) (names []string) {
	for key := range gjson.Parse(example).ForEach {
		names = append(names, key.Str)
	}
	if names == nil || lexicon.List("returns result response output").In(t.says.Text) ||
		!slices.ContainsFunc(t.params, func(param *catalog.Param) bool { return param.Name == names[0] }) {
		return nil
	}
	return names
}

// mentionedArguments finds the arguments that the prose names.
func (p *pass) mentionedArguments(t *tool) (names []string) {
	own := sync.OnceValue(func() parameters { return parametersOf(t) })
	for _, sentence := range t.sentences {
		// A sentence about another tool names that one's arguments.
		if slices.ContainsFunc(identifiers(sentence), func(text string) bool {
			return p.team[text] && text != t.Name && len(lexicon.NameWords(text)) > 1
		}) {
			continue
		}
		for _, token := range tokensOf(sentence, func(text, next string) bool {
			return coded(text) || next == "parameter" || next == "argument" || next == "true" || next == "false" || quotedIn(sentence, text)
		}) {
			foreign := strings.ContainsAny(token.text, "./@-") || strings.Contains(sentence, "--"+token.text) ||
				strings.Contains(sentence, "("+token.text+",") || lexicon.List("url query").In(slices.Concat(token.before, token.after))
			if !foreign && !negations.In(token.before) && token.isArgumentOf(t, own()) {
				names = append(names, token.text)
			}
		}
	}
	return names
}

// parameters holds a tool's parameters in the forms that prose may give them.
type parameters struct {
	names map[string]bool
	// words are those of their names and descriptions.
	words concepts
}

func parametersOf(t *tool) parameters {
	own := parameters{map[string]bool{}, concepts{}}
	for _, param := range t.params {
		own.names[bare(param.Name)] = true
		maps.Copy(own.words, conceptsOf(lexicon.NameWords(param.Name+" "+param.Description)))
	}
	return own
}

// bare is the same for order_id and orderId.
func bare(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func (t token) isArgumentOf(owner *tool, own parameters) bool {
	const (
		passing   lexicon.List = "pass set specify provide supply omit pasa indica especifica"
		passingA  lexicon.List = "pass-a pass-an pass-the provide-a provide-an specify-a specify-an set-the takes-a takes-an accepts-a accepts-an"
		condition lexicon.List = "is-true is-false is-set is-given is-provided is-omitted is-specified"
		// A result has fields with such names, and a description often tells what to do with them.
		ofResults lexicon.List = "has is next more total truncated success error status id token cursor url"
	)
	name := lexicon.NameWords(t.text)
	switch {
	case coded(t.text) && own.names[bare(t.text)]:
		return true
	case strings.Contains(t.sentence, t.text+"=true"), strings.Contains(t.sentence, t.text+"=false"):
		return t.follows(passing + " use with usa")
	case !coded(t.text) && !quotedIn(t.sentence, t.text): // "the reason parameter", but not "the date parameter" for start_date
		return t.follows("the optional") && t.precedes("parameter argument") && len(lexicon.Subject(name)) > 0 &&
			!lexicon.List("same first second last following only optional").In(name) && !own.words[lexicon.Concept(name[0])]
	case t.precedes(argumentWords), t.follows(argumentWords), t.follows(passingA), strings.Contains(t.text, "_") && t.follows(passing):
		return true
	case t.follows("set") && t.precedes("to-true to-false"), t.follows("pass provide specify") && !own.words[lexicon.Concept(t.text)] && strings.Contains(t.sentence, "`"+t.text+"`"):
		return true
	case t.follows("the") && t.precedes("flag option") && coded(t.text), t.follows("requires") && lastWord(name) == "id":
		return name[0] != "has" && name[0] != "is"
	case t.follows("if when") && t.precedes(condition),
		t.follows("use") && t.precedes("to") && strings.Contains(t.text, "_") && !isAction(name, owner),
		t.follows("use") && t.precedes("to") && lexicon.List("limit offset page sort filter fields").Has(t.text):
		return !ofResults.In(name)
	}
	return t.follows("and and-a and-an y") && (taking + " requires needs requiere").In(lexicon.Words(t.sentence)) &&
		own.names[bare(t.previous)]
}
