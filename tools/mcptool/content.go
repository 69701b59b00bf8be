package mcptool

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/tools/internal/httpcall"
)

// contentOf turns a call's result into what the model sees. Structured content takes the place of the text
// that repeats it, as JSON with its numbers untouched, so that it can ground later arguments.
func contentOf(result gjson.Result) estribo.Content {
	var content estribo.Content
	var texts []string
	for _, block := range result.Get("content").Array() {
		if text, image := readBlock(block); image != nil {
			content.Media = append(content.Media, *image)
		} else if text != "" {
			texts = append(texts, text)
		}
	}
	content.Text = strings.Join(texts, "\n")
	structured := result.Get("structuredContent")
	if structured.Type != gjson.Null && !repeatsMedia(result, structured) && (content.Text == "" || !result.Get("isError").Bool()) {
		content.Text = withText(structured, texts)
	}
	if content.Text == "" && content.Media != nil {
		content.Text = "The result is an image."
	}
	content.Text = cmp.Or(content.Text, "The result is empty.")
	return content
}

// withText keeps the text that says something more than the structured content does.
func withText(structured gjson.Result, texts []string) string {
	// SDKs wrap a plain value in an object of one member, and give the value itself as the text.
	if members := jsonx.Members(structured.Raw); len(members) == 1 && len(texts) == 1 && gjson.Parse(members[0].Value).Str == texts[0] {
		return texts[0]
	}
	// Where one text is the whole of it, no other is. Else JSON is taken for its parts, or for another spelling.
	if len(texts) > 1 {
		whole := jsonx.Comparable(structured.Raw)
		others := slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return jsonx.Comparable(text) == whole })
		if len(others) < len(texts) {
			return beside(structured, others)
		}
	}
	return beside(structured, slices.DeleteFunc(texts, func(text string) bool {
		text = strings.TrimSpace(text)
		return (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") || text == structured.Raw) && gjson.Valid(text)
	}))
}

func beside(structured gjson.Result, texts []string) string {
	if len(texts) == 0 {
		return structured.Raw
	}
	return jsonx.Object{{Name: "text", Value: jsonx.Quote(strings.Join(texts, "\n"))}, {Name: "data", Value: structured.Raw}}.String()
}

// repeatsMedia reports whether structured content holds a block's base64, which would fill a model's context.
func repeatsMedia(result, structured gjson.Result) bool {
	return slices.ContainsFunc(result.Get("content").Array(), func(block gjson.Result) bool {
		data := cmp.Or(block.Get("data").Raw, block.Get("resource.blob").Raw)
		return len(data) > 2 && strings.Contains(structured.Raw, data)
	})
}

func readBlock(block gjson.Result) (text string, image *llm.Media) {
	kind, encoded, mediaType := block.Get("type").Str, block.Get("data").Str, block.Get("mimeType").Str
	switch resource := block.Get("resource"); {
	case kind == "text":
		return block.Get("text").Str, nil
	case kind == "resource_link":
		return fmt.Sprintf("[Link to %s: %s]", block.Get("name").Str, block.Get("uri").Str), nil
	case resource.Get("text").Exists():
		return resource.Get("text").Str, nil
	case resource.Exists():
		encoded, mediaType = resource.Get("blob").Str, resource.Get("mimeType").Str
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	if image = httpcall.Image(data); err == nil && image != nil {
		return "", image
	}
	return fmt.Sprintf("[Left out: %d bytes of %.60s, which cannot be shown.]", len(data), cmp.Or(mediaType, kind)), nil
}
