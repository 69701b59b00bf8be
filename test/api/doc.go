// Package api has only tests. They run apidiff on every public package, against the baseline in testdata.
// After adding to the API, run:
//
//	go -C test/api test -count=1 -update
//
// That refuses a change that could break a program. It is a module of its own, so that users do not get its
// dependencies.
package api
