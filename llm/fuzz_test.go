package llm_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/internal/fake"
)

// splitReader reads a random number of bytes at a time.
type splitReader struct {
	io.Reader
	random *rand.Rand
}

func (r splitReader) Read(p []byte) (int, error) {
	return r.Reader.Read(p[:min(len(p), 1+r.random.IntN(40))])
}

// FuzzReply holds that any bytes give a reply or an error, the same however they are split, and that a
// reply survives a journal and makes a JSON request.
func FuzzReply(f *testing.F) {
	formats := fake.Formats()
	reply := signed(says("¡Hola!\n🐎", call("a", "f", `{"id":1}`), call("", "g", `{"note":null}`)))
	for i, format := range formats {
		stream := format.Stream(reply)
		_, problem := format.Error(llm.ErrorUnavailable, "down")
		for _, seed := range []string{format.Whole(reply), stream, "\xef\xbb\xbf" + strings.ReplaceAll(stream, "\n", "\r"), fake.Events(problem)} {
			f.Add(seed, uint8(i), uint64(1))
		}
	}
	f.Fuzz(func(t *testing.T, body string, which uint8, seed uint64) {
		format := formats[int(which)%len(formats)]
		read := func(split func(io.Reader) io.Reader) (*talk, *llm.Reply, string) {
			c := newTalk(t, format.Provider, llm.Settings{Retries: -1, Strict: true}, fake.Response{Body: body, Reader: split})
			var shown []string
			c.OnText = func(delta string) { shown = append(shown, delta) }
			reply, err := c.model.Generate(t.Context(), &c.Request)
			return c, reply, fmt.Sprintf("%q %v", shown, err)
		}
		c, want, wantRest := read(nil)
		random := func(r io.Reader) io.Reader { return splitReader{r, rand.New(rand.NewPCG(seed, 0))} }
		for _, split := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader, random} {
			if _, got, rest := read(split); !reflect.DeepEqual(got, want) || rest != wantRest {
				t.Fatalf("whole: %+v %s\nsplit: %+v %s", want, wantRest, got, rest)
			}
		}
		if want != nil {
			c.record(want)
			c.step()
			if !json.Valid([]byte(c.last().Raw)) {
				t.Fatalf("the next request is not JSON: %s", c.last().Raw)
			}
		}
	})
}

func TestEveryFramingOfAStreamReadsTheSame(t *testing.T) {
	eachFormat(t, func(t *testing.T, f fake.Format) {
		reply := signed(says("¡Hola!", call("a", "f", `{"id":1}`)))
		want, stream := scripted(t, f.Provider, f.Whole(reply)).step(), strings.ReplaceAll(f.Stream(reply), "\r", "")
		for _, change := range [][2]string{
			{"\n", "\n"}, {"\n", "\r\n"}, {"\n", "\r"}, {"data: ", "data:"}, {"\n\n", "\n\n: comment\n\nid: 7\nretry: 1\n\ndata:\n\n"}, {"data: {", "data: {\ndata: "},
		} {
			if got := scripted(t, f.Provider, strings.ReplaceAll(stream, change[0], change[1])).step(); !reflect.DeepEqual(got, want) {
				t.Errorf("with %q for %q: %+v\nwant %+v", change[1], change[0], got, want)
			}
		}
	})
}
