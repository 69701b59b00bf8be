package gguf

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/x448/float16"
)

const maxSafetensorsHeader = 100 << 20

// tensor is a vector or matrix in a safetensors file.
type tensor struct {
	Type    string   `json:"dtype"`
	Shape   []int64  `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`

	name string
	data *io.SectionReader
	// heads is the number of attention heads whose rows must be interleaved; zero for none.
	heads int64
}

func readSafetensors(f *os.File) (map[string]tensor, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	var prefix [8]byte
	if _, err := io.ReadFull(f, prefix[:]); err != nil || le.Uint64(prefix[:]) > maxSafetensorsHeader {
		return nil, errors.New("its weights are not in the safetensors format")
	}
	length := int64(le.Uint64(prefix[:]))
	var tensors map[string]tensor
	if err := json.NewDecoder(io.LimitReader(f, length)).Decode(&tensors); err != nil {
		return nil, fmt.Errorf("its safetensors header is unreadable: %w", err)
	}
	delete(tensors, "__metadata__")
	for name, t := range tensors {
		if t.valueBytes() == 0 || len(t.Shape) < 1 || len(t.Shape) > 2 {
			return nil, fmt.Errorf("its tensor %q is not a vector or matrix of F32, F16 or BF16", name)
		}
		start, size := t.Offsets[0], t.Offsets[1]-t.Offsets[0]
		if start < 0 || size <= 0 || t.Offsets[1] > info.Size()-8-length ||
			t.rows() <= 0 || t.columns() <= 0 || t.columns() > size/t.rows() || size != t.rows()*t.columns()*t.valueBytes() {
			return nil, fmt.Errorf("its tensor %q is damaged", name)
		}
		t.data = io.NewSectionReader(f, 8+length+start, size)
		tensors[name] = t
	}
	return tensors, nil
}

func (t tensor) valueBytes() int64 {
	switch t.Type {
	case "F32":
		return 4
	case "F16", "BF16":
		return 2
	}
	return 0
}

func (t tensor) columns() int64 { return t.Shape[len(t.Shape)-1] }

func (t tensor) rows() int64 {
	if len(t.Shape) == 1 {
		return 1
	}
	return t.Shape[0]
}

// storedType is Q8_0 for matrices, which is close to lossless and far faster on a CPU than BF16.
func (t tensor) storedType() uint32 {
	if len(t.Shape) == 2 && t.columns()%blockValues == 0 {
		return tensorQ8
	}
	return tensorF32
}

func (t tensor) storedBytes() int64 {
	if t.storedType() == tensorQ8 {
		return t.rows() * t.columns() / blockValues * blockBytes
	}
	return t.rows() * t.columns() * 4
}

// sourceRow maps a row of the output to its row in the input. For rotary embeddings, transformers
// pairs the two halves of each head, while llama.cpp pairs neighbours.
func (t tensor) sourceRow(row int64) int64 {
	if t.heads == 0 {
		return row
	}
	size := t.rows() / t.heads
	within := row % size
	return row - within + within%2*(size/2) + within/2
}

// writeTo converts a row at a time, so that memory does not grow with the model.
func (t tensor) writeTo(w io.Writer) error {
	raw := make([]byte, t.columns()*t.valueBytes())
	values := make([]float32, t.columns())
	encode := appendF32
	if t.storedType() == tensorQ8 {
		encode = appendQ8
	}
	var out []byte
	for row := range t.rows() {
		if _, err := t.data.ReadAt(raw, t.sourceRow(row)*int64(len(raw))); err != nil {
			return err
		}
		t.decode(values, raw)
		out = encode(out[:0], values)
		if _, err := w.Write(out); err != nil {
			return err
		}
	}
	_, err := w.Write(make([]byte, padding(t.storedBytes())))
	return err
}

func (t tensor) decode(values []float32, raw []byte) {
	switch t.Type {
	case "F32":
		for i := range values {
			values[i] = math.Float32frombits(le.Uint32(raw[4*i:]))
		}
	case "F16":
		for i := range values {
			values[i] = float16.Frombits(le.Uint16(raw[2*i:])).Float32()
		}
	case "BF16":
		for i := range values {
			values[i] = math.Float32frombits(uint32(le.Uint16(raw[2*i:])) << 16)
		}
	}
}
