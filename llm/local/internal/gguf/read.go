package gguf

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// Header is what a GGUF file says of its model.
type Header struct {
	// ContextTokens is the context size that the model was trained for.
	ContextTokens int
	// Parameters counts the weights; it is zero for a model split over several files.
	Parameters   uint64
	ChatTemplate string
	// ControlTokens are the texts that the tokenizer reads as structure, such as the end of a turn.
	ControlTokens []string
}

const maxStringBytes = 64 << 20

// ReadHeader reads the start of the file at path.
func ReadHeader(path string) (Header, error) {
	f, err := os.Open(path)
	if err != nil {
		return Header{}, err
	}
	defer f.Close()
	r := &reader{in: bufio.NewReaderSize(f, 1<<16)}
	if string(r.bytes(4)) != magic || r.uint32() < 2 {
		return Header{}, fmt.Errorf("%s is not a GGUF file of version 2 or later", path)
	}
	tensors, keys := r.uint64(), r.uint64()
	h, split := r.metadata(keys)
	for ; !split && tensors > 0 && r.err == nil; tensors-- {
		h.Parameters += r.tensorSize()
	}
	if r.err != nil {
		return Header{}, fmt.Errorf("the header of %s is damaged (%w): download it again", path, r.err)
	}
	return h, nil
}

// reader keeps its first error, and reads zeros after it.
type reader struct {
	in  *bufio.Reader
	err error
}

func (r *reader) metadata(keys uint64) (h Header, split bool) {
	var tokens []string
	for ; keys > 0 && r.err == nil; keys-- {
		switch key, kind := r.text(), r.uint32(); {
		case kind == typeUint32 && strings.HasSuffix(key, ".context_length") && strings.Count(key, ".") == 1:
			h.ContextTokens = int(r.uint32())
		case kind == typeString && key == "tokenizer.chat_template":
			h.ChatTemplate = r.text()
		case kind == typeArray && key == "tokenizer.ggml.tokens":
			r.each(func(uint64, uint32) { tokens = append(tokens, r.text()) })
		case kind == typeArray && key == "tokenizer.ggml.token_type":
			r.each(func(id uint64, _ uint32) {
				if r.uint32() == tokenControl && id < uint64(len(tokens)) {
					h.ControlTokens = append(h.ControlTokens, tokens[id])
				}
			})
		case key == "split.count":
			split = true
			r.skip(kind)
		default:
			r.skip(kind)
		}
	}
	return h, split
}

func (r *reader) tensorSize() uint64 {
	r.text()
	size := uint64(1)
	for dims := r.uint32(); dims > 0 && r.err == nil; dims-- {
		size *= r.uint64()
	}
	r.bytes(4 + 8) // type and offset
	return size
}

func (r *reader) each(read func(index uint64, kind uint32)) {
	kind, length := r.uint32(), r.uint64()
	if kind == typeArray {
		r.err = errors.New("nested array")
	}
	for i := uint64(0); i < length && r.err == nil; i++ {
		read(i, kind)
	}
}

func (r *reader) skip(kind uint32) {
	sizes := [...]uint64{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8}
	switch {
	case kind == typeString:
		r.text()
	case kind == typeArray:
		r.each(func(_ uint64, kind uint32) { r.skip(kind) })
	case kind < uint32(len(sizes)):
		r.bytes(sizes[kind])
	default:
		r.err = fmt.Errorf("unknown type %d", kind)
	}
}

func (r *reader) bytes(n uint64) []byte {
	if n > maxStringBytes {
		r.err, n = errors.New("oversized string"), 0
	}
	b := make([]byte, n)
	if r.err == nil {
		_, r.err = io.ReadFull(r.in, b)
	}
	return b
}

func (r *reader) uint32() uint32 { return le.Uint32(r.bytes(4)) }
func (r *reader) uint64() uint64 { return le.Uint64(r.bytes(8)) }
func (r *reader) text() string   { return string(r.bytes(r.uint64())) }
