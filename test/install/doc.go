// Package install has only tests. They run an agent outside the checkout, by each way of getting Estribo, from
// the commit at HEAD. They compile everything anew, and so run only under make test-install.
package install
