package yamlx

import (
	"cmp"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// YAML ends a value without quotes at a comma between braces, and at a # after a space. It then has a meaning for
// the rest, so no parser complains.

// rejoin notes each value of a map that a comma has cut, and makes it whole. The rest of it had become a key with
// no colon.
func (r *resolver) rejoin(n *yaml.Node) {
	kept := n.Content[:0]
	var rest []string
	for i := 0; i < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		if i == 0 || !isPlain(kept[len(kept)-1]) || !r.lacksColon(key, value) {
			kept = append(kept, key, value)
			continue
		}
		rest = append(rest, key.Value)
		if i+2 == len(n.Content) || !r.lacksColon(n.Content[i+2], n.Content[i+3]) {
			cut := kept[len(kept)-1]
			r.faultIn(cut, key.Line, "between { }, a comma ends the value of %.60s: put that value in quotes, "+
				"or write a number as 1234.5, or give the next key its colon", kept[len(kept)-2].Value)
			cut.Value, cut.Tag, rest = cut.Value+", "+strings.Join(rest, ", "), "!!str", nil
		}
	}
	n.Content = kept
}

func isPlain(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Style == 0 && n.Value != "" }

func (r *resolver) lacksColon(key, value *yaml.Node) bool {
	if !isPlain(key) || value.Kind != yaml.ScalarNode || value.Value != "" || value.Style != 0 {
		return false
	}
	if r.lines == nil {
		r.lines = lineEnd.Split(r.text, -1)
	}
	if r.lineNumber != key.Line && key.Line <= len(r.lines) {
		r.lineNumber, r.line = key.Line, []rune(r.lines[key.Line-1])
	}
	for _, next := range r.line[min(key.Column-1+utf8.RuneCountInString(key.Value), len(r.line)):] {
		if next != ' ' {
			return next != ':'
		}
	}
	return true
}

var (
	lineEnd  = regexp.MustCompile(`\r\n?|[\n\x{85}\x{2028}\x{2029}]`)
	numbered = regexp.MustCompile(`^#([A-Z]{1,4}-?)?\d`)
	sentence = regexp.MustCompile(`^\p{Lu}\p{Ll}|\pL \pL+$`)
)

// checkComment notes a sentence that was cut at something like "order #12".
func (r *resolver) checkComment(n *yaml.Node) {
	if isPlain(n) && numbered.MatchString(n.LineComment) && sentence.MatchString(n.Value) {
		r.faultIn(n, n.Line, "a # after a space begins a comment, which cuts this text short: put the text in quotes, "+
			"or a space after the #")
		n.Value += " " + n.LineComment
	}
}

// checkLost notes a value such as #W1042 or #/$defs/a, all of which was taken for a comment.
func (r *resolver) checkLost(key, value *yaml.Node) {
	comment := cmp.Or(key.LineComment, value.LineComment)
	isEmpty := value.Kind == yaml.ScalarNode && value.Style == 0 && value.Value == ""
	if isEmpty && (numbered.MatchString(comment) || strings.HasPrefix(comment, "#/")) && !strings.Contains(comment, " ") {
		r.faultIn(value, key.Line, "a # begins a comment, which leaves %.60s with no value: put the value in quotes, "+
			"or a space after the #", key.Value)
		value.Value, value.Tag, value.LineComment = comment, "!!str", ""
	}
}
