package httptool

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/internal/text/spelling"
	"github.com/estribo-go/estribo/tools/internal/arguments"
	"github.com/estribo-go/estribo/tools/internal/httpcall"
)

// fill puts a call's arguments in their places. Its errors are feedback for the model.
func (r *route) fill(args jsonx.Object, key string) (httpcall.Request, error) {
	rest := slices.DeleteFunc(slices.Clone(args), func(m jsonx.Member) bool {
		return slices.Contains(r.placed, m.Name) && (m.Name != keyField || !r.write)
	})
	if err := r.confine(rest); err != nil {
		return httpcall.Request{}, err
	}
	if r.write {
		args.Set(keyField, jsonx.Quote(key))
	}
	req := httpcall.Request{Method: r.method, Write: r.write, Secrets: r.secrets}
	path, err := r.fillPath(args)
	if err != nil {
		return req, err
	}
	if req.Header, err = r.fillHeaders(args); err != nil {
		return req, err
	}
	if !r.usesQuery() {
		req.Body, rest = encodeBody(req.Header, rest), nil
	}
	query, err := r.fillQuery(args, rest)
	req.URL = r.origin.String() + path + query
	return req, err
}

// encodeBody writes a form where the header announces one: JSON read as a form would let a value add fields.
func encodeBody(header http.Header, fields jsonx.Object) []byte {
	switch kind := strings.ToLower(header.Get("Content-Type")); {
	case strings.HasPrefix(kind, "application/x-www-form-urlencoded"):
		return []byte(strings.Join(pairsOf(fields), "&"))
	case kind == "":
		header.Set("Content-Type", "application/json")
	}
	return []byte(fields.String())
}

// pairsOf writes arguments for a query or a form. It leaves out one that is absent, and repeats one that is a list.
func pairsOf(args jsonx.Object) (pairs []string) {
	for _, m := range args {
		pairs = append(pairs, pairsNamed(httpcall.Escape(m.Name), m.Value)...)
	}
	return pairs
}

func pairsNamed(name, value string) (pairs []string) {
	values := []string{value}
	if strings.HasPrefix(value, "[") {
		values = jsonx.Items(value)
	}
	for _, value := range slices.DeleteFunc(values, arguments.Absent) {
		pairs = append(pairs, name+"="+httpcall.Escape(arguments.Text(value)))
	}
	return pairs
}

// confine refuses an argument that a server could take for one that the URL or a header has: many take the last of
// two values, and read the query and the body as one.
func (r *route) confine(rest jsonx.Object) error {
	taken := slices.Clone(r.placed)
	for _, p := range r.query {
		taken = append(taken, unescape(p.name))
	}
	for _, m := range rest {
		reaches := func(name string) bool { return name != keyField && spelling.Reaches(m.Name, name) }
		if (m.Name == httpcall.MethodField || slices.ContainsFunc(taken, reaches)) && !r.declared.Has(m.Name) {
			return feedback("%.60s: is not an argument of this tool; leave it out", m.Name)
		}
	}
	return nil
}

// checkSigns refuses an argument that has one of the signs which would end its place in a template.
func checkSigns(t template, args jsonx.Object, signs string) error {
	for _, field := range t.fields() {
		text := arguments.Text(args.Get(field))
		if at := strings.IndexAny(text, signs); at >= 0 {
			return feedback("%s: cannot hold the character %c", field, text[at])
		}
	}
	return nil
}

// quotesIn returns the signs that would end a value which fixed text puts in quotes.
func quotesIn(fixed string) (signs string) {
	for _, quote := range []string{`"`, "'"} {
		if strings.Count(fixed, quote) > 1 {
			signs += quote + `\`
		}
	}
	return signs
}

func feedback(format string, args ...any) error {
	return estribo.Feedback(fmt.Sprintf(format, args...))
}

// escapeCookie changes only what would end a cookie's value, since not every server decodes one.
var escapeCookie = strings.NewReplacer(";", "%3B", ",", "%2C", " ", "%20", "\t", "%09", `"`, "%22", `\`, "%5C").Replace

// complete reports whether the call has every argument that a template takes.
func complete(t template, args jsonx.Object) bool {
	return !slices.ContainsFunc(t.fields(), func(field string) bool { return arguments.Absent(args.Get(field)) })
}

// fillPath refuses the values that escaping cannot make harmless: each would name another resource.
func (r *route) fillPath(args jsonx.Object) (path string, err error) {
	for _, segment := range r.segments {
		text := segment.render(func(field string) string { return httpcall.Escape(arguments.Text(args.Get(field))) })
		for _, field := range segment.fields() {
			switch value := args.Get(field); {
			case arguments.Absent(value) || value == `""`:
				return "", feedback("%s: is required, and cannot be empty", field)
			case value[0] == '{' || value[0] == '[':
				return "", feedback("%s: must be a string or a number", field)
			case text == "." || text == "..":
				return "", feedback("%s: cannot be %q", field, text)
			case httpcall.Climbs(text):
				return "", feedback("%s: cannot have . or .. between slashes", field)
			}
		}
		path += "/" + text
	}
	return path, nil
}

// fillHeaders leaves out a header whose argument is absent.
func (r *route) fillHeaders(args jsonx.Object) (http.Header, error) {
	header := http.Header{}
	for _, p := range r.headers {
		for _, field := range p.value.fields() {
			if !httpguts.ValidHeaderFieldValue(arguments.Text(args.Get(field))) {
				return nil, feedback("%s: cannot hold a line break or another control character", field)
			}
		}
		encode, signs := strings.Clone, quotesIn(p.value.String())
		if strings.EqualFold(p.name, "Cookie") {
			encode, signs = escapeCookie, ""
		} else if signs == "" && strings.ContainsAny(p.value.String(), "=,;") {
			signs = `,;&"` // the header is a list
		}
		if err := checkSigns(p.value, args, signs); err != nil {
			return nil, err
		}
		if complete(p.value, args) {
			header.Set(p.name, p.value.render(func(field string) string { return encode(arguments.Text(args.Get(field))) }))
		}
	}
	return header, nil
}

// fillQuery leaves out a parameter whose argument is absent.
func (r *route) fillQuery(args, rest jsonx.Object) (string, error) {
	var query []string
	for _, p := range r.query {
		if fields := p.value.fields(); len(fields) == 1 && p.value.String() == "={"+fields[0]+"}" {
			query = append(query, pairsNamed(p.name, args.Get(fields[0]))...)
		} else if err := checkSigns(p.value, args, quotesIn(unescape(p.value.String()))); err != nil {
			return "", err
		} else if complete(p.value, args) {
			query = append(query, p.name+p.value.render(func(field string) string { return httpcall.Escape(arguments.Text(args.Get(field))) }))
		}
	}
	if query = append(query, pairsOf(rest)...); query == nil {
		return "", nil
	}
	return "?" + strings.Join(query, "&"), nil
}
