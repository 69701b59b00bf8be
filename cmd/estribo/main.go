// Estribo runs LLM agents from agent files. See docs/cli.md, or run estribo help.
package main

import "github.com/estribo-go/estribo/cli"

func main() { cli.Main() }
