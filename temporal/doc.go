// Package temporal spreads runs over many machines. The journal stays in the store, which all of them share;
// Temporal queues the runs, notices a dead worker, and tries again.
//
// A server stores each run and hands it on:
//
//	err := cluster.Dispatch(ctx, &config) // then serve.New(ctx, runner, config)
//
// Any number of workers drive the runs:
//
//	err := cluster.Work(ctx, runner, temporal.Worker{})
//
// Each run has one workflow, in which one activity drives it until it ends or pauses. Temporal sees a run's
// tenant, id, length and time to wake, and nothing that was said or done in it.
package temporal
