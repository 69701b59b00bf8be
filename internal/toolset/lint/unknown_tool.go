package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/estribo-go/estribo/internal/toolset/catalog/lexicon"
)

// This file finds the tools that only a description names.

func toolInDescription(p *pass, t *tool) {
	const former lexicon.List = "replaces formerly previously renamed sustituye e-g eg example such-as like ejemplo"
	const otherThings lexicon.List = "scope scopes permission permissions role table column field flag option"
	sentences := slices.Clone(t.sentences)
	for _, param := range t.params {
		if strings.ContainsAny(param.Description, "_-`") || strings.ToLower(param.Description) != param.Description {
			sentences = append(sentences, lexicon.Sentences(param.Description)...)
		}
	}
	reported := map[string]bool{}
	for _, sentence := range sentences {
		for _, token := range tokensOf(sentence, func(text, _ string) bool {
			return !p.team[text] && !p.known[text] && !strings.ContainsAny(text, "/@") &&
				(coded(text) || strings.ContainsAny(text, "-.") || strings.Contains(sentence, "`"+text+"`"))
		}) {
			if reported[token.text] || argumentWords.In(token.after) || token.precedes(otherThings) ||
				former.In(token.before) || negations.In(token.before) ||
				!p.isTool(token, t) {
				continue
			}
			reported[token.text] = true
			p.add(Warning, fmt.Sprintf("The description names %s, which is not among the tools.%s",
				quote(token.text), p.suggest(lexicon.NameWords(token.text))), "Correct the name, or take the sentence out.", t)
		}
	}
}

// isTool weighs how a token is written against how plainly the sentence sends the model to it.
func (p *pass) isTool(t token, owner *tool) bool {
	const (
		calling  lexicon.List = "call calling invoke call-to herramienta llama-a llamar-a antes-a primero-a"
		pointing lexicon.List = `calls use using see via with from by run try prefer after before tool tools unlike
			result-to results-to output-to id-to obtiene-de
			llama llamar usa usar utiliza invoca con mediante tras`
	)
	name := lexicon.NameWords(t.text)
	outright, used := t.follows(calling) || t.precedes("tool call"), t.follows("use prefer try see usa utiliza")
	acts := len(name) > 1 && isAction(name, owner)
	switch {
	case len(name) < 2:
		return outright
	case strings.Contains(t.text, "."):
		return outright && acts
	case !namedLike(owner, t.text):
		// Code such as querySelector is about nothing that these tools are about.
		return coded(t.text) && (outright || used) && acts &&
			(p.byWord[lexicon.Concept(lastWord(name))] != nil || t.precedes("first primero"))
	case outright, used && !fieldEndings.Has(lastWord(name)) && lastWord(name) == lastWord(owner.says.Name),
		t.follows("run") && t.precedes("first beforehand before"), t.follows("preceded-by followed-by"):
		return true
	}
	// In "from start_line" and "with refund_policy", the first word is a noun.
	if verb := lexicon.VerbOf(name[0]); verb.AlsoNoun && !verb.Action.Reads() {
		return used && acts
	}
	return acts && (pointing.In(t.before[max(0, len(t.before)-2):]) || lexicon.List("first instead primero").In(t.after) ||
		p.team[t.previous] && len(lexicon.NameWords(t.previous)) > 1 || len(t.before) == 0 && t.precedes("gives returns lists finds"))
}

// namedLike reports whether a token is written as the tools' names are. "read-only" is not, unless they have hyphens.
func namedLike(t *tool, token string) bool {
	switch {
	case strings.Contains(token, "_"):
		return true
	case strings.Contains(token, "-"):
		return strings.Contains(t.Name, "-") && len(lexicon.Subject(lexicon.Words(token)[1:])) > 0
	}
	return coded(token) && coded(t.Name) && !strings.Contains(t.Name, "_")
}

// isAction tells lookup_customer from customer_id and start_date. A name may have its verb last, or after a prefix.
func isAction(name []string, neighbour *tool) bool {
	first, last := lexicon.VerbOf(name[0]), lexicon.VerbOf(lastWord(name))
	if first.Action.Reads() && !first.AlsoNoun || last.Action.Writes() && !last.AlsoNoun ||
		lexicon.List("get lookup search list find").Has(last.Word) && !lexicon.List("allow block deny white black").Has(name[0]) {
		return true
	}
	prefixed := first.Action == lexicon.Unknown && len(neighbour.says.Name) > 1 && name[0] == neighbour.says.Name[0]
	return !fieldEndings.Has(lastWord(name)) && (prefixed || first.Action != lexicon.Unknown)
}
