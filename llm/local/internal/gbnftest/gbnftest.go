// Package gbnftest interprets llama.cpp grammars, so that tests need no server to see what one accepts.
package gbnftest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// matcher maps the positions at which a match may start to those at which it may end.
type matcher func(text []rune, starts []int) []int

// Compile returns a function that reports whether the grammar accepts a text. It panics on a grammar
// that it cannot read.
func Compile(grammar string) func(text string) bool {
	p := parser{rules: map[string]matcher{}}
	for line := range strings.Lines(grammar) {
		name, body, _ := strings.Cut(line, " ::= ")
		p.tokens = tokenPattern.FindAllString(body, -1)
		if p.rules[name] = p.alternatives(); len(p.tokens) > 0 {
			panic("cannot read the rule " + line)
		}
	}
	return func(text string) bool {
		runes := []rune(text)
		return slices.Contains(p.rules["root"](runes, []int{0}), len(runes))
	}
}

var tokenPattern = regexp.MustCompile(`"(\\.|[^"\\])*"|\[(\\.|[^\]\\])*\]|\{[0-9,]+\}|\w+|\S`)

type parser struct {
	tokens []string
	rules  map[string]matcher
}

func (p *parser) nextIsIn(first string) bool {
	return len(p.tokens) > 0 && strings.Contains(first, p.tokens[0][:1])
}

func (p *parser) take() (token string) {
	token, p.tokens = p.tokens[0], p.tokens[1:]
	return token
}

func (p *parser) alternatives() matcher {
	var items []matcher
	for len(p.tokens) > 0 && !p.nextIsIn("|)") {
		item := p.atom()
		for p.nextIsIn("?*+{") {
			item = repeat(item, p.take())
		}
		items = append(items, item)
	}
	others := func([]rune, []int) []int { return nil }
	if p.nextIsIn("|") {
		p.take()
		others = p.alternatives()
	}
	return func(text []rune, starts []int) []int {
		ends := starts
		for _, item := range items {
			if len(ends) > 0 {
				ends = item(text, ends)
			}
		}
		return union(ends, others(text, starts))
	}
}

func (p *parser) atom() matcher {
	switch token := p.take(); token[0] {
	case '(':
		defer p.take()
		return p.alternatives()
	case '"':
		literal, err := strconv.Unquote(token)
		if err != nil {
			panic("cannot read the literal " + token)
		}
		return fixed(len([]rune(literal)), func(s string) bool { return s == literal })
	case '[':
		return fixed(1, regexp.MustCompile(regexp.MustCompile(`\\U(.{8})`).ReplaceAllString(token, `\x{$1}`)).MatchString)
	default:
		return func(text []rune, starts []int) []int { return p.rules[token](text, starts) }
	}
}

func fixed(length int, accepts func(string) bool) matcher {
	return func(text []rune, starts []int) (ends []int) {
		for _, at := range starts {
			if at+length <= len(text) && accepts(string(text[at:at+length])) {
				ends = append(ends, at+length)
			}
		}
		return ends
	}
}

func repeat(item matcher, operator string) matcher {
	operator = strings.NewReplacer("?", "0,1", "*", "0,", "+", "1,", "{", "", "}", "").Replace(operator)
	limits := strings.Split(operator, ",")
	least, _ := strconv.Atoi(limits[0])
	most, err := strconv.Atoi(limits[len(limits)-1])
	unlimited := err != nil
	return func(text []rune, starts []int) (ends []int) {
		for n := 0; len(starts) > 0 && (unlimited || n <= most); n++ {
			if n >= least {
				ends = union(ends, starts)
			}
			starts = item(text, starts)
		}
		return ends
	}
}

func union(a, b []int) []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
