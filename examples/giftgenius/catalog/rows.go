package catalog

import (
	"fmt"
	"strings"
)

// scanner splits a text into rows. Package encoding/csv would not do: it either refuses the inch mark in
// 27" monitor, or also lets an unclosed quote swallow the rows after it.
type scanner struct {
	rest      string
	separator byte
	// row is the number of the last row read, as a spreadsheet counts them.
	row int
}

// next returns the cells of the next row, or nil at the end.
func (s *scanner) next() (cells []string, err error) {
	if s.rest == "" {
		return nil, nil
	}
	s.row++
	for {
		cell, err := s.cell()
		if err != nil {
			return nil, err
		}
		cells = append(cells, unprotect(strings.TrimSpace(cell)))
		if s.rest == "" {
			return cells, nil
		}
		end := s.rest[0]
		if s.rest = s.rest[1:]; end == '\n' {
			return cells, nil
		}
	}
}

// cell reads up to the next separator or line end.
func (s *scanner) cell() (string, error) {
	if body, quoted := strings.CutPrefix(strings.TrimLeft(s.rest, " \u00a0"), `"`); quoted {
		if end := closingQuote(body); end >= 0 {
			after := strings.TrimLeft(body[end+1:], " \u00a0")
			if after == "" || after[0] == s.separator || after[0] == '\n' {
				s.rest = after
				return strings.ReplaceAll(body[:end], `""`, `"`), nil
			}
		}
		if s.separator != '\t' { // feeds with tabs often quote nothing
			return "", fmt.Errorf(`row %d: the quote before %.30q is not closed where its cell ends: close it, and write a quote inside a cell as ""`, s.row, body)
		}
	}
	end := 0
	for end < len(s.rest) && s.rest[end] != s.separator && s.rest[end] != '\n' {
		end++
	}
	cell := s.rest[:end]
	s.rest = s.rest[end:]
	return cell, nil
}

func closingQuote(body string) int {
	for i := 0; i < len(body); i++ {
		if body[i] == '"' {
			if i++; i == len(body) || body[i] != '"' {
				return i - 1
			}
		}
	}
	return -1
}

// unprotect undoes what keeps a spreadsheet from turning 00123 into a number, or +1 into a formula.
func unprotect(cell string) string {
	if inner, ok := strings.CutPrefix(cell, `="`); ok && strings.HasSuffix(inner, `"`) {
		return strings.TrimSuffix(inner, `"`)
	}
	if inner, ok := strings.CutPrefix(cell, "'"); ok && inner != "" &&
		(strings.Trim(inner, "-0123456789.,") == "" || strings.ContainsAny(inner[:1], "=+-@")) {
		return inner
	}
	return cell
}
