// Package client measures one client from inside its own process. Each is a program of its own, so that none
// pays for another's code and globals.
package client

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/estribo-go/estribo/bench/internal/workload"
)

// Run does one whole run, and returns its answer.
type Run func(ctx context.Context) (string, error)

// Pooled keeps every connection, so that no peer pays for Go's default of two. Over HTTP/2 a connection that is full
// does not count towards MaxConnsPerHost, which so bounds only the dialling.
func Pooled(job workload.Job) *http.Client {
	return &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 4096, MaxConnsPerHost: job.Dials}}
}

// Main measures the job in the first argument, and prints a [Sample] as JSON.
func Main(setUp func(context.Context, workload.Job) (Run, error)) {
	log.SetFlags(0)
	var job workload.Job
	if len(os.Args) != 2 || json.Unmarshal([]byte(os.Args[1]), &job) != nil {
		log.Fatal("the bench command starts this program, with a job as JSON")
	}
	if job.JSON {
		workload.UseJSON()
	}
	ctx := context.Background()
	run, err := setUp(ctx, job)
	if err == nil {
		err = measure(ctx, job, run)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// Sample is one measurement. CPU and Allocations are for a step.
type Sample struct {
	CPUMicros, Allocations, StepsASecond, PeakMB, Dials float64
}

func usage() (cpu time.Duration, peakMB float64) {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u) // it cannot fail for this process
	return time.Duration(u.Utime.Nano() + u.Stime.Nano()), float64(u.Maxrss) * 1024 / 1e6
}

func measure(ctx context.Context, job workload.Job, run Run) error {
	if job.Steps <= 10 {
		if err := runAll(ctx, run, 1, 1); err != nil { // longer runs hardly notice what is set up on first use
			return err
		}
	}
	if job.Profiles != "" {
		file, err := os.Create(filepath.Join(job.Profiles, fmt.Sprintf("%s-%s-%d-%d.prof", job.Client, job.Mode, job.Steps, job.Concurrency)))
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	cpuBefore, _ := usage()
	began := time.Now()
	if err := runAll(ctx, run, job.Runs, job.Concurrency); err != nil {
		return err
	}
	took := time.Since(began)
	cpuAfter, peak := usage()
	runtime.ReadMemStats(&after)
	steps := float64(job.Steps * job.Runs)
	return json.NewEncoder(os.Stdout).Encode(Sample{
		CPUMicros: float64((cpuAfter - cpuBefore).Microseconds()) / steps, Allocations: float64(after.Mallocs-before.Mallocs) / steps,
		StepsASecond: steps / took.Seconds(), PeakMB: peak,
	})
}

func runAll(ctx context.Context, run Run, runs, concurrency int) error {
	var group errgroup.Group
	group.SetLimit(concurrency)
	for range runs {
		group.Go(func() error {
			answer, err := run(ctx)
			if err == nil && answer != workload.Answer {
				err = fmt.Errorf("the run answered %q", answer)
			}
			return err
		})
	}
	return group.Wait()
}
