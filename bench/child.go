//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/estribo-go/estribo/bench/internal/clients"
	"github.com/estribo-go/estribo/bench/internal/workload"
)

// beMock prints its address, and serves until its parent closes its input.
func beMock() error {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(l.Addr())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	return workload.Serve(l)
}

// sample is one measurement. CPU and Allocations are for a step.
type sample struct {
	CPUMicros, Allocations, StepsASecond, PeakMB, Dials float64
}

func usage() (cpu time.Duration, peakMB float64) {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u) // it cannot fail for this process
	if peakMB = float64(u.Maxrss) / 1e6; runtime.GOOS != "darwin" {
		peakMB *= 1024
	}
	return time.Duration(u.Utime.Nano() + u.Stime.Nano()), peakMB
}

func beClient(ctx context.Context, encoded, profiles string) error {
	var job workload.Job
	if err := json.Unmarshal([]byte(encoded), &job); err != nil {
		return err
	}
	run, err := clients.New(ctx, job)
	if err != nil {
		return err
	}
	if job.Steps <= 10 {
		if err := runAll(ctx, run, 1, 1); err != nil { // longer runs hardly notice what is set up on first use
			return err
		}
	}
	if profiles != "" {
		file, err := os.Create(filepath.Join(profiles, fmt.Sprintf("%s-%s-%d-%d.prof", job.Client, job.Mode, job.Steps, job.Concurrency)))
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
	return json.NewEncoder(os.Stdout).Encode(sample{
		CPUMicros: float64((cpuAfter - cpuBefore).Microseconds()) / steps, Allocations: float64(after.Mallocs-before.Mallocs) / steps,
		StepsASecond: steps / took.Seconds(), PeakMB: peak,
	})
}

func runAll(ctx context.Context, run clients.Run, runs, concurrency int) error {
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
