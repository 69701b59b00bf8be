package openapitool

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/internal/text/schema"
	"github.com/estribo-go/estribo/internal/text/spelling"
	"github.com/estribo-go/estribo/tools/internal/httpcall"
)

// claim is a name in a request's query, cookies or form that belongs to one argument, or to the definition.
type claim struct {
	name, argument string
	// fixed says that the model has no say in its value.
	fixed bool
}

// claims lists the names of all places together, since many servers read them as one.
func (e *endpoint) claims() (claims []claim) {
	for _, p := range e.Parameters {
		if _, pinned := e.settings.Pins[p.Argument]; p.In != inBody {
			claims = append(claims, claim{p.Name, p.Argument, pinned})
		}
	}
	fixed := append(e.fixedPairs(inQuery), e.fixedPairs(inCookie)...)
	for _, name := range namesIn(fixed) {
		claims = append(claims, claim{name: name, fixed: true})
	}
	for _, g := range e.grants {
		if g.Name != "" {
			claims = append(claims, claim{name: g.Name, fixed: true})
		}
	}
	return claims
}

// fixedPairs returns what the definition itself puts in the query or the cookies.
func (e *endpoint) fixedPairs(in string) []string {
	var text string
	switch in {
	case inQuery:
		path, _, _ := strings.Cut(e.Path, "#")
		_, text, _ = strings.Cut(path, "?")
		text += "&" + e.base.RawQuery
	case inCookie:
		text = strings.NewReplacer(";", "&", " ", "").Replace(e.header.Get("Cookie"))
	}
	return strings.FieldsFunc(text, func(r rune) bool { return r == '&' })
}

func namesIn(pairs []string) (names []string) {
	for _, pair := range pairs {
		name, _, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name)
		names = append(names, name)
	}
	return names
}

// confine refuses an argument that would write outside its own place: over a value that the definition fixes, or,
// where an object's members become names in the request, over another parameter.
func (e *endpoint) confine(p parameter, value gjson.Result, claims []claim) error {
	if _, pinned := e.settings.Pins[p.Argument]; pinned {
		return nil
	}
	refuse := func(name string) error {
		return estribo.Feedback(fmt.Sprintf("%s: it cannot set %.60q, which is not its own", p.Argument, name))
	}
	fixed := e.fixedPairs(p.In)
	if slices.Contains(namesIn(fixed), p.Name) && value.Type != gjson.Null &&
		slices.ContainsFunc(p.pairs(value), func(pair string) bool { return !slices.Contains(fixed, pair) }) {
		return refuse(p.Name)
	}
	for _, name := range e.spread(p, value) {
		if name == httpcall.MethodField {
			return refuse(name)
		}
		for _, c := range claims {
			if c.argument == p.Argument || !spelling.Reaches(name, c.name) {
				continue
			}
			// A document may well declare a body's id beside the path's.
			declared := schema.Has(string(e.Input), jsonx.Path{p.Argument, name})
			if !declared || c.fixed && p.In != inBody {
				return refuse(name)
			}
		}
	}
	if p.Style == styleDeep {
		if name := bracketed(value); name != "" {
			return refuse(name)
		}
	}
	return nil
}

// spread returns the names in the request that an object's members give, or a form that is written as text.
func (e *endpoint) spread(p parameter, value gjson.Result) (names []string) {
	switch {
	case p.In == inBody && value.Type == gjson.String && baseType(e.BodyType) == formType:
		names = namesIn(strings.Split(value.Str, "&"))
	case !value.IsObject():
	case p.In == inBody:
		jsonx.EachMember(value, func(name string, _ gjson.Result) { names = append(names, name) })
	case p.In == inQuery, p.In == inCookie, p.Style == styleMatrix,
		p.In == inField && baseType(e.BodyType) == formType:
		names = slices.DeleteFunc(namesIn(p.pairs(value)), func(name string) bool {
			return name == p.Name && (!p.Explode || p.Style == styleJSON)
		})
	}
	return names
}

// bracketed returns a member's name, at any depth, that would close the brackets around it.
func bracketed(value gjson.Result) string {
	if value.Type == gjson.JSON {
		for key, inner := range value.ForEach {
			if strings.ContainsAny(key.Str, "[]") {
				return key.Str
			} else if name := bracketed(inner); name != "" {
				return name
			}
		}
	}
	return ""
}
