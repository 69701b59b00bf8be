package lexicon

import (
	"slices"
	"strings"
)

const (
	// surelyReading verbs have no common meaning that changes something, as "return", "check" and "generate" have.
	surelyReading List = `get gets fetch fetches retrieve retrieves read reads show shows view list lists enumerate search
		searches find finds lookup look looks locate query filter filters describe describes inspect count counts preview explain explains
		calculate calculates compute computes compare compares summarize summarise estimate suggest recommend translate
		obtener obtiene obten leer lee ver mostrar muestra consultar consulta listar lista enumerar buscar busca encontrar
		encuentra describir contar calcular calcula comparar resumir estimar sugerir recomendar traducir`
	// taking verbs read what is there, or bring about what is not: "get a ride".
	taking List = "get gets fetch fetches retrieve retrieves obtener obtiene obten"
	// twoFaced verbs read in a description, and in a name as often move goods, money or state.
	twoFaced List = "return give provide load devuelve devolver dar recuperar check-in check-out checkin"
	// changing words say that something is different afterwards, though they are no verb of the lists.
	changing List = `side-effect side-effects consumes consume acknowledges acknowledge increments increment claims dequeues
		pops expires invalidates irreversible irreversibly for-sale for-rent mutation mutations consuming creating
		saving writing marking deleting removing sending charging locking replacing updating moving notifying generating
		in-place into-the-local off-the-queue from-the-queue on-the-market from-the-locker
		efecto-secundario efectos-secundarios en-venta a-la-venta queda quedan pasa-a pasan-a creandolo creandola`
	becoming List = "be is are gets get being automatically sera seran"
	joining  List = "and or then y o luego"
	objects  List = "it them the a an all each one its their el la lo los las un una"
	denying  List = "not never t no nothing without cannot nunca nada sin"
)

// SurelyReads reports whether a tool's name says that it reads, and none of its words hints at a change. To call a
// write a read is the costly mistake, so any doubt counts against it.
func (r *Reading) SurelyReads() bool {
	named := surelyReading.Has(r.NameVerb.Word) ||
		r.NameVerb.Action == Unknown && len(r.Name) > 1 && reportNouns.Has(r.Name[len(r.Name)-1]) && r.LeadVerb.Action.Reads()
	return named && r.opensWithRead() && !r.actsOnObject() && !r.MayChange() && !slices.ContainsFunc(r.Sentences, goesOn) &&
		!slices.ContainsFunc(r.Sentences[min(len(r.Sentences), 1):], strays)
}

// goesOn finds a second deed by its grammar, whatever its verb: "and burns it", "emptying the mailbox". It also finds
// the words by which something moves, or is spent.
func goesOn(words []string) bool {
	const (
		things    List = "it them the a an all each its their your"
		selecting List = `including excluding containing matching using having following mentioning describing covering
			during regarding concerning representing indicating providing specifying returning string`
		moving List = `back into rid look-after looks-after once one-time uses-up used-up costs billed paid-with burns
			on-ebay on-amazon on-etsy on-the-exchange on-the-marketplace de-vuelta un-solo-uso gasta cuesta`
	)
	for i := 1; i < len(words)-1; i++ {
		joined := joining.Has(words[i-1]) && !IsStop(words[i]) && words[i] != "optionally"
		gerund := strings.HasSuffix(words[i], "ing") && !selecting.Has(words[i])
		if (joined || gerund) && things.Has(words[i+1]) && !VerbOf(Plain(words[i])).Action.Reads() {
			return true
		}
	}
	return moving.In(words)
}

// opensWithRead accepts "Finds a post", "Full-text search over posts" and no description, but not "Builds a preview".
func (r *Reading) opensWithRead() bool {
	if r.LeadVerb.Action != Unknown || r.Lead == nil {
		return r.LeadVerb.Action.Reads() || r.Lead == nil
	}
	return !strings.HasSuffix(r.Lead[0], "s") && surelyReading.In(r.Lead[:min(len(r.Lead), 4)])
}

