package sdkcheck

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	anthropic "github.com/anthropics/anthropic-sdk-go/v2"
	openai "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
	"github.com/tidwall/gjson"
	"google.golang.org/genai"
)

// unknownFields decodes a provider's request with its SDK, and lists what did not survive.
func unknownFields(provider, body string) []string {
	// Three SDKs set stream themselves, outside their parameter types.
	switch provider {
	case "openai":
		return append(lostWithChoice[responses.ResponseNewParams, responses.ToolChoiceFunctionParam](body, "stream", "input"), lostItems(gjson.Get(body, "input"))...)
	case "anthropic":
		return lost[anthropic.MessageNewParams](body, "stream")
	case "gemini":
		// The SDK holds a signature as bytes, so it would spell the documented stand-in in base64.
		const standIn = "skip_thought_signature_validator"
		return lost[geminiRequest](strings.ReplaceAll(body, standIn, base64.StdEncoding.EncodeToString([]byte(standIn))))
	}
	return lostWithChoice[openai.ChatCompletionNewParams, openai.ChatCompletionNamedToolChoiceParam](body, "stream")
}

// lostWithChoice decodes a forced choice as a Named, because the SDK's union takes any object for its
// first variant.
func lostWithChoice[Params, Named any](body string, but ...string) []string {
	if choice := gjson.Get(body, "tool_choice"); choice.IsObject() {
		return append(lost[Params](body, append(but, "tool_choice")...), lost[Named](choice.Raw)...)
	}
	return lost[Params](body, but...)
}

// geminiRequest is how the SDK lays its types out in a request, for which it has no type.
type geminiRequest struct {
	Contents          []*genai.Content        `json:"contents"`
	SystemInstruction *genai.Content          `json:"systemInstruction"`
	Tools             []*genai.Tool           `json:"tools"`
	ToolConfig        *genai.ToolConfig       `json:"toolConfig"`
	GenerationConfig  *genai.GenerationConfig `json:"generationConfig"`
}

// lostItems picks each item's type itself, because three variants of the SDK's union share one tag.
func lostItems(input gjson.Result) []string {
	var found []string
	for _, item := range input.Array() {
		switch item.Get("type").Str {
		case "":
			found = append(found, lost[responses.EasyInputMessageParam](item.Raw)...)
		case "message":
			found = append(found, lost[responses.ResponseOutputMessageParam](item.Raw)...)
		default:
			found = append(found, lost[responses.ResponseInputItemUnionParam](item.Raw)...)
		}
	}
	return found
}

// lost sends text through a T and back. The SDKs drop an unknown field silently, so it shows as missing.
func lost[T any](text string, but ...string) []string {
	var params T
	if err := json.Unmarshal([]byte(text), &params); err != nil {
		return []string{fmt.Sprintf("%T: %v", params, err)}
	}
	again, err := json.Marshal(params)
	if err != nil {
		return []string{fmt.Sprintf("%T: %v", params, err)}
	}
	var sent, kept map[string]any
	if json.Unmarshal([]byte(text), &sent) != nil || json.Unmarshal(again, &kept) != nil {
		return []string{fmt.Sprintf("%T is not an object: %s", params, again)}
	}
	for _, key := range but {
		delete(sent, key)
	}
	return missing(fmt.Sprintf("%T", params), sent, kept)
}

func missing(path string, sent, kept any) []string {
	var found []string
	switch sent := sent.(type) {
	case map[string]any:
		other, _ := kept.(map[string]any)
		for key, value := range sent {
			found = append(found, missing(path+"."+key, value, other[key])...)
		}
	case []any:
		other, _ := kept.([]any)
		if len(other) != len(sent) {
			return []string{path}
		}
		for i, value := range sent {
			found = append(found, missing(fmt.Sprint(path, ".", i), value, other[i])...)
		}
	default:
		// The Anthropic SDK reads a result's text as the one block that it is short for.
		if blocks, ok := kept.([]any); ok && len(blocks) == 1 {
			if block, ok := blocks[0].(map[string]any); ok {
				kept = block["text"]
			}
		}
		if sent != kept && (sent != "" || kept != nil) {
			return []string{path}
		}
	}
	return found
}
