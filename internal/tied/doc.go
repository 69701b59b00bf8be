// Package tied starts child processes that cannot outlive this one.
package tied
