package agentfile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/estribo-go/estribo/internal/sys/secret"
)

// A credential belongs in a variable. One that is written into a file all the same is kept out of the
// stored definition, and read from the file again when the run goes on.

const withheldText = "[withheld]"

// markedSecret stands among the keys that lead into a pin with secret: true.
const markedSecret = "(secret)"

var (
	userinfoPattern  = regexp.MustCompile(`(://)([^/@\s]+)@`)
	placePattern     = regexp.MustCompile(`([\w-]+=)?\{\w+\}`)
	parameterPattern = regexp.MustCompile(`([\w.-]+)=([^&\s]+)`)
	// headerPattern matches a header as a program's argument, or in the JSON of its variable.
	headerPattern = regexp.MustCompile(`(?:^|["=])([\w-]+)"?\s*:\s*"?([^"/\s][^"]*)`)
)

// withhold returns a copy of a value without its credentials. keys leads to it from the top of the file.
func withhold(n *node, keys []string) *node {
	out := *n
	out.items, out.members = nil, nil
	for i, item := range n.items {
		if flag := n.items[max(0, i-1)].text; i > 0 && strings.HasPrefix(flag, "--") && !strings.Contains(flag, "=") {
			out.items = append(out.items, withhold(item, append(slices.Clip(keys), flag)))
		} else {
			out.items = append(out.items, withhold(item, keys))
		}
	}
	for _, m := range n.members {
		inner := append(slices.Clip(keys), m.key.text)
		if m.key.text == "value" && slices.Contains(keys, "pin") &&
			strings.EqualFold(cmp.Or(n.get("secret"), m.key).text, "true") {
			inner = append(inner, markedSecret)
		}
		out.members = append(out.members, member{m.key, withhold(m.value, inner)})
	}
	if len(keys) > 3 && keys[1] == "openapi" && keys[2] == "auth" {
		// A security scheme may have any name, and a value alone under it is a token.
		keys = append([]string{keys[0], keys[1], keys[2], "token"}, keys[4:]...)
	}
	if len(keys) > 3 && keys[2] == "overrides" {
		keys = slices.Concat(keys[:3], []string{""}, keys[4:]) // a tool may be named as any key is
	}
	if len(keys) > 1 && keys[0] == "tool_search" {
		keys = append([]string{"model"}, keys[2:]...)
	}
	if !n.isScalar() || n.isNull() || len(keys) == 0 || keys[0] != "model" && keys[0] != "tools" {
		return &out
	}
	key := keys[len(keys)-1]
	// An OpenAPI scheme may have any name, and some take their key as the user's name.
	if len(keys) > 3 && keys[1] == "openapi" && keys[2] == "auth" && (len(keys) == 4 || key == "username") {
		key = "token"
	}
	connects, pinned := holdsConnection(keys), slices.Contains(keys, "pin") && key != "caller" && key != "secret"
	if inPolicy(keys) || key == "bound" && len(keys) > 2 && keys[len(keys)-3] == "pin" {
		connects, pinned = false, false
	}
	if slices.Contains(keys, markedSecret) {
		key = markedSecret
	} else if pinned && key == "value" {
		key = keys[len(keys)-2]
	}
	out.text = withholdDefaults(n.text, func(name, value string) bool {
		inHeader := slices.Contains(keys, "headers") && len(value) >= 16
		named := namesCredential(name) || namesCredential(key) || strings.Contains(strings.ToLower(name), "webhook")
		return connects && (named || inHeader) || secret.Holds(name, value) || pinned && secret.Holds(key, value)
	})
	if connects {
		out.text = redact(key, out.text)
	} else if (pinned || keys[0] == "model") && !n.hasVariable() && secret.Holds(key, n.text) {
		out.text = withheldText
	}
	out.withheld = n.withheld || out.text != n.text
	return &out
}

// defaultPattern matches a variable with a default that is plain text, and the name that it is given to, if any.
var defaultPattern = regexp.MustCompile(`([\w.-]+=|://[^/@\s:$]*:)?(\$\{(\w+):-)([^{}]+)\}`)

// withholdDefaults takes the credential out of each ${NAME:-credential}.
func withholdDefaults(text string, isCredential func(name, value string) bool) string {
	return defaultPattern.ReplaceAllStringFunc(text, func(written string) string {
		match := defaultPattern.FindStringSubmatch(written)
		if place := match[1]; strings.HasPrefix(place, ":") || namesCredential(strings.TrimSuffix(place, "=")) ||
			isCredential(match[3], match[4]) || redact("", match[4]) != match[4] {
			return match[1] + match[2] + withheldText + "}"
		}
		return written
	})
}

