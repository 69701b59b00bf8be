package yamlx

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// resolver follows aliases and merges. It measures what they would expand to, and never expands them.
type resolver struct {
	limit int
	// anchors lacks one that is still being read.
	anchors map[*yaml.Node]extent
	faults  []*Error
	stopped bool
	// text is split into lines, and one of them into characters, when they are first needed.
	text       string
	lines      []string
	line       []rune
	lineNumber int
}

// extent is that of a value with every alias written out.
type extent struct{ size, depth int }

func (r *resolver) fault(line int, format string, args ...any) { r.faultIn(nil, line, format, args...) }

func (r *resolver) faultIn(value *yaml.Node, line int, format string, args ...any) {
	r.faults = append(r.faults, &Error{Line: line, Message: fmt.Sprintf(format, args...), In: value})
}

// resolve returns the node that stands for n, and counts it towards its parent.
func (r *resolver) resolve(n *yaml.Node, parent *extent) *yaml.Node {
	line := n.Line
	own, known := r.anchors[n.Alias]
	switch {
	case r.stopped:
	case known:
		n = n.Alias
	case n.Kind == yaml.AliasNode:
		r.fault(line, "an alias stands inside its own anchor")
		r.stopped = true
	default:
		own = r.resolveContent(n)
	}
	parent.size, parent.depth = parent.size+own.size, max(parent.depth, own.depth+1)
	switch {
	case r.stopped:
		return n
	case parent.size > r.limit:
		r.fault(line, "with its aliases expanded, the file is over the limit of %d MB", r.limit>>20)
	case own.depth > jsonx.MaxDepth:
		r.fault(line, "%s", tooDeep)
	default:
		return n
	}
	r.stopped = true
	return n
}

func (r *resolver) resolveContent(n *yaml.Node) extent {
	if r.checkComment(n); n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle != 0 {
		r.rejoin(n)
	}
	own := extent{size: len(n.Value) + 1}
	if n.Kind != yaml.ScalarNode {
		own.depth = 1
	}
	written := n.Content
	n.Content = make([]*yaml.Node, len(written))
	for i, child := range written {
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			r.checkLost(written[i-1], child)
		}
		n.Content[i] = r.resolve(child, &own)
	}
	if n.Kind == yaml.MappingNode && !r.stopped {
		r.merge(n, written)
	}
	if n.Anchor != "" {
		r.anchors[n], n.Anchor = own, ""
	}
	return own
}

// merge keeps merged keys where the merge stands. A key of the map's own wins, and then the first merged.
func (r *resolver) merge(n *yaml.Node, written []*yaml.Node) {
	var pairs []*yaml.Node
	lines, values := map[string]int{}, map[string]*yaml.Node{}
	for i := 0; i < len(n.Content); i += 2 {
		switch key, line := n.Content[i], written[i].Line; {
		case key.Kind != yaml.ScalarNode:
			r.faultIn(n, key.Line, "a key must be text: put quotes around a value that begins with { or [")
		case lines[key.Value] > 0:
			r.faultIn(values[key.Value], line, "duplicate key %q: it is already set on line %d",
				jsonx.Clip(key.Value, 60), lines[key.Value])
		default:
			pairs, lines[key.Value] = append(pairs, key, n.Content[i+1]), line
			values[key.Value] = n.Content[i+1]
		}
	}
	n.Content = n.Content[:0]
	for pair := range slices.Chunk(pairs, 2) {
		if pair[0].Value != "<<" || pair[0].ShortTag() != "!!merge" {
			n.Content = append(n.Content, pair...)
			continue
		}
		for _, source := range Each(pair[1]) {
			if source.Kind != yaml.MappingNode {
				r.faultIn(n, pair[0].Line, "<< merges a map or a list of maps, as in <<: *defaults")
				continue
			}
			for merged := range slices.Chunk(source.Content, 2) {
				if lines[merged[0].Value] == 0 {
					n.Content, lines[merged[0].Value] = append(n.Content, merged...), merged[0].Line
				}
			}
		}
	}
}
