package wire

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/llm"
)

// toolset is a list of tools as a provider sees it. Conversations share it.
type toolset struct {
	source []llm.Tool
	quirks Quirks
	// text is the encoded tools, as a list.
	text string
	// sentAs and realName map every tool's name to a portable one and back.
	sentAs, realName map[string]string
	// nullable holds the original schemas of the tools whose optional properties became nullable.
	nullable map[string]string
	// fields holds the renamed fields of the tools that have some.
	fields map[string]*fieldNames
	// head is the latest head of a request with these tools.
	head atomic.Pointer[encodedHead]
}

type encodedHead struct {
	fields jsonx.Object
	text   []byte
}

// encodeHead returns an object that is left open. It is mostly the tools, so conversations and their steps share it.
func (set *toolset) encodeHead(fields jsonx.Object) []byte {
	if held := set.head.Load(); held != nil && slices.Equal(held.fields, fields) {
		return held.text
	}
	text := bytes.TrimSuffix(fields.Append(nil), []byte("}"))
	set.head.Store(&encodedHead{fields, text})
	return text
}

// toolsetCache holds the toolsets of the agents that used a model last.
type toolsetCache struct {
	mu   sync.Mutex
	sets []*toolset
}

func (cache *toolsetCache) get(s *step, quirks Quirks) (*toolset, error) {
	const capacity = 32
	same := func(a, b llm.Tool) bool {
		return a.Name == b.Name && a.Description == b.Description && bytes.Equal(a.Input, b.Input)
	}
	cache.mu.Lock()
	defer cache.mu.Unlock()
	for _, set := range cache.sets {
		if set.quirks == quirks && slices.EqualFunc(set.source, s.req.Tools, same) {
			return set, nil
		}
	}
	set, err := newToolset(s, quirks)
	if err != nil {
		return nil, err
	}
	cache.sets = slices.Insert(cache.sets[:min(len(cache.sets), capacity-1)], 0, set)
	return set, nil
}

func newToolset(s *step, quirks Quirks) (*toolset, error) {
	set := &toolset{
		source: slices.Clone(s.req.Tools), quirks: quirks,
		sentAs: map[string]string{}, realName: map[string]string{}, nullable: map[string]string{},
		fields: map[string]*fieldNames{},
	}
	for _, tool := range set.source {
		if portable(tool.Name) { // these keep their names, wherever they stand in the list
			set.sentAs[tool.Name], set.realName[tool.Name] = tool.Name, tool.Name
		}
	}
	texts := make([]string, len(set.source))
	for i, tool := range set.source {
		set.source[i].Input = bytes.Clone(tool.Input)
		if len(tool.Input) == 0 {
			tool.Input = []byte(`{"type":"object"}`)
		}
		if !jsonx.IsObject(string(tool.Input)) {
			return nil, s.link.misconfigured("the input schema of tool %q is not a JSON object", tool.Name)
		}
		name := tool.Name
		tool.Name = set.name(name)
		set.sentAs[name], set.realName[tool.Name] = tool.Name, name
		var input string
		input, set.fields[name] = adapt(string(tool.Input), quirks)
		if tool.Input = []byte(input); quirks.Has(shortDescriptions) {
			shorten(&tool)
		}
		var nullable bool
		if texts[i], nullable = s.codec.Tool(tool, quirks); nullable {
			set.nullable[name] = string(tool.Input)
		}
	}
	set.text = jsonx.List(texts)
	return set, nil
}

// shorten moves the end of a long description to the schema's, which no server limits.
func shorten(tool *llm.Tool) {
	start, input := jsonx.Cut(tool.Description, 1024), jsonx.Members(string(tool.Input))
	if rest := tool.Description[len(start):]; rest != "" {
		input.SetString("description", strings.TrimSpace(rest+"\n"+input.Text("description")))
		tool.Description, tool.Input = start, input.Append(nil)
	}
}

const maxName = 64

// portable reports whether every provider takes name.
func portable(name string) bool {
	return len(name) <= maxName && only(name, "-_") && !strings.ContainsAny(name[:1], "-_0123456789")
}

// name returns a portable name for a tool, listed or not, that no other listed tool has.
func (set *toolset) name(name string) string {
	if sent, ok := set.sentAs[name]; ok {
		return sent
	}
	plain := strings.Map(func(r rune) rune {
		if isAlphanumeric(r) || r == '-' {
			return r
		}
		return '_'
	}, name)
	if !portable(plain[:min(len(plain), 1)]) {
		plain = "tool_" + plain
	}
	sent := plain
	for sum := crc32.ChecksumIEEE([]byte(name)); len(sent) > maxName || set.realName[sent] != ""; sum++ {
		sent = fmt.Sprintf("%.*s_%08x", maxName-9, plain, sum)
	}
	return sent
}

// Name returns the name under which the provider knows a tool.
func (c *Conversation) Name(tool string) string { return c.tools.name(tool) }

// Tools returns the list of the encoded tools, or "" if there is none.
func (c *Conversation) Tools() string {
	if len(c.tools.source) == 0 {
		return ""
	}
	return c.tools.text
}

// ToolsWith returns that list with one of the provider's own tools at its end.
func (c *Conversation) ToolsWith(hosted string) string {
	if len(c.tools.source) == 0 {
		return "[" + hosted + "]"
	}
	return strings.TrimSuffix(c.tools.text, "]") + "," + hosted + "]"
}
