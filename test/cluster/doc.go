// Package cluster has only tests. They run a server and three workers of the built binary on a real Postgres and
// a real Temporal, and kill, freeze and restart each of them under a batch of runs.
package cluster