func namesCredential(key string) bool {
	return secret.Named(key) && key != "auth" && !secret.Describes(key)
}

// inPolicy reports whether a place holds an expression, where token == x is no parameter of a URL.
func inPolicy(keys []string) bool {
	if len(keys) > 4 && keys[2] == "overrides" {
		keys = keys[3:]
	}
	return len(keys) > 1 && slices.Contains(policyKeys(), keys[1])
}

// holdsConnection reports whether a place says how to reach something, rather than what the model is told.
func holdsConnection(keys []string) bool {
	if len(keys) > 1 && keys[0] == "model" {
		return !slices.Contains(keys, "extra")
	}
	if len(keys) < 3 || keys[0] != "tools" || keys[1] != "reconcile" && entryKinds()[keys[1]] == nil {
		return false
	}
	for _, key := range keys[2:] {
		switch key {
		case "headers", "env", "auth":
			return true
		case "query", "input", "description", "include", "rename", "key", "key_name", "key_scope", "pin", "dry_run_result",
			"examples":
			return false
		}
	}
	return true
}

func redact(key, text string) string {
	literal := func(value string) bool { return value != "" && !strings.Contains(value, "{") }
	// The same text with places for arguments, such as "session=abc; lang={lang}", has them beside its credential.
	if rest := placePattern.ReplaceAllString(text, ""); namesCredential(key) && !strings.Contains(text, "${") &&
		(literal(text) || len(rest) > len("Bearer  ")) {
		return withheldText
	}
	text = userinfoPattern.ReplaceAllStringFunc(text, func(match string) string {
		user, password, _ := strings.Cut(strings.Trim(match, ":/@"), ":")
		if literal(password) || password == "" && literal(user) && !strings.Contains(text, "postgres") {
			return "://" + withheldText + "@"
		}
		return match
	})
	text = headerPattern.ReplaceAllStringFunc(text, func(match string) string {
		if parts := headerPattern.FindStringSubmatch(match); namesCredential(parts[1]) && literal(parts[2]) {
			return strings.TrimSuffix(match, parts[2]) + withheldText
		}
		return match
	})
	return parameterPattern.ReplaceAllStringFunc(text, func(match string) string {
		if name, value, _ := strings.Cut(match, "="); secret.Named(name) && literal(value) {
			return name + "=" + withheldText
		}
		return match
	})
}

// recoverWithheld replaces the model, and each tool, that lacks a credential by its twin in the file as
// that is now. The two must be alike in all else, so that no credential goes where it was not meant to.
func (d *document) recoverWithheld() {
	var current *node
	replace := func(stored **node, key string) {
		lacking := false
		(*stored).walk(func(n *node) { lacking = lacking || n.withheld && d.lacksCredential(n.text) })
		if !lacking {
			return
		}
		if current == nil {
			current = d.reread()
		}
		for _, twin := range current.get(key).each() {
			if withhold(twin, []string{key}).yaml() == withhold(*stored, []string{key}).yaml() {
				*stored = twin
				return
			}
		}
		d.missing(nil, "a credential written under %s was not stored with the run, and the file no longer has that entry as it was: "+
			"put the entry back. A credential given as a ${VARIABLE} needs no file", key)
	}
	for _, key := range []string{"model", "tool_search"} {
		if m := d.root.member(key); m != nil {
			replace(&m.value, key)
		}
	}
	if tools := d.root.get("tools"); tools.isList() {
		for i := range tools.items {
			replace(&tools.items[i], "tools")
		}
	}
}

// lacksCredential reports whether stored text needs what was withheld. A variable that is set needs no default.
func (d *document) lacksCredential(text string) bool {
	return strings.Contains(defaultPattern.ReplaceAllStringFunc(text, func(written string) string {
		if value, _ := d.opts.LookupEnv(defaultPattern.FindStringSubmatch(written)[3]); value != "" {
			return ""
		}
		return written
	}), withheldText)
}

// reread returns the file as it is on disk now, or an empty node.
func (d *document) reread() *node {
	if fresh, err := newLoader(d.ctx, d.opts).open(d.file); err == nil && fresh.root != nil {
		return fresh.root
	}
	return new(node)
}
