package htmltext

import (
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const maxIndent = 16

// list numbers items as a browser does, since a policy refers to its clauses by those numbers.
type list struct {
	// style is that of the type attribute, and next and step are zero in a list with no order.
	style      string
	next, step int
}

func listOf(n *html.Node) list {
	if n.DataAtom != atom.Ol {
		return list{}
	}
	l := list{style: attribute(n, "type"), next: 1, step: 1}
	if hasAttribute(n, "reversed") {
		l.next, l.step = 0, -1
		for child := range n.ChildNodes() {
			if child.DataAtom == atom.Li {
				l.next++
			}
		}
	}
	if start, err := strconv.Atoi(attribute(n, "start")); err == nil {
		l.next = start
	}
	return l
}

func (l *list) marker(item *html.Node) string {
	if l.step == 0 {
		return "- "
	}
	number, err := strconv.Atoi(attribute(item, "value"))
	if err != nil {
		number = l.next
	}
	l.next = number + l.step
	text := strconv.Itoa(number)
	switch style := strings.ToLower(l.style); {
	case style == "a" && 0 < number && number <= 26:
		text = string(rune('a' + number - 1))
	case style == "i" && 0 < number && number < 40:
		text = strings.Repeat("x", number/10) + strings.Split(",i,ii,iii,iv,v,vi,vii,viii,ix", ",")[number%10]
	}
	if l.style == "A" || l.style == "I" {
		text = strings.ToUpper(text)
	}
	return text + ". "
}
