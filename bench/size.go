package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/bench/internal/agent"
	"github.com/estribo-go/estribo/bench/internal/workload"
	"github.com/estribo-go/estribo/llm"
)

// size measures what grows with a run or with a store, on SQLite.
func (b *bench) size(ctx context.Context) error {
	table("Growth, on SQLite", "Measure", "Result")
	return errors.Join(b.storeBytes(ctx, 100), b.storeBytes(ctx, 1000), b.resumeTime(ctx), b.pausedRuns(ctx), b.startTime())
}

func (b *bench) withRunner(ctx context.Context, file string, use func(*estribo.Runner) error, definitions ...estribo.Definition) error {
	store, err := agent.OpenStore(ctx, filepath.Join(b.scratch, file))
	if err != nil {
		return err
	}
	runner, err := estribo.NewRunner(ctx, estribo.Config{Store: store}, definitions...)
	if err == nil {
		err = use(runner)
	}
	return errors.Join(err, store.Close())
}

func (b *bench) fileBytes(file string) (total int64) {
	for _, suffix := range []string{"", "-wal"} {
		if info, err := os.Stat(filepath.Join(b.scratch, file+suffix)); err == nil {
			total += info.Size()
		}
	}
	return total
}

func (b *bench) storeBytes(ctx context.Context, steps int) error {
	file, transcript := fmt.Sprint("size", steps), 0
	if err := b.withRunner(ctx, file, func(*estribo.Runner) error { return nil }); err != nil {
		return err
	}
	empty := b.fileBytes(file)
	looker := agent.New(workload.Job{Mode: workload.InProcess, Steps: steps})
	err := b.withRunner(ctx, file, func(runner *estribo.Runner) error {
		res, err := looker.Run(ctx, runner, estribo.Input{Prompt: workload.Prompt})
		if err != nil {
			return err
		}
		messages, err := runner.Messages(ctx, res.Ref())
		for _, m := range messages {
			transcript += len(m.Text)
			for _, c := range m.Calls {
				transcript += len(c.Name) + len(c.Arguments)
			}
		}
		return err
	}, looker)
	fmt.Printf("| the file's growth ÷ the transcript's bytes, %d steps | %.2f |\n", steps, float64(b.fileBytes(file)-empty)/float64(transcript))
	return err
}

// down is a model that notes when it was asked, and fails from the given step on.
type down struct {
	llm.Model
	from  int
	asked *time.Time
}

func (m down) Generate(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
	if *m.asked = time.Now(); len(req.Messages)/2 >= m.from {
		return nil, errors.New("down")
	}
	return m.Model.Generate(ctx, req)
}

func (b *bench) resumeTime(ctx context.Context) error {
	var asked time.Time
	var took []float64
	looker := agent.New(workload.Job{Mode: workload.InProcess, Steps: 1100})
	looker.Model = down{looker.Model, 1001, &asked}
	for range 2*b.rounds + 2 {
		began := time.Now()
		if err := b.withRunner(ctx, "resume", func(runner *estribo.Runner) error {
			if res, err := looker.Run(ctx, runner, estribo.Input{ID: "long", Prompt: workload.Prompt}); res == nil || res.Steps != 1000 {
				return fmt.Errorf("the run did not stop at step 1000: %w", err)
			}
			return nil
		}, looker); err != nil {
			return err
		}
		took = append(took, asked.Sub(began).Seconds()*1000)
	}
	fmt.Printf("| resuming a 1,000-step run, from opening the store to the next model call | %.0f ms |\n", median(took[1:]))
	return nil
}

func (b *bench) pausedRuns(ctx context.Context) error {
	const paused = 100_000
	charge := &estribo.Func[struct{}, string]{Name: "charge", Effect: estribo.Destructive, Run: func(context.Context, struct{}) (string, error) { return "", nil }}
	looker := agent.New(workload.Job{Mode: workload.InProcess, Steps: 10})
	return b.withRunner(ctx, "empty", func(empty *estribo.Runner) error {
		return b.withRunner(ctx, "crowded", func(crowded *estribo.Runner) error {
			goroutines := runtime.NumGoroutine()
			var group errgroup.Group
			group.SetLimit(256)
			for range paused {
				group.Go(func() error {
					if _, err := crowded.Run(ctx, "charge", estribo.Input{Data: []byte("{}")}); !errors.Is(err, estribo.ErrPaused) {
						return fmt.Errorf("the run did not pause: %w", err)
					}
					return nil
				})
			}
			if err := group.Wait(); err != nil {
				return err
			}
			var took [2][]float64
			for i := range 400 {
				began := time.Now()
				if _, err := looker.Run(ctx, []*estribo.Runner{empty, crowded}[i%2], estribo.Input{Prompt: workload.Prompt}); err != nil {
					return err
				}
				took[i%2] = append(took[i%2], time.Since(began).Seconds())
			}
			fmt.Printf("| goroutines added by 100,000 paused runs | %d |\n", runtime.NumGoroutine()-goroutines)
			fmt.Printf("| a run's time beside them ÷ its time in an empty store | %.2f |\n", median(took[1])/median(took[0]))
			return nil
		}, looker, charge)
	}, looker)
}

func (b *bench) startTime() error {
	binary := filepath.Join(b.scratch, "estribo")
	if out, err := exec.Command("go", "build", "-C", "..", "-o", binary, "./cmd/estribo").CombinedOutput(); err != nil {
		return fmt.Errorf("building the command: %w\n%s", err, out)
	}
	for _, args := range [][]string{{"version"}, {"runs", "--db", filepath.Join(b.scratch, "crowded")}} {
		var took []float64
		for range 21 {
			began := time.Now()
			if err := exec.Command(binary, args...).Run(); err != nil {
				return fmt.Errorf("estribo %s: %w", args[0], err)
			}
			took = append(took, time.Since(began).Seconds()*1000)
		}
		fmt.Printf("| `estribo %s`, from start to exit | %.0f ms |\n", args[0], median(took))
	}
	return nil
}
