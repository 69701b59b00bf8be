package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/estribo-go/estribo/bench/internal/workload"
)

var everyClient = []string{"floor", "estribo", "openai-go", "fantasy", "eino"}

func table(title string, columns ...string) {
	fmt.Printf("\n%s\n\n| %s |\n|---%s|\n", title, strings.Join(columns, " | "), strings.Repeat("|--:", len(columns)-1))
}

func jobsFor(names []string, job workload.Job) (jobs []workload.Job) {
	for _, job.Client = range names {
		jobs = append(jobs, job)
	}
	return jobs
}

func (b *bench) clients() []string {
	if b.only != "" {
		return []string{"floor", b.only}
	}
	return everyClient
}

func (b *bench) cpu(ctx context.Context) error {
	names := b.clients()
	table("Client CPU a step, in µs (allocations a step), with the memory store",
		append(append([]string{"Replies, steps"}, names...), "× floor", "Best peer ÷ Estribo", "Estribo's connections")...)
	var rows []workload.Job
	for _, mode := range []workload.Mode{workload.Whole, workload.Streamed, workload.Paced} {
		for _, steps := range []int{10, 100, 500} {
			rows = append(rows, workload.Job{Mode: mode, Steps: steps})
		}
	}
	rows = append(rows, workload.Job{Mode: workload.Whole, Steps: 100, JSON: true}, workload.Job{Mode: workload.Whole, Steps: 500, JSON: true})
	for _, job := range rows {
		total, name := 2000, fmt.Sprintf("%s, %d", job.Mode, job.Steps)
		if job.Mode == workload.Paced || job.Steps == 500 {
			total = 200
		}
		if job.JSON {
			name += ", JSON results"
		}
		job.Runs, job.Concurrency = max(1, total/job.Steps), 1
		samples, err := b.medians(ctx, jobsFor(names, job))
		if err != nil {
			return err
		}
		fmt.Printf("| %s ", name)
		best := samples[len(samples)-1].CPUMicros
		for i, s := range samples {
			if fmt.Printf("| %.0f (%.0f) ", s.CPUMicros, s.Allocations); i > 1 {
				best = min(best, s.CPUMicros)
			}
		}
		own := samples[1]
		fmt.Printf("| %.2f | %.1f | %.0f |\n", own.CPUMicros/samples[0].CPUMicros, best/own.CPUMicros, own.Dials)
	}
	return nil
}

func (b *bench) durable(ctx context.Context) error {
	job := workload.Job{Client: "estribo", Mode: workload.Whole, Steps: 100, Runs: 256, Concurrency: 256, Store: "SQLite"}
	// A peer's CPU a step is taken over fewer runs, which favours it: its heap stays small.
	peers := jobsFor(everyClient[2:], workload.Job{Mode: workload.Whole, Steps: 100, Runs: 10, Concurrency: 1})
	samples, err := b.medians(ctx, append([]workload.Job{job}, peers...))
	if err != nil {
		return err
	}
	best := min(samples[1].CPUMicros, samples[2].CPUMicros, samples[3].CPUMicros)
	table("CPU a step, in µs, at 100 steps", "Store", "Estribo, 256 runs at once", "Best peer, with no store", "Ratio")
	fmt.Printf("| SQLite, full fsync | %.0f | %.0f | %.2f |\n", samples[0].CPUMicros, best, samples[0].CPUMicros/best)

	table("Durable steps a second: 256 runs of 100 steps at once, with the model in the process", "Store", "Estribo", "DBOS", "Ratio")
	job.Mode = workload.InProcess
	for _, job.Store = range []string{"SQLite", "Postgres"} {
		if job.Store == "Postgres" && b.postgres == "" {
			fmt.Println("| Postgres | not run: it needs -postgres | | |")
			break
		}
		samples, err := b.medians(ctx, jobsFor([]string{"estribo", "dbos"}, job))
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %.0f | %.0f | %.1f |\n", job.Store, samples[0].StepsASecond, samples[1].StepsASecond, samples[0].StepsASecond/samples[1].StepsASecond)
	}
	return nil
}

func (b *bench) memory(ctx context.Context) error {
	names := b.clients()
	job := workload.Job{Mode: workload.Whole, Steps: 10, Runs: 2000, Concurrency: 2000, Latency: 200 * time.Millisecond}
	staggered := job
	staggered.Dials = 8 // as Estribo does by itself
	samples, err := b.medians(ctx, append(jobsFor(names, job), jobsFor(names, staggered)...))
	if err != nil {
		return err
	}
	table("Peak resident memory of 2,000 runs of 10 steps at once, with 200 ms a reply",
		"Client", "MB", "× floor", "Dials", "MB, dialling 8 at a time", "× floor", "Dials")
	for i, name := range names {
		fmt.Printf("| %s ", name)
		for column := range slices.Chunk(samples, len(names)) {
			fmt.Printf("| %.0f | %.2f | %.0f ", column[i].PeakMB, column[i].PeakMB/column[0].PeakMB, column[i].Dials)
		}
		fmt.Println("|")
	}
	return nil
}
