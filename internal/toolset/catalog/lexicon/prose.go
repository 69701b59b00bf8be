package lexicon

import (
	"regexp"
	"strings"
)

const httpMethod = `(?:GET|POST|PUT|PATCH|DELETE)`

var (
	// brand opens a generated description, as in "Acme | Retrieve a user" or "[Acme] Retrieve a user".
	brand = regexp.MustCompile(`^\s*(?:[\pL\pN][\pL\pN .&-]{0,30} \| |\[[^\]\n]{1,30}\]:? +)`)
	// label may be a brand too, as in "Acme API: Get a user".
	label = regexp.MustCompile(`^\s*(\p{Lu}[\pL\pN]*(?: \p{Lu}[\pL\pN]*)?)(?::| -| –) (\pL+)`)
	// generated lines list HTTP statuses, or give the method and path that a tool calls.
	generated = regexp.MustCompile(`^[\s*#>-]*(?:` +
		`(?i:(?:(?:error|success|http|possible|path|query) )?(?:responses?|errors?|status codes?|parameters|respuestas(?: de error)?|errores|raises))[\s*:]*$|` +
		`(?:HTTP )?[1-5](?:\d\d|XX|xx)\**(?:\s*[:(-]| [A-Z])|.*: No description\.?\s*$|` +
		`\w+(?:Error|Exception): |(?i:status codes?|content-type|endpoint|operation ?id|tags?|(?:http )?method)\**:|Path\**: +/|` +
		`(?i:auto-?generated|generated (?:by|from) ))`)
	// stock sentences stand on every operation of an API.
	stock = regexp.MustCompile(`(?:^|\. )(?:(?:Requires authentication|Authentication (?:is )?required|Rate[ -]limited|` +
		`See https?://\S+ for (?:more )?(?:information|details))(?:\. ?|\s*$))+`)
	// plumbing says the same within a line.
	plumbing = regexp.MustCompile(`(?:\b(?:Calls|Wraps|Makes a|Sends a) )?\b` + httpMethod + ` (?:request to )?/\S*|` +
		`\bReturns [1-5]\d\d (?:on|if|when)\b.*|\bThis tool (?:was|is) (?:auto-?)?generated [^.]*\.|` +
		`(?i:\b(?:error )?responses: +[1-5]\d\d\b.*)| (?:operation|endpoint) (?:of|on|in) the \S+ API\b`)
)

// Prose returns a description without what a generator put around it.
func Prose(description string) string {
	const longestLine = 200
	description = description[len(brand.FindString(description)):]
	if parts := label.FindStringSubmatch(description); parts != nil && isBrand(Words(parts[1]), strings.ToLower(parts[2])) {
		description = description[len(parts[0])-len(parts[2]):]
	}
	var prose strings.Builder
	for line := range strings.Lines(description) {
		if generated.MatchString(line[:min(len(line), longestLine)]) {
			continue
		} else if strings.ContainsAny(line, "/0") || strings.Contains(line, "generated") || strings.Contains(line, " API") {
			line = plumbing.ReplaceAllString(line, "")
		}
		if strings.Contains(line, "uthentication") || strings.Contains(line, "limited") || strings.Contains(line, "See http") {
			line = stock.ReplaceAllString(line, ". ")
		}
		prose.WriteString(line)
	}
	return prose.String()
}

// isBrand tells "Acme: List files" from "Deprecated: list files instead" and "Delete User - removes an account".
func isBrand(label []string, next string) bool {
	const remarks List = "deprecated important warning caution danger dangerous destructive note admin obsoleto importante"
	return VerbOf(next).Action != Unknown && !remarks.In(label) &&
		VerbOf(label[0]).Action == Unknown && VerbOf(label[len(label)-1]).Action == Unknown
}
