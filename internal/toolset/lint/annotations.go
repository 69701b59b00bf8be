package lint

import (
	"fmt"
	"slices"

	"github.com/estribo-go/estribo/internal/toolset/catalog"
	"github.com/estribo-go/estribo/internal/toolset/catalog/lexicon"
)

const ifHarmless = `If it changes nothing, set "readOnlyHint": true in its annotations.`

func missingAnnotation(p *pass, t *tool) {
	if t.StatedEffect() != "" || t.Kind != catalog.Function || t.ProviderFormat {
		return
	}
	verb := writingVerb(t)
	switch {
	case verb.Action.Harms():
		p.add(Warning, fmt.Sprintf("The tool deletes or pays (%q), and no annotation says so.", verb.Word), `Set "readOnlyHint": false and "destructiveHint": true in its annotations.`, t)
	case verb.Action.Writes():
		p.add(Warning, fmt.Sprintf("The tool changes something (%q), and no annotation says so.", verb.Word),
			`Set "readOnlyHint": false in its annotations, and "destructiveHint" to whether that cannot be undone.`, t)
	case surelyReads(t):
		p.add(Warning, "The tool seems only to read, but with no annotation it counts as destructive.", ifHarmless, t)
	default:
		p.add(Warning, "The tool has neither readOnlyHint nor destructiveHint.", `Set "readOnlyHint" and, for a tool that writes, "destructiveHint" in its annotations.`, t)
	}
}

// transient things are made or altered in a tool's reply and nowhere else.
const transient lexicon.List = `chart graph plot diagram summary preview estimate quote hash uuid password plan outline query string text numbers number
	whitespace duplicates background report qr days grafico diagrama resumen vista-previa estimacion texto cadena numeros informe`

const harmless lexicon.List = `dry-run without-saving nothing-is not-save not-store not-change not-modify no-changes simulates
	simula simulacion sin-guardar no-guarda no-modifica no-cambia`

// goods show that "return" sends something back, and does not only give a result.
const goods lexicon.List = "delivered-order borrowed rented purchased-goods for-a-refund to-the-store pedido-entregado prestado a-la-tienda"

// writingVerb returns the verb by which a tool's words say that it changes something, or no verb.
func writingVerb(t *tool) lexicon.Verb {
	name, lead := t.says.NameVerb, t.says.LeadVerb
	switch {
	case harmless.In(t.says.Text):
	case lexicon.List("return devolver").Has(name.Word) && (t.says.TellsOfChange() || goods.In(t.says.Lead)):
		return lexicon.Verb{Word: name.Word, Action: lexicon.Update}
	case name.Action.Writes() && (!lead.Action.Reads() || name.Action.Harms() && lead.Action != lexicon.Compute) && !transient.In(t.says.Name):
		if lead.Action.Harms() && !lead.AlsoNoun {
			return lead
		}
		return name
	case lead.Action.Writes() && !opensWithNoun(t) && !transient.In(t.says.Lead[:min(len(t.says.Lead), 5)]) &&
		(!name.Action.Reads() || lead.Action != lexicon.Create && lead.Action != lexicon.Send):
		return lead
	default:
		return secondVerb(t)
	}
	return lexicon.Verb{}
}

// opensWithNoun tells "Charges of the month" from "Charges the card".
func opensWithNoun(t *tool) bool {
	const articles lexicon.List = "a an the all el la los las un una al"
	i := slices.Index(t.says.Lead, t.says.LeadVerb.Word)
	return t.says.LeadVerb.AlsoNoun && (i+1 == len(t.says.Lead) || !articles.Has(t.says.Lead[i+1]))
}

// secondVerb finds the write in "Returns the messages and marks them as read".
func secondVerb(t *tool) lexicon.Verb {
	const objects lexicon.List = "it them the a an all each el la los las un una"
	words := t.says.Lead
	for i := 1; i < len(words)-1; i++ {
		if lexicon.List("to how that who which para como que not never no sin without").Has(words[i]) {
			break
		}
		verb := lexicon.VerbOf(words[i])
		joined := lexicon.List("and then y luego").Has(words[i-1]) && objects.Has(words[i+1]) ||
			i > 1 && words[i-2] == "y" && lexicon.List("lo la los las").Has(words[i-1]) && !verb.AlsoNoun
		if joined && verb.Action.Writes() && verb.Action != lexicon.Create {
			return verb
		}
	}
	return lexicon.Verb{}
}

