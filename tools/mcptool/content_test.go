package mcptool

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestContent(t *testing.T) {
	for result, want := range map[string]string{
		`{}`: "The result is empty.",
		`{"content":[{"type":"text","text":"[ 7 ]"},{"type":"text","text":"[8]"}],"structuredContent":[7]}`: `{"text":"[8]","data":[7]}`,
		`{"structuredContent":[1.10,2e3]}`:                                                        "[1.10,2e3]",
		`{"content":[{"type":"text","text":"hi"}],"structuredContent":{"result":"hi"}}`:           "hi",
		`{"content":[{"type":"text","text":"Found one."}],"structuredContent":{"id":7}}`:          `{"text":"Found one.","data":{"id":7}}`,
		`{"content":[{"type":"text","text":"No."}],"structuredContent":{"id":7},"isError":true}`:  "No.",
		`{"content":[{"type":"resource","resource":{"text":"a"}},{"type":"text","text":"b"}]}`:    "a\nb",
		`{"content":[{"type":"resource_link","name":"Invoice","uri":"shop://1"}]}`:                "[Link to Invoice: shop://1]",
		`{"content":[{"type":"resource","resource":{"blob":"YWJj","mimeType":"image/svg+xml"}}]}`: "[Left out: 3 bytes of image/svg+xml, which cannot be shown.]",
	} {
		if got := contentOf(gjson.Parse(result)).Text; got != want {
			t.Errorf("%s\ngot  %s\nwant %s", result, got, want)
		}
	}
}
