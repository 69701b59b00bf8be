// Package docs has only tests. They hold the manual to the product: its links lead somewhere, its commands and
// flags exist, its YAML meets the schema, its Go compiles, and its tutorial runs.
package docs
