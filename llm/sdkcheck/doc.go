// Package sdkcheck tests that the adapters' requests decode into the parameter types of the providers'
// official Go SDKs with no field left over. It is a module of its own, so that users never build those.
package sdkcheck
