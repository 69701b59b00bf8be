package wire

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/llm"
)

// Conversation is the encoded form of one conversation, kept from step to step. It only grows.
type Conversation struct {
	Quirks Quirks
	// guessed are those of them that only this conversation is known to need.
	guessed Quirks

	encoding        // of the messages
	encoded  int    // messages
	items    int    // entries of the list
	turn     string // the name of the open turn
	closer   string // what ends it

	format      string
	plainBefore int // messages before this one go without their native form
	tools       *toolset
	ids         callIDs
}

// Raw appends JSON text.
func (c *Conversation) Raw(text string) *Conversation {
	c.text = append(c.text, text...)
	return c
}

// Quoted appends a JSON string.
func (c *Conversation) Quoted(s string) *Conversation {
	c.addText(s)
	return c
}

// Object appends an object.
func (c *Conversation) Object(fields jsonx.Object) *Conversation {
	c.text = fields.Append(c.text)
	return c
}

// More appends members to the object that is being written.
func (c *Conversation) More(fields jsonx.Object) *Conversation {
	c.text = fields.AppendMore(c.text)
	return c
}

// Base64 appends data as a JSON string.
func (c *Conversation) Base64(data []byte) *Conversation {
	c.Raw(`"`).addBase64(data)
	return c.Raw(`"`)
}

// DataURL appends media as a JSON string that holds a data URL.
func (c *Conversation) DataURL(media llm.Media) *Conversation {
	c.Raw(`"data:`).Raw(media.Type).Raw(";base64,").addBase64(media.Data)
	return c.Raw(`"`)
}

// Comma appends a comma, unless a list has just been opened.
func (c *Conversation) Comma() *Conversation {
	if n := len(c.text); n > 0 && c.text[n-1] == '[' {
		return c
	}
	return c.Raw(",")
}

// Item starts an entry of the list of messages.
func (c *Conversation) Item() *Conversation {
	c.Raw(c.closer)
	c.turn, c.closer = "", ""
	if c.items++; c.items > 1 {
		c.Raw(",")
	}
	return c
}

// Turn starts a part of an entry that holds a list of parts. It stays in the last entry if that has the
// same name, and otherwise starts one with opener, which ends inside the list.
func (c *Conversation) Turn(name, opener string) *Conversation {
	if c.turn == name {
		return c.Raw(",")
	}
	c.Item().Raw(opener)
	c.turn, c.closer = name, "]}"
	return c
}

// Empty reports whether the list of messages has no entry yet.
func (c *Conversation) Empty() bool { return c.items == 0 }

// Stand-ins for what providers refuse to take empty.
const (
	NoText   = "(empty)"
	NoResult = "(no output)"
)

// Blank reports whether text is all white space.
func Blank(text string) bool { return strings.TrimSpace(text) == "" }

// Or returns text, or standIn if text is blank.
func Or(text, standIn string) string {
	if Blank(text) {
		return standIn
	}
	return text
}

// Result returns a tool message's text, for a format that has no error flag.
func Result(m *llm.Message) string {
	const mark = "error"
	if m.IsError && !strings.EqualFold(m.Text[:min(len(mark), len(m.Text))], mark) && !jsonx.IsObject(m.Text) {
		return "Error: " + m.Text
	}
	return Or(m.Text, NoResult)
}

// ResultMedia is for formats whose results hold only text. Nothing may come between the results of one
// step, so at the last of them it returns their media as captioned user messages.
func (c *Conversation) ResultMedia(messages []llm.Message, i int) []llm.Message {
	if i+1 < len(messages) && messages[i+1].Role == llm.RoleTool {
		return nil
	}
	var captioned []llm.Message
	for ; i >= 0 && messages[i].Role == llm.RoleTool; i-- {
		if m := &messages[i]; len(m.Media) > 0 {
			caption := "Part of the result of " + c.Name(m.Tool) + ", call " + m.CallID + ":"
			captioned = append(captioned, llm.Message{Role: llm.RoleUser, Text: caption, Media: m.Media})
		}
	}
	slices.Reverse(captioned)
	return captioned
}

// IsImage reports whether media is an image; all other media is a PDF.
func IsImage(media llm.Media) bool { return strings.HasPrefix(media.Type, "image/") }

// FileName returns the name of a PDF, which some providers insist on.
func FileName(media llm.Media) string { return Or(media.Name, "document.pdf") }

// Number returns a setting as JSON, or "" if it is not set.
func Number[T int64 | float64](v *T) string {
	if v == nil {
		return ""
	}
	text, _ := json.Marshal(*v) // the settings were checked to be finite
	return string(text)
}

// Count returns a setting as JSON, or "" if it is zero.
func Count(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

// Sampling sets the temperature and, under the key topP, the nucleus.
func (c *Conversation) Sampling(fields *jsonx.Object, s *llm.Settings, topP string) {
	if !c.Quirks.Has(NoSampling) {
		fields.Set("temperature", Number(s.Temperature))
		fields.Set(topP, Number(s.TopP))
	}
}