// actsOnObject finds a reading verb in its other sense, as in "get a refund", "list an item" and "count a vote".
func (r *Reading) actsOnObject() bool {
	const (
		acquirable List = "refund ride taxi loan lock lease token seat discount funds money cash next new reembolso prestamo turno siguiente nuevo nueva"
		ofMany     List = "list lists count counts listar lista contar"
		offering   List = "suggest recommend show view translate preview sugerir mostrar traducir"
	)
	last := r.Name[len(r.Name)-1]
	repeated := r.LeadVerb.Sense == r.NameVerb.Sense && !twoFaced.Has(r.LeadVerb.Word) && !strings.HasPrefix(r.LeadVerb.Word, "return")
	single := !strings.HasSuffix(last, "s") && !reportNouns.Has(last)
	switch verb := r.NameVerb.Word; {
	case last != verb && VerbOf(last).Action.Writes() && !VerbOf(last).AlsoNoun:
		return true
	case taking.Has(verb):
		becomes := len(r.Name) == 2 && strings.HasSuffix(last, "ed") && !strings.HasSuffix(last, "eed") // get_verified
		return (repeated || r.Lead == nil) && (becomes || acquirable.Has(last) || List("next new siguiente").In(r.Name))
	case ofMany.Has(verb):
		return single && (repeated && r.ofOne() || r.Lead == nil)
	case offering.Has(verb):
		return single && (repeated || r.Lead == nil)
	}
	return false
}

func (r *Reading) ofOne() bool {
	at := slices.Index(r.Lead, r.LeadVerb.Word)
	return at >= 0 && at+1 < len(r.Lead) && List("a an your my un una tu").Has(r.Lead[at+1])
}

// GetsOne reports whether a tool says "get a ...", and not that this is a list or a report. Only a parameter that
// identifies the thing shows that it was there before.
func (r *Reading) GetsOne() bool {
	return taking.Has(r.LeadVerb.Word) && r.ofOne() && !reportNouns.In(r.Lead) && !List("list lista specific single by").In(r.Lead)
}

// strays reports whether a later sentence is about something other than the result, the arguments or when to call.
// Whatever else it tells may be an effect, in words that no list has.
func strays(words []string) bool {
	const usual List = `result results use useful used using call if when for only not no optional optionally required default
		defaults support supports include includes including argument arguments args parameter parameters page pagination
		filter filters must can example each returned str string int
		resultado resultados usa usala usalo util si cuando para solo opcional incluye permite admite filtros`
	return len(words) > 2 && !usual.In(words) && !VerbOf(words[0]).Action.Reads() && words[0] != "this"
}

// MayChange reports whether anything in a tool's name or description hints that a call changes something.
func (r *Reading) MayChange() bool {
	if twoFaced.Index(r.Name[max(slices.Index(r.Name, r.NameVerb.Word), 0):]) == 0 || changing.In(r.Name) {
		return true
	}
	// In get_or_create_cart and fetch_and_lock, a second verb follows the first.
	for i, word := range r.Name[:max(len(r.Name)-1, 0)] {
		next := VerbOf(r.Name[i+1]).Action
		if joining.Has(word) && !next.Reads() && (next != Unknown || i > 0 && r.Name[i-1] == r.NameVerb.Word) {
			return true
		}
	}
	return r.TellsOfChange()
}

// TellsOfChange reports whether a sentence of the description has something changed.
func (r *Reading) TellsOfChange() bool { return slices.ContainsFunc(r.Sentences, tellsOfChange) }

func tellsOfChange(words []string) bool {
	const subjects List = "also it will se tambien"
	words = slices.Concat([]string{""}, words, []string{"", ""})
	for i := 1; i < len(words)-2; i++ {
		before, verb := words[i-1], VerbOf(words[i])
		acts := verb.Action.Writes() || verb.Action == Run
		// "Marks them" is a verb, and "marks of a student" is not.
		hasObject := (before == "" || joining.Has(before)) && objects.Has(words[i+1])
		switch {
		case denying.Has(words[i]) && before != "if" && before != "si" && !List("exist exists found existe").Has(words[i+1]):
			return false // the rest is what the tool does not do
		case changing.Index(words[i:i+3]) == 0,
			becoming.Has(before) && participle(words[i]).Action.Writes(),
			acts && (!verb.AlsoNoun || hasObject || subjects.Has(before) || i > 1 && words[i-2] == "y" && objects.Has(before)):
			return true
		}
	}
	return false
}

// participle returns the verb of a form such as "changed", "sent" or "enviado".
func participle(word string) Verb {
	if base, ok := map[string]string{"sent": "send", "paid": "pay", "written": "write", "set": "set"}[word]; ok {
		return VerbOf(base)
	}
	for _, ending := range [][2]string{{"ed", ""}, {"ed", "e"}, {"ied", "y"}, {"led", ""}, {"ped", ""}, {"ado", "ar"}, {"ada", "ar"}} {
		if base, ok := strings.CutSuffix(word, ending[0]); ok && VerbOf(base+ending[1]).Action != Unknown {
			return VerbOf(base + ending[1])
		}
	}
	return Verb{}
}
