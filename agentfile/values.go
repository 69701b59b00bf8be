package agentfile

import (
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// This file holds the readers of single values. Each expands variables.

// scalar reads a value that parse accepts. want says what that is.
func (d *document) scalar(want string, parse func(text string) bool) reader {
	return func(key string, n *node) {
		if n.isScalar() && !n.isNull() {
			if text, ok := d.expand(n); !ok || parse(strings.TrimSpace(text)) {
				return
			}
		}
		d.problem(n, "%s must be %s, not %s", key, want, describe(n))
	}
}

// isText notes a problem unless a value is a scalar.
func (d *document) isText(key string, n *node) bool {
	switch {
	case n.isMap() && len(n.members) == 1 && n.members[0].value.isNull():
		d.problem(n, "%s must be text, not a map: put quotes around a value that begins with {", key)
	case !n.isScalar() || n.isNull():
		d.problem(n, "%s must be text, not %s", key, describe(n))
	default:
		return true
	}
	return false
}

func text[T ~string](d *document, into *T) reader {
	return func(key string, n *node) {
		if d.isText(key, n) {
			value, _ := d.expand(n)
			*into = T(value)
		}
	}
}

// path reads a path that is relative to the file.
func (d *document) path(into *string) reader {
	return func(key string, n *node) {
		text(d, into)(key, n)
		*into = d.resolve(*into)
	}
}

func (d *document) resolve(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(d.file), path)
}

// texts reads a list of texts, or one.
func (d *document) texts(into *[]string) reader {
	return func(key string, n *node) {
		*into = make([]string, len(n.each()))
		for i, item := range n.each() {
			text(d, &(*into)[i])("each item of "+key, item)
		}
	}
}

// entriesOf reads a map whose keys are the author's own.
func entriesOf[T any](d *document, into *map[string]T, read func(into *T) reader) reader {
	return func(key string, n *node) {
		if !n.isMap() {
			d.problem(n, "%s must be a map, not %s", key, describe(n))
			return
		}
		*into = map[string]T{}
		for _, m := range n.members {
			var value T
			read(&value)(key+"."+m.key.text, m.value)
			(*into)[m.key.text] = value
		}
	}
}

func (d *document) textMap(into *map[string]string) reader {
	return entriesOf(d, into, func(value *string) reader { return text(d, value) })
}

func (d *document) boolean(into *bool) reader {
	return d.scalar("true or false", func(text string) bool {
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			*into = true
		case "false", "no", "off":
			*into = false
		default:
			return false
		}
		return true
	})
}

func wholeNumber(text string) (int64, bool) {
	digits, _ := plainNumber(strings.ReplaceAll(text, "_", ""))
	value, err := strconv.ParseInt(digits, 10, 64)
	return value, err == nil
}

// count refuses a number below least, since a zero would silently stand for the default.
func (d *document) count(into *int, least int) reader {
	return d.scalar("a whole number from "+strconv.Itoa(least)+" up", func(text string) bool {
		value, ok := wholeNumber(text)
		*into = int(min(max(value, 0), math.MaxInt))
		return ok && value >= int64(least)
	})
}

func decimal(text string) (float64, bool) {
	digits, _ := plainNumber(text)
	value, err := strconv.ParseFloat(digits, 64)
	return value, err == nil && value >= 0
}

func (d *document) amount(into *float64) reader {
	return d.scalar("a number from 0 up, such as 0.5", func(text string) (ok bool) {
		*into, ok = decimal(text)
		return ok
	})
}

func (d *document) optionalAmount(into **float64) reader {
	return func(key string, n *node) {
		var value float64
		if d.attempt(func() { d.amount(&value)(key, n) }) == nil {
			*into = &value
		}
	}
}

func (d *document) duration(into *time.Duration) reader {
	return d.scalar("a time above zero with its unit, such as 500ms, 30s, 10m, 2h or 7d", func(text string) (ok bool) {
		*into, ok = parseDuration(text)
		return ok && *into > 0
	})
}

var daysPattern = regexp.MustCompile(`^(\d+(?:\.\d+)?)d(.*)$`)

// parseDuration reads what time.ParseDuration does, with days before it.
func parseDuration(text string) (time.Duration, bool) {
	var days time.Duration
	if text = strings.ReplaceAll(text, " ", ""); daysPattern.MatchString(text) {
		match := daysPattern.FindStringSubmatch(text)
		hours, err := time.ParseDuration(match[1] + "h")
		if err != nil || hours > math.MaxInt64/24 {
			return 0, false
		}
		if days, text = 24*hours, match[2]; text == "" {
			return days, true
		}
	}
	rest, err := time.ParseDuration(text)
	if err != nil || rest < 0 || days+rest < 0 {
		return 0, false
	}
	return days + rest, true
}
