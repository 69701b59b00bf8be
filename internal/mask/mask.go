// Package mask hides the values of sensitive fields wherever they turn up, prose included.
package mask

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo/internal/jsonx"
	"github.com/estribo-go/estribo/llm"
)

// A value shorter than this is hidden only where it stands alone, so that a security code of 123 does
// not mangle the id 41234.
const shortValue = 6

// Set is the sensitive values of one run. Each has a token, numbered in the order in which it was added.
type Set struct {
	tokens    map[string]string
	spellings []string // longest first
	values    []string
}

// Add makes a value sensitive.
func (s *Set) Add(value string) {
	if value == "" || value == "true" || value == "false" || s.tokens[value] != "" || strings.HasPrefix(value, "[masked-") {
		return
	}
	if s.tokens == nil {
		s.tokens = map[string]string{}
	}
	s.values = append(s.values, value)
	quoted := jsonx.Quote(value)
	for _, spelling := range slices.Compact([]string{value, quoted[1 : len(quoted)-1]}) {
		s.tokens[spelling] = "[masked-" + strconv.Itoa(len(s.values)) + "]"
		s.spellings = append(s.spellings, spelling)
	}
	slices.SortStableFunc(s.spellings, func(a, b string) int { return len(b) - len(a) })
}

// Values returns the sensitive values, in the order of their tokens.
func (s *Set) Values() []string { return s.values }

// Text replaces each sensitive value by its token. Text that is JSON stays JSON.
func (s *Set) Text(text string) string {
	if len(s.values) == 0 {
		return text
	}
	if v := gjson.Parse(text); v.Type == gjson.JSON && jsonx.Check(text) == nil {
		return s.value(v)
	}
	return s.prose(text)
}

// JSON is like Text for any valid JSON value.
func (s *Set) JSON(text string) string {
	if len(s.values) == 0 || text == "" {
		return text
	}
	return s.value(gjson.Parse(text))
}

func (s *Set) value(v gjson.Result) string {
	switch {
	case v.IsObject():
		members := jsonx.Members(v.Raw)
		for i, m := range members {
			members[i] = jsonx.Member{Name: s.prose(m.Name), Value: s.JSON(m.Value)}
		}
		return members.String()
	case v.IsArray():
		items := jsonx.Items(v.Raw)
		for i, item := range items {
			items[i] = s.JSON(item)
		}
		return "[" + strings.Join(items, ",") + "]"
	case v.Type == gjson.String:
		return jsonx.Quote(s.prose(v.Str))
	case v.Type == gjson.Number:
		if number, _ := jsonx.Number(v.Raw); s.tokens[number] != "" {
			return jsonx.Quote(s.tokens[number])
		}
	}
	return v.Raw
}

// prose works in one pass, so that a token is never itself rewritten.
func (s *Set) prose(text string) string {
	present := slices.DeleteFunc(slices.Clone(s.spellings), func(v string) bool { return !strings.Contains(text, v) })
	if len(present) == 0 {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); {
		found := slices.IndexFunc(present, func(v string) bool {
			return strings.HasPrefix(text[i:], v) && (len(v) >= shortValue || !wordAt(text, i-1) && !wordAt(text, i+len(v)))
		})
		if found < 0 {
			out.WriteByte(text[i])
			i++
			continue
		}
		out.WriteString(s.tokens[present[found]])
		i += len(present[found])
	}
	return out.String()
}

func wordAt(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i]
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// Message returns m as it may be shown: masked, and without provider state, which cannot be.
func (s *Set) Message(m llm.Message) llm.Message {
	m.Text, m.Native, m.Calls = s.Text(m.Text), nil, slices.Clone(m.Calls)
	for i := range m.Calls {
		m.Calls[i].Arguments = s.Text(m.Calls[i].Arguments)
	}
	return m
}
