package agentfile

import (
	"encoding/json"
	"slices"
)

// recordedListing returns the tools that an MCP entry's server listed for the run in Options.Recorded; nil
// unless that run reached the same server, and asked it for all that the entry includes now.
func (e *entry) recordedListing() json.RawMessage {
	var s source
	now := e.node.get("mcp")
	if !now.isMap() || json.Unmarshal(e.opts.Recorded, &s) != nil {
		return nil
	}
	for _, file := range s.Files {
		// The text may come from an imported run. It is only parsed, by a loader whose problems are dropped.
		root := newLoader(e.ctx, Options{Inspect: true}).newDocument(file.Path, file.Path).parse(file.YAML)
		for i, item := range root.get("tools").each() {
			if was := item.get("mcp"); was.isMap() && file.Discovered[i] != "" && addressOf(was) == addressOf(now) && covers(was, now) {
				return json.RawMessage(file.Discovered[i])
			}
		}
	}
	return nil
}

func addressOf(server *node) string {
	return withhold(server.only(func(key string) bool { return key == "url" || key == "command" }), []string{"tools", "mcp"}).yaml()
}

func covers(was, now *node) bool {
	had, wanted := was.get("include").each(), now.get("include").each()
	return had == nil || wanted != nil && !slices.ContainsFunc(wanted, func(name *node) bool {
		return !slices.ContainsFunc(had, func(other *node) bool { return other.text == name.text })
	})
}
