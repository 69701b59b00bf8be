package openapitool

import (
	"bytes"
	"errors"
	"mime/multipart"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/tools/internal/httpcall"
)

// kept matches what allowReserved lets pass, once it has been escaped: the reserved characters that part nothing in
// a query, and what was an escape already.
var kept = regexp.MustCompile(`%(25[0-9A-Fa-f]{2}|2[14789ACF]|3[AF]|40)`)

// escapeValue keeps a comma only where it parts no items.
func (p parameter) escapeValue(text string, v gjson.Result) string {
	if text = httpcall.Escape(text); !p.Reserved {
		return text
	}
	return kept.ReplaceAllStringFunc(text, func(escaped string) string {
		if escaped == "%2C" && v.Type == gjson.JSON && !p.Explode {
			return escaped
		}
		return unescaped(escaped)
	})
}

// plain returns a string's content, and any other value as JSON.
func plain(v gjson.Result) string {
	if v.Type == gjson.String {
		return v.Str
	}
	return v.Raw
}

// pieces splits a value into what a style joins: an array's items, or an object's names and values.
func (p parameter) pieces(v gjson.Result, escape func(string) string) (pieces []string) {
	if p.Style == styleJSON {
		return []string{escape(v.Raw)}
	}
	if v.Type != gjson.JSON {
		return []string{escape(plain(v))}
	}
	for name, item := range v.ForEach {
		switch {
		case v.IsArray():
			pieces = append(pieces, escape(plain(item)))
		case p.Explode:
			pieces = append(pieces, escape(name.Str)+"="+escape(plain(item)))
		default:
			pieces = append(pieces, escape(name.Str), escape(plain(item)))
		}
	}
	return pieces
}

// pairs writes a value as name=value pairs, for a query, a form or cookies.
func (p parameter) pairs(v gjson.Result) []string {
	if p.Style == styleDeep {
		return p.deepPairs(p.Name, v)
	}
	if p.Style == "" { // a form's field with no encoding
		if p.Explode = true; v.IsObject() {
			p.Style = styleJSON
		}
	}
	name, pieces := httpcall.Escape(p.Name), p.pieces(v, func(text string) string { return p.escapeValue(text, v) })
	switch {
	case len(pieces) == 0 || p.Explode && v.IsObject() && p.Style != styleJSON:
		return pieces
	case p.Explode:
		for i := range pieces {
			pieces[i] = name + "=" + pieces[i]
		}
		return pieces
	case p.Style == styleSpaces:
		return []string{name + "=" + strings.Join(pieces, "%20")}
	case p.Style == stylePipes:
		return []string{name + "=" + strings.Join(pieces, "%7C")}
	}
	return []string{name + "=" + strings.Join(pieces, ",")}
}

// deepPairs nests as the APIs that use this style do: filter[tags][0]=red.
func (p parameter) deepPairs(name string, v gjson.Result) (pairs []string) {
	if v.Type == gjson.Null {
		return nil
	} else if v.Type != gjson.JSON {
		return []string{httpcall.Escape(name) + "=" + p.escapeValue(plain(v), v)}
	}
	i := 0
	for key, item := range v.ForEach {
		if v.IsArray() {
			key.Str = strconv.Itoa(i)
		}
		pairs, i = append(pairs, p.deepPairs(name+"["+key.Str+"]", item)...), i+1
	}
	return pairs
}

func (p parameter) inPath(v gjson.Result) string {
	pieces := p.pieces(v, httpcall.Escape)
	switch {
	case p.Style == styleMatrix:
		return ";" + strings.Join(p.pairs(v), ";")
	case p.Style == styleLabel && p.Explode:
		return "." + strings.Join(pieces, ".")
	case p.Style == styleLabel:
		return "." + strings.Join(pieces, ",")
	}
	return strings.Join(pieces, ",")
}

// fillPath refuses a value with which the path would name another resource, such as the whole collection.
func fillPath(template string, values map[string]string) (string, error) {
	var fault error
	segments := strings.Split(template, "/")
	for i, segment := range segments {
		empty := false
		segments[i] = placeholder.ReplaceAllStringFunc(segment, func(written string) string {
			value := values[written[1:len(written)-1]]
			empty = empty || value == ""
			return value
		})
		if empty || segments[i] != segment && httpcall.Climbs(segments[i]) {
			fault = estribo.Feedback("the value for " + segment + ` may not be empty, "." or ".."`)
		}
	}
	return strings.Join(segments, "/"), fault
}

// bodyField is a member of a body, with its value.
type bodyField struct {
	parameter
	value gjson.Result
}

func encodeBody(mediaType string, fields []bodyField) (body []byte, contentType string, err error) {
	if len(fields) == 1 && fields[0].In == inBody {
		whole := fields[0].value
		if isJSON(mediaType) {
			return []byte(whole.Raw), mediaType, nil
		} else if !whole.IsObject() {
			return []byte(plain(whole)), mediaType, nil
		}
		fields = nil
		for name, value := range whole.ForEach {
			fields = append(fields, bodyField{parameter{Name: name.Str}, value})
		}
	}
	switch baseType(mediaType) {
	case formType:
		var pairs []string
		for _, f := range fields {
			if f.value.Type != gjson.Null {
				pairs = append(pairs, f.pairs(f.value)...)
			}
		}
		return []byte(strings.Join(pairs, "&")), mediaType, nil
	case multipartType:
		return encodeParts(fields)
	}
	var object jsonx.Object
	for _, f := range fields {
		object.Set(f.Name, f.value.Raw)
	}
	return []byte(object.String()), mediaType, nil
}

func encodeParts(fields []bodyField) ([]byte, string, error) {
	var body bytes.Buffer
	w := multipart.NewWriter(&body)
	// The same call must give the same bytes, or a backend may take a second send for a conflict.
	var values []string
	for _, f := range fields {
		values = append(values, f.value.Raw)
	}
	err := w.SetBoundary(ledger.Hash(values...))
	for _, f := range fields {
		items := f.value.Array()
		if f.Style == styleJSON {
			items = []gjson.Result{{Type: gjson.JSON, Raw: f.value.Raw}}
		}
		for _, item := range items {
			header := map[string][]string{"Content-Disposition": {`form-data; name="` + partName.Replace(f.Name) + `"`}}
			if item.Type == gjson.JSON {
				header["Content-Type"] = []string{"application/json"}
			}
			part, fault := w.CreatePart(header)
			if fault == nil {
				_, fault = part.Write([]byte(plain(item)))
			}
			err = errors.Join(err, fault)
		}
	}
	err = errors.Join(err, w.Close())
	return body.Bytes(), w.FormDataContentType(), err
}

var partName = strings.NewReplacer(`"`, "%22", "\r", "%0D", "\n", "%0A", `\`, `\\`)
