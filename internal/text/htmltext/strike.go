package htmltext

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const strike = "~~"

var (
	lineThrough = regexp.MustCompile(`(?i)text-decoration(-line)?\s*:[^;]*line-through`)
	// plainSelector matches one made only of tags, classes and ids, such as "p.price > .was".
	plainSelector = regexp.MustCompile(`^(?:[.#]?[\w-]+\b[\s>]*){1,8}$`)
	selectorName  = regexp.MustCompile(`[.#]?[\w-]+`)
	styleComment  = regexp.MustCompile(`(?s)/\*.*?\*/|<!--`)
)

// selector holds the names that an element must have, and those that must be among its ancestors'.
type selector struct{ own, above []string }

// maxSelectors bounds those that are tried for one name of an element.
const maxSelectors = 32

// strikingSelectors returns those that a page's own styles strike out, by their last names. The classes of Tailwind
// and Bootstrap are in files that are not fetched.
func strikingSelectors(page *html.Node) map[string][]selector {
	found := map[string][]selector{".line-through": {{}}, ".text-decoration-line-through": {{}}}
	for n := range page.Descendants() {
		if n.DataAtom != atom.Style || n.FirstChild == nil {
			continue
		}
		for rule := range strings.SplitSeq(styleComment.ReplaceAllString(n.FirstChild.Data, ""), "}") {
			selectors, declarations, _ := strings.Cut(rule, "{")
			if !lineThrough.MatchString(declarations) {
				continue
			}
			for text := range strings.SplitSeq(selectors[strings.LastIndex(selectors, ";")+1:], ",") {
				if text = strings.Trim(text, " \t\r\n>"); !plainSelector.MatchString(text) {
					continue
				}
				last := strings.LastIndexAny(text, " \t\r\n>") + 1
				s := selector{selectorName.FindAllString(text[last:], -1), selectorName.FindAllString(text[:last], -1)}
				if key := s.own[len(s.own)-1]; len(found[key]) < maxSelectors {
					found[key] = append(found[key], s)
				}
			}
		}
	}
	return found
}

// namesOf returns an element's tag, id and classes, sorted, as selectors write them.
func namesOf(n *html.Node) []string {
	names := []string{n.Data, "#" + attribute(n, "id")}
	for class := range strings.FieldsSeq(attribute(n, "class")) {
		names = append(names, "."+class)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (w *textWriter) strikes(n *html.Node, names []string) bool {
	lacks := func(name string) bool { _, found := slices.BinarySearch(names, name); return !found }
	matches := func(s selector) bool {
		return !slices.ContainsFunc(s.own, lacks) && !slices.ContainsFunc(s.above, func(name string) bool { return w.above[name] == 0 })
	}
	return n.DataAtom == atom.Del || n.DataAtom == atom.S || n.DataAtom == atom.Strike ||
		lineThrough.MatchString(attribute(n, "style")) ||
		slices.ContainsFunc(names, func(name string) bool { return slices.ContainsFunc(w.striking[name], matches) })
}

// countAbove adds an element's names to those of the open elements, or takes them away.
func (w *textWriter) countAbove(names []string, by int) {
	for _, name := range names {
		w.above[name] += by
	}
}

func (w *textWriter) endStrike() {
	if w.inStrike {
		w.out.WriteString(strike)
	}
	w.inStrike = false
}
