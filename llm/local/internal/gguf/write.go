// Package gguf reads the header of llama.cpp's model files, and converts Llama models to that format.
package gguf

import (
	"encoding/binary"
	"math"

	"github.com/x448/float16"
)

const (
	magic     = "GGUF"
	version   = 3
	alignment = 32
)

// The types of metadata values.
const (
	typeUint32  = 4
	typeInt32   = 5
	typeFloat32 = 6
	typeBool    = 7
	typeString  = 8
	typeArray   = 9
)

// The types of tensors, and the layout of Q8_0: a block is a half-precision scale and 32 signed bytes.
const (
	tensorF32   = 0
	tensorQ8    = 8
	blockValues = 32
	blockBytes  = 2 + blockValues
)

// The types of tokens.
const (
	tokenNormal      = 1
	tokenControl     = 3
	tokenUserDefined = 4
	tokenUnused      = 5
)

var le = binary.LittleEndian

// metadata is a list of encoded keys and values.
type metadata struct {
	count int
	data  []byte
}

func appendString(b []byte, s string) []byte {
	return append(le.AppendUint64(b, uint64(len(s))), s...)
}

func (m *metadata) key(name string, kind uint32) []byte {
	m.count++
	return le.AppendUint32(appendString(m.data, name), kind)
}

func (m *metadata) text(name, v string) { m.data = appendString(m.key(name, typeString), v) }

func (m *metadata) integer(name string, v int) {
	m.data = le.AppendUint32(m.key(name, typeUint32), uint32(v))
}

func (m *metadata) float(name string, v float32) {
	m.data = le.AppendUint32(m.key(name, typeFloat32), math.Float32bits(v))
}

func (m *metadata) flag(name string, v bool) {
	m.data = append(m.key(name, typeBool), 0)
	if v {
		m.data[len(m.data)-1] = 1
	}
}

func (m *metadata) array(name string, kind uint32, length int) {
	m.data = le.AppendUint64(le.AppendUint32(m.key(name, typeArray), kind), uint64(length))
}

func (m *metadata) texts(name string, vs []string) {
	m.array(name, typeString, len(vs))
	for _, v := range vs {
		m.data = appendString(m.data, v)
	}
}

func (m *metadata) integers(name string, vs []uint32) {
	m.array(name, typeInt32, len(vs))
	for _, v := range vs {
		m.data = le.AppendUint32(m.data, v)
	}
}

// header encodes all that comes before the tensors' data.
func header(meta *metadata, tensors []tensor) []byte {
	b := le.AppendUint32([]byte(magic), version)
	b = le.AppendUint64(b, uint64(len(tensors)))
	b = le.AppendUint64(b, uint64(meta.count))
	b = append(b, meta.data...)
	var offset int64
	for _, t := range tensors {
		b = le.AppendUint32(appendString(b, t.name), uint32(len(t.Shape)))
		for i := len(t.Shape) - 1; i >= 0; i-- {
			b = le.AppendUint64(b, uint64(t.Shape[i]))
		}
		b = le.AppendUint64(le.AppendUint32(b, t.storedType()), uint64(offset))
		offset += t.storedBytes() + padding(t.storedBytes())
	}
	return append(b, make([]byte, padding(int64(len(b))))...)
}

func padding(size int64) int64 { return -size & (alignment - 1) }

func appendF32(b []byte, row []float32) []byte {
	for _, v := range row {
		b = le.AppendUint32(b, math.Float32bits(v))
	}
	return b
}

func appendQ8(b []byte, row []float32) []byte {
	for ; len(row) > 0; row = row[blockValues:] {
		var peak, inverse float32
		for _, v := range row[:blockValues] {
			if size := math.Float32frombits(math.Float32bits(v) &^ (1 << 31)); size > peak {
				peak = size
			}
		}
		if peak > 0 {
			inverse = 127 / peak
		}
		b = le.AppendUint16(b, float16.Fromfloat32(peak/127).Bits())
		for _, v := range row[:blockValues] {
			b = append(b, byte(int8(math.RoundToEven(float64(v*inverse)))))
		}
	}
	return b
}
