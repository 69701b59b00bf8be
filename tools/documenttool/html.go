package documenttool

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// htmlText returns what a reader of the page would see, with its headings, lists, tables and links marked
// much as in Markdown.
func htmlText(source string) (string, error) {
	// Parsed as a browser without scripts would, since none is run.
	page, err := html.ParseWithOptions(strings.NewReader(source), html.ParseOptionEnableScripting(false))
	if err != nil {
		return "", refuse("the document's HTML is nested too deeply to read")
	}
	var w textWriter
	w.node(page)
	return w.out.String(), nil
}

// textWriter holds back spaces, line breaks and markers until some text follows them.
type textWriter struct {
	out    strings.Builder
	breaks int
	space  bool
	marker string
	inPre  bool
	inCell bool
}

func (w *textWriter) write(text string) {
	switch {
	case w.out.Len() == 0:
	case w.breaks > 0:
		w.out.WriteString(strings.Repeat("\n", w.breaks))
	case w.space:
		w.out.WriteByte(' ')
	}
	w.out.WriteString(w.marker)
	w.out.WriteString(text)
	w.breaks, w.space, w.marker = 0, false, ""
}

func (w *textWriter) words(text string) {
	if w.inPre {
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
	if unseen(n) {
		return
	}
	breaks, inPre, inCell := breaksAround(n.DataAtom), w.inPre, w.inCell
	w.lineBreak(breaks)
	w.enter(n)
	written, items := w.out.Len(), 0
	if start, err := strconv.Atoi(attribute(n, "start")); err == nil {
		items = start - 1
	}
	for child := range n.ChildNodes() {
		if child.DataAtom == atom.Li {
			if items++; n.DataAtom == atom.Ol {
				w.marker = strconv.Itoa(items) + ". "
			} else {
				w.marker = "- "
			}
		}
		w.node(child)
		if child.DataAtom == atom.Li {
			w.marker = ""
		}
	}
	if href := attribute(n, "href"); n.DataAtom == atom.A && w.out.Len() > written && followable.MatchString(href) {
		w.out.WriteString(" <" + href + ">")
	}
	w.inPre, w.inCell = inPre, inCell
	w.lineBreak(breaks)
}

func (w *textWriter) enter(n *html.Node) {
	switch n.DataAtom {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		w.marker = strings.Repeat("#", int(n.Data[1]-'0')) + " "
	case atom.Td, atom.Th:
		w.space = true
		w.write("|")
		w.space, w.inCell = true, true
	case atom.Table:
		w.inCell = false
	case atom.Pre:
		w.inPre = true
	case atom.Sup:
		w.write("^") // or 10 to the 6th would read as 106
	case atom.Img:
		if alt := attribute(n, "alt"); alt != "" {
			w.words(" [image: " + alt + "] ")
		}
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
	case atom.Script, atom.Style, atom.Template, atom.Svg, atom.Iframe, atom.Noembed, atom.Noframes:
		return true
	}
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool {
		return a.Key == "hidden" || a.Key == "style" && hiddenStyle.MatchString(a.Val)
	})
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