func wrongAnnotation(p *pass, t *tool) {
	if t.Kind != catalog.Function {
		return
	}
	effect, verb, hints := t.StatedEffect(), writingVerb(t), t.Annotations
	is := func(hint *bool) bool { return t.Effect == "" && hint != nil && *hint }
	fix := func(hints string, effect catalog.Effect) string {
		if t.Effect != "" {
			return "Declare effect: " + string(effect) + "."
		}
		return "Set " + hints + " in its annotations."
	}
	switch {
	case effect == catalog.ReadOnly && verb.Action.Harms():
		p.add(Error, fmt.Sprintf("The tool is marked read-only, but it says %q.", verb.Word), fix(`"readOnlyHint": false and "destructiveHint": true`, catalog.Destructive), t)
	case effect == catalog.ReadOnly && verb.Action.Writes():
		agreed := t.says.NameVerb.Action.Writes() && t.says.LeadVerb.Action.Writes()
		p.add(errorIf(agreed), fmt.Sprintf("The tool is marked read-only, but it says %q.", verb.Word), fix(`"readOnlyHint": false`, catalog.Write), t)
	case effect == catalog.ReadOnly && is(hints.Destructive):
		p.add(Warning, "The tool is marked both read-only and destructive.", "Keep the hint that is true, and set the other to false.", t)
	case effect == catalog.ReadOnly && slices.ContainsFunc(t.params, savesFile):
		param := t.params[slices.IndexFunc(t.params, savesFile)]
		p.add(Warning, fmt.Sprintf("The tool is marked read-only, but %s has it write a file.", param.Path),
			fix(`"readOnlyHint": false`, catalog.Write), t)
	case effect == catalog.Write && verb.Sense == "delete" && !lexicon.List("remove removes quitar quita").Has(verb.Word):
		p.add(Warning, fmt.Sprintf("The tool is marked as not destructive, but it says %q.", verb.Word), fix(`"destructiveHint": true`, catalog.Destructive), t)
	case effect != "" && effect != catalog.ReadOnly && t.Effect == "" && verb.Action == lexicon.Unknown &&
		t.says.Lead != nil && t.says.Verb().Action == lexicon.Read && surelyReads(t) && !mayWriteFile(t):
		p.add(Warning, fmt.Sprintf("The tool is marked as %s, but its name and description only read.",
			map[catalog.Effect]string{catalog.Write: "writing", catalog.Destructive: "destructive"}[effect]), ifHarmless, t)
	}
}

// surelyReads is the only ground for advice to mark a tool read-only: no word of it, and no parameter, casts a doubt.
func surelyReads(t *tool) bool {
	const anyStatement lexicon.List = "sql graphql cypher statement command script sentencia comando"
	identified := slices.ContainsFunc(t.params, func(param *catalog.Param) bool {
		name := lexicon.NameWords(param.Name)
		return len(name) == 1 && name[0] == "id" || conceptsOf(name).shared(conceptsOf(t.says.Object)) > 0
	})
	return t.says.SurelyReads() && (identified || !t.says.GetsOne()) && !anyStatement.In(slices.Concat(t.says.Name, t.says.Lead)) &&
		!slices.ContainsFunc(t.params, func(param *catalog.Param) bool {
			_, verbs := switchesOf(param)
			switches := switchNames.In(lexicon.NameWords(param.Name)) && slices.ContainsFunc(kindsOf(verbs), lexicon.Action.Writes)
			return switches || savesFile(param) || asksForChange(param) || anyStatement.In(lexicon.NameWords(param.Name))
		})
}

const files lexicon.List = "file filename filepath path dir directory folder disk archivo fichero ruta carpeta"

// mayWriteFile reports whether a tool that is not about files takes one. Whoever marked it as writing then knew best.
func mayWriteFile(t *tool) bool {
	return !files.In(t.says.Name) && !slices.Contains(t.says.Name, "files") && slices.ContainsFunc(t.params, func(param *catalog.Param) bool {
		name := lexicon.NameWords(param.Name)
		words := slices.Concat(name, lexicon.Words(param.Description))
		return lastWord(name) != "id" && (files.In(words) || lexicon.List("where-to donde").In(words))
	})
}

// savesFile reports whether a parameter says where to write the result.
func savesFile(param *catalog.Param) bool {
	const (
		saving lexicon.List = "save saves saved write writes written store dump export exported guardar guarda guardara escribir escribe"
		output lexicon.List = "save output out dest destination download export dump salida destino"
	)
	name, text := lexicon.NameWords(param.Name), lexicon.Words(param.Description)
	if lexicon.List("outfile save-to save-as download-to").In(name) || output.In(name) && files.In(name) ||
		len(name) == 1 && output.In(name) && files.In(text) {
		return true
	}
	// "The file to save the result to" writes one, and "the path of a saved file" does not.
	for i := 1; i < len(text); i++ {
		if saving.Has(text[i]) && lexicon.List("to be is are se para donde").Has(text[i-1]) && files.In(slices.Concat(name, text)) {
			return true
		}
	}
	return len(text) > 0 && saving.Has(text[0]) && text[0] != "saved" && files.In(slices.Concat(name, text))
}

// asksForChange finds mark_read, delete_after and "Whether to clear the log".
func asksForChange(param *catalog.Param) bool {
	const doing lexicon.List = "mark clear ack consume auto dry marcar"
	changes := func(word string) bool {
		verb := lexicon.VerbOf(word)
		return doing.Has(word) || verb.Action.Writes() && !verb.AlsoNoun && word != "set"
	}
	name, text := lexicon.NameWords(param.Name), lexicon.Words(param.Description)
	cue := lexicon.List("whether-to if-true true-to also si-es-true").Index(text)
	return len(name) > 0 && changes(name[0]) || len(text) > 0 && changes(text[0]) ||
		cue >= 0 && slices.ContainsFunc(text[cue:min(cue+4, len(text))], changes)
}
