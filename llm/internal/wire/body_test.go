package wire

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/estribo-go/estribo/internal/text/jsonx"
)

func FuzzABodyReadsBackAsItsValues(f *testing.F) {
	for _, text := range []string{"", "plain", `{"a":"b\"c"}`, "año\n\t€", "\x00\xff"} {
		for _, times := range []uint16{1, longValue, piece + 1} {
			f.Add(text, times)
		}
	}
	f.Fuzz(func(t *testing.T, text string, times uint16) {
		text = strings.Repeat(text, min(int(times), 1<<16/(len(text)+1)))
		c := new(Conversation)
		c.Quoted(text).Raw(",").Quoted(text).Raw(`],"data":`).Base64([]byte(text))
		b := &body{[]byte(`{"texts":[`), c.encoding, []byte("}")}
		c.Raw(",").Quoted(text) // the next step, which a body that is still being sent must not see

		var got struct {
			Texts []string
			Data  []byte
		}
		whole, valid := b.bytes(), jsonx.ValidText(text)
		if err := json.Unmarshal(whole, &got); err != nil || int64(len(whole)) != b.size() {
			t.Fatalf("%d bytes, said to be %d: %v", len(whole), b.size(), err)
		}
		if !slices.Equal(got.Texts, []string{valid, valid}) || !bytes.Equal(got.Data, []byte(text)) {
			t.Errorf("%.200q came back as %.200q", text, whole)
		}
		reader, _ := b.open()
		if err := iotest.TestReader(reader, whole); err != nil {
			t.Errorf("%.300v", err)
		}
	})
}

func TestAConversationKeepsNoCopyOfLongValues(t *testing.T) {
	c := new(Conversation)
	c.Quoted(strings.Repeat(`{"id":"a"}`, 1000)).Base64(make([]byte, 10_000))
	if cap(c.text) > 100 {
		t.Errorf("it keeps %d bytes", cap(c.text))
	}
}

func TestAStepEscapesABoundedPartOfTheHistory(t *testing.T) {
	c, escaped := new(Conversation), 0
	for range 500 {
		c.Quoted(strings.Repeat(`{"id":"a"}`, 100))
	}
	for _, v := range c.values {
		escaped += len(v.text)
	}
	if escaped == 0 || escaped > mostEscaped {
		t.Errorf("each step would escape %d bytes", escaped)
	}
}
