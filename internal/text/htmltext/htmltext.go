// Package htmltext turns a page into the text that its reader would see.
package htmltext

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// maxText bounds what merged cells may grow to.
const maxText = 32 << 20

// Text marks headings, lists, tables, links and what is struck out, much as in Markdown.
func Text(source string) (string, error) {
	// Parsed as a browser without scripts would, since none is run.
	page, err := html.ParseWithOptions(strings.NewReader(source), html.ParseOptionEnableScripting(false))
	if err != nil {
		return "", errors.New("its HTML is nested too deeply")
	}
	w := textWriter{striking: strikingSelectors(page), above: map[string]int{}}
	w.node(page)
	if w.endStrike(); w.full() {
		return "", errors.New("its text is over the limit of 32 MB")
	}
	return w.out.String(), nil
}

// textWriter holds back spaces, line breaks and markers until some text follows them.
type textWriter struct {
	out    strings.Builder
	breaks int
	space  bool
	marker string
	// inStrike says that the mark which ends struck-out text is still to be written.
	inStrike bool
	striking map[string][]selector
	// above counts the names of the open elements.
	above map[string]int
	within
}

// within is what the enclosing elements say of a text.
type within struct {
	inPre, inCell, struck bool
	table                 *table
	// indent stands before the items of a list.
	indent string
}

func (w *textWriter) full() bool { return w.out.Len() > maxText }

func (w *textWriter) write(text string) {
	if !w.struck || w.breaks > 0 {
		w.endStrike()
	}
	switch {
	case w.out.Len() == 0:
	case w.breaks > 0:
		w.out.WriteString(strings.Repeat("\n", w.breaks))
	case w.space:
		w.out.WriteByte(' ')
	}
	if w.out.WriteString(w.marker); w.struck && !w.inStrike {
		w.out.WriteString(strike)
	}
	w.out.WriteString(text)
	w.breaks, w.space, w.marker, w.inStrike = 0, false, "", w.struck
}

func (w *textWriter) words(text string) {
	if w.inCell {
		text = strings.ReplaceAll(text, "|", `\|`)
	}
	if w.inPre && !w.inCell {
		w.write(text)
		return
	}
	words := strings.Fields(text)
	w.space = w.space || text != "" && (len(words) == 0 || !strings.HasPrefix(text, words[0]))
	if len(words) > 0 {
		w.write(strings.Join(words, " "))
		w.space = !strings.HasSuffix(text, words[len(words)-1])
	}
}

func (w *textWriter) lineBreak(n int) {
	if w.inCell {
		w.space = w.space || n > 0
	} else {
		w.breaks = max(w.breaks, n)
	}
}

func (w *textWriter) node(n *html.Node) {
	if n.Type == html.TextNode {
		w.words(n.Data)
		return
	}
	if unseen(n) || w.full() {
		return
	} else if n.DataAtom == atom.Svg {
		w.image(labelOf(n))
		return
	}
	breaks, outer, names := breaksAround(n.DataAtom), w.within, namesOf(n)
	w.lineBreak(breaks)
	w.struck = w.struck || w.strikes(n, names)
	w.countAbove(names, 1)
	w.enter(n)
	written, items := w.out.Len(), listOf(n)
	for child := range n.ChildNodes() {
		if child.DataAtom == atom.Li {
			w.marker = w.indent + items.marker(child)
		}
		w.node(child)
		if child.DataAtom == atom.Li {
			w.marker = ""
		}
	}
	if href := attribute(n, "href"); n.DataAtom == atom.A && w.out.Len() > written && followable.MatchString(href) {
		w.out.WriteString(" <" + href + ">")
	}
	w.leave(n, written)
	w.countAbove(names, -1)
	w.within = outer
	w.lineBreak(breaks)
}

func (w *textWriter) enter(n *html.Node) {
	switch n.DataAtom {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		w.marker = strings.Repeat("#", int(n.Data[1]-'0')) + " "
	case atom.Td, atom.Th:
		w.beginCell()
	case atom.Table:
		w.inCell, w.table = false, new(table)
	case atom.Pre:
		w.inPre = true
	case atom.Sup:
		w.write("^") // or 10 to the 6th would read as 106
	case atom.Img:
		w.image(attribute(n, "alt"))
	case atom.Input:
		w.words(shownIn(n))
	case atom.Li:
		if len(w.indent) < maxIndent && !w.inCell {
			w.indent += "  "
		}
	}
}

func (w *textWriter) image(label string) {
	if label != "" {
		w.words(" [image: " + label + "] ")
	}
}

// labelOf returns what a drawing stands for, as a tick in a table does for yes.
func labelOf(svg *html.Node) string {
	for child := range svg.ChildNodes() {
		if child.Data == "title" && child.FirstChild != nil {
			return child.FirstChild.Data
		}
	}
	return attribute(svg, "aria-label")
}

// shownIn returns what a reader sees in a form's field.
func shownIn(input *html.Node) string {
	switch kind := strings.ToLower(attribute(input, "type")); {
	case kind == "hidden" || kind == "password":
		return ""
	case kind != "checkbox" && kind != "radio":
		return " " + attribute(input, "value") + " "
	case hasAttribute(input, "checked"):
		return " [x] "
	}
	return " [ ] "
}

// leave ends an element whose own text begins at an offset.
func (w *textWriter) leave(n *html.Node, offset int) {
	switch tag := n.DataAtom; {
	case w.table == nil:
	case tag == atom.Td, tag == atom.Th:
		w.endCell(n, offset)
	case tag == atom.Tr:
		w.endRow()
	case tag == atom.Thead, tag == atom.Tbody, tag == atom.Tfoot:
		w.table.merged = nil // no cell reaches past its section
	}
}

func breaksAround(tag atom.Atom) int {
	switch tag {
	case atom.P, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Title, atom.Table, atom.Pre, atom.Blockquote, atom.Hr:
		return 2
	case atom.Br, atom.Div, atom.Ul, atom.Ol, atom.Li, atom.Dl, atom.Dt, atom.Dd, atom.Tr, atom.Caption, atom.Section, atom.Article,
		atom.Header, atom.Footer, atom.Nav, atom.Main, atom.Aside, atom.Figure, atom.Figcaption, atom.Address, atom.Details,
		atom.Summary, atom.Form, atom.Fieldset, atom.Option:
		return 1
	}
	return 0
}

var (
	followable  = regexp.MustCompile(`^(https?://\S+|[^#:\s][^:\s]*)$`)
	hiddenStyle = regexp.MustCompile(`(?i)display\s*:\s*none|visibility\s*:\s*hidden`)
)

func unseen(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Script, atom.Style, atom.Template, atom.Iframe, atom.Noembed, atom.Noframes:
		return true
	}
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool {
		return a.Key == "hidden" || a.Key == "style" && hiddenStyle.MatchString(a.Val)
	})
}

func hasAttribute(n *html.Node, name string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
