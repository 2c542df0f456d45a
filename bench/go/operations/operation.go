package main

import (
	"context"
	"sync"
	"time"
)

type operation struct {
	name string
	run  func(n int) int // does it n times, and returns how often it came out right
	step int             // n is a multiple of this
}

// distant is a time that never comes during a run.
const distant = time.Minute

// moment is the shortest wait that still arms a timer.
const moment = time.Microsecond

// repeat returns how many of n calls return true. The compiler inlines it.
func repeat(n int, step func() bool) int {
	right := 0
	for range n {
		if step() {
			right++
		}
	}
	return right
}

// repeatBeside does the same, while a goroutine calls partner n times.
func repeatBeside(n int, partner func(), step func() bool) int {
	var beside sync.WaitGroup
	beside.Go(func() {
		for range n {
			partner()
		}
	})
	defer beside.Wait()
	return repeat(n, step)
}

// repeatBatches does the same, for a call that does the operation size times.
func repeatBatches(n, size int, batch func() bool) int { return size * repeat(n/size, batch) }

func liveContext() (context.Context, context.CancelFunc) {
	return context.WithCancel(context.Background())
}

// withContext gives an operation a context that could end, and does not.
func withContext(run func(ctx context.Context, n int) int) func(int) int {
	return func(n int) int {
		ctx, cancel := liveContext()
		defer cancel()
		return run(ctx, n)
	}
}

func must[T any](value T, err error) T {
	command.Must(err)
	return value
}

// The three kinds of value are int, large and *int, which stands for a move-only one. Each sample carries this mark.
const mark = 42

type large [32]int

func newMarked() *int {
	value := mark
	return &value
}
