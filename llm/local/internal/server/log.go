package server

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

const (
	tailBytes = 32 << 10
	maxLines  = 4
)

// tail keeps the end of a log.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.data = append(t.data, p...); len(t.data) > 2*tailBytes {
		t.data = append(t.data[:0], t.data[len(t.data)-tailBytes:]...)
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data)
}

var (
	troublePattern = regexp.MustCompile(`(?i)error|failed|invalid|couldn't|cannot|assert|out of memory`)
	// noisePattern matches colours, and llama.cpp's timestamp and level.
	noisePattern = regexp.MustCompile(`\x1b\[[0-9;]*m|(\d+\.){2,}\d+ [DIWE] `)
)

// tellingLines returns the first complaints, since later ones only pass the failure up, or else the last lines.
func tellingLines(log string) string {
	var all, complaints []string
	for line := range strings.Lines(noisePattern.ReplaceAllString(log, "")) {
		line = strings.Join(strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
		if line == "" {
			continue
		}
		all = append(all, line)
		if troublePattern.MatchString(line) {
			complaints = append(complaints, line)
		}
	}
	if len(complaints) > 0 {
		return strings.Join(complaints[:min(len(complaints), maxLines)], " | ")
	}
	return strings.Join(all[max(0, len(all)-maxLines):], " | ")
}
