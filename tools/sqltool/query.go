package sqltool

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// query is one statement, with its parameters numbered as its database wants them.
type query struct {
	text string
	// writes is set for the statement of a tool that has an effect.
	writes bool
	// parameters names the argument behind each number, from 1.
	parameters []string
	// nullTests holds the indexes of the parameters that are only tested for NULL.
	nullTests []int
	// after holds, on SQLite, the word before each parameter, which shows where it is a full-text query.
	after []string
}

var (
	wordPattern   = regexp.MustCompile(`^[\pL_][\pL\pN_$]*`)
	dollarPattern = regexp.MustCompile(`^\$([\pL_][\pL\pN_]*)?\$`)
	nullTest      = regexp.MustCompile(`(?i)^\s+(is\s+(not\s+)?null|isnull|notnull)\b`)
)

// textFunctions may stand between MATCH and its parameter.
var textFunctions = []string{"lower", "upper", "trim", "coalesce", "ifnull"}

var (
	errWrites      = errors.New("the query must be one SELECT, unless the tool's effect is write or destructive")
	errNoReturning = errors.New("the query must end with RETURNING and some columns, to show what it changed")
)

// scanner walks a query, knowing just enough SQL to tell code from strings and comments.
type scanner struct {
	query
	postgres bool
	rest     string
	out      strings.Builder
	// first is the first word, and last the latest token that is neither space nor comment.
	first, last string
	lastWord    string
	brackets    int
}

func parse(text string, postgres, writes bool) (*query, error) {
	if strings.ContainsRune(text, 0) {
		return nil, errors.New("the query holds a NUL character")
	}
	s := &scanner{postgres: postgres, rest: text}
	for s.rest != "" {
		if err := s.next(); err != nil {
			return nil, err
		}
	}
	switch verb := strings.ToLower(s.first); {
	case writes && !slices.Contains([]string{"insert", "update", "delete", "with"}, verb):
		return nil, errors.New("the query of a tool that writes must be one INSERT, UPDATE or DELETE")
	case !writes && !slices.Contains([]string{"select", "with", "values", "table"}, verb):
		return nil, errWrites
	}
	s.text, s.writes = s.out.String(), writes
	return &s.query, nil
}

func (s *scanner) next() error {
	size, code := s.token()
	if size < 0 {
		return errors.New("the query has a quote or a comment that is never closed")
	}
	token := s.rest[:size]
	s.rest = s.rest[size:]
	switch {
	case !code:
		s.out.WriteString(token)
		return nil
	case token == ";":
	case s.last == ";":
		return errors.New("the query has more than one statement: a sql tool runs one")
	case token == ":" && wordPattern.MatchString(s.rest) && !s.inSlice():
		s.parameter()
	case token == "$", !s.postgres && (token == "?" || token == "@" || token == ":"):
		return fmt.Errorf("the query has a parameter marked with %s: write each as :name", token)
	default:
		s.out.WriteString(token)
	}
	if wordPattern.MatchString(token) && !slices.Contains(textFunctions, strings.ToLower(token)) {
		s.lastWord = strings.ToLower(token)
	}
	if s.last = token; s.first == "" && token != "(" {
		s.first = token
	}
	s.brackets += strings.Count(token[:1], "[") - strings.Count(token[len(token)-1:], "]")
	return nil
}

// token returns the size of the next token, or -1 if it has no end, and whether it is code.
func (s *scanner) token() (size int, code bool) {
	switch c := s.rest[0]; {
	case c <= ' ':
		return 1, false
	case strings.HasPrefix(s.rest, "--"):
		if end := strings.IndexByte(s.rest, '\n'); end >= 0 {
			return end, false
		}
		return len(s.rest), false
	case strings.HasPrefix(s.rest, "/*"):
		return s.comment(), false
	case strings.HasPrefix(s.rest, "::"):
		return 2, true
	case s.postgres && (strings.HasPrefix(s.rest, "e'") || strings.HasPrefix(s.rest, "E'")):
		return s.escapedString(), true
	case c == '\'' || c == '"' || c == '`' && !s.postgres:
		return s.through(1, s.rest[:1]), true // a doubled quote reads as two strings, to the same effect
	case c == '[' && !s.postgres:
		return s.through(1, "]"), true
	case c == '$' && s.postgres && dollarPattern.MatchString(s.rest):
		tag := dollarPattern.FindString(s.rest)
		return s.through(len(tag), tag), true
	}
	return max(1, len(wordPattern.FindString(s.rest))), true
}

func (s *scanner) through(from int, end string) int {
	if at := strings.Index(s.rest[from:], end); at >= 0 {
		return from + at + len(end)
	}
	return -1
}

// comment measures a block comment. Only Postgres lets them nest.
func (s *scanner) comment() int {
	for at, depth := 2, 1; at < len(s.rest); at++ {
		if strings.HasPrefix(s.rest[at:], "*/") {
			if at, depth = at+1, depth-1; depth == 0 {
				return at + 1
			}
		} else if s.postgres && strings.HasPrefix(s.rest[at:], "/*") {
			at, depth = at+1, depth+1
		}
	}
	return -1
}

func (s *scanner) escapedString() int {
	for at := 2; at < len(s.rest); at++ {
		if s.rest[at] == '\\' || strings.HasPrefix(s.rest[at:], "''") {
			at++
		} else if s.rest[at] == '\'' {
			return at + 1
		}
	}
	return -1
}

// inSlice reports whether a colon parts the bounds of a Postgres slice, as in tags[1:n].
func (s *scanner) inSlice() bool {
	return s.postgres && s.brackets > 0 && (wordPattern.MatchString(s.last) || strings.Contains("0123456789)]", s.last))
}

// parameter numbers a name. Postgres infers a type from a number's first use, and finds none in the usual
// ":x is null or a = :x", so a test for NULL gets a number of its own.
func (s *scanner) parameter() {
	name := wordPattern.FindString(s.rest)
	s.rest = s.rest[len(name):]
	index, tested := len(s.parameters), s.postgres && nullTest.MatchString(s.rest)
	for i, other := range s.parameters {
		if other == name && slices.Contains(s.nullTests, i) == tested && (s.postgres || s.after[i] == s.lastWord) {
			index = i
		}
	}
	if index == len(s.parameters) {
		if s.parameters, s.after = append(s.parameters, name), append(s.after, s.lastWord); tested {
			s.nullTests = append(s.nullTests, index)
		}
	}
	mark := " ?"
	if s.postgres {
		mark = " $"
	}
	s.out.WriteString(mark + strconv.Itoa(index+1))
}
