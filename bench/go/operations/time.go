package main

import (
	"context"
	"time"

	"yardstick/internal/harness"
)

// time.Since reads only the monotonic clock, as weft::now does; time.Now reads two.
func readClock(n int) int {
	start := time.Now()
	return repeat(n, func() bool { return time.Since(start) >= 0 })
}

func sleepZero(n int) int   { return repeat(n, func() bool { time.Sleep(0); return true }) }
func sleepMoment(n int) int { return repeat(n, func() bool { time.Sleep(moment); return true }) }

func sleepContext(ctx context.Context, n int) int {
	return repeat(n, func() bool { return !receive(ctx, time.After(moment)).IsZero() })
}

func timerReset(n int) int {
	set := time.NewTimer(distant)
	return repeat(n, func() bool { return set.Reset(distant) })
}

func newCall(delay time.Duration) *time.Timer { return time.AfterFunc(delay, func() {}) }

func timerCrowd(crowd int, create func(time.Duration) *time.Timer) func(int) int {
	return func(n int) int {
		timers := make([]*time.Timer, crowd)
		return repeatBatches(n, crowd, func() bool {
			for i := range timers {
				timers[i] = create(distant + time.Duration(harness.Pick(i, crowd))*time.Millisecond)
			}
			next := -1
			return repeat(crowd, func() bool { next++; return timers[next].Stop() }) == crowd
		})
	}
}

func tickerReset(n int) int {
	ticks := time.NewTicker(distant)
	return repeat(n, func() bool { ticks.Reset(distant); return true })
}

func tickerTick(n int) int {
	ticks := time.NewTicker(moment)
	return repeat(n, func() bool { return !(<-ticks.C).IsZero() })
}

func afterFuncStop(n int) int {
	return repeat(n, func() bool { return time.AfterFunc(distant, func() {}).Stop() })
}

func afterFuncFire(n int) int {
	fired := make(chan int, 1)
	return repeat(n, func() bool { time.AfterFunc(0, func() { fired <- mark }); return <-fired == mark })
}

func isCancelable(ctx context.Context, cancel context.CancelFunc) bool {
	cancel()
	return ctx.Err() != nil
}

func deriveCancel(parent context.Context, n int) int {
	return repeat(n, func() bool { return isCancelable(context.WithCancel(parent)) })
}

func deriveTimeout(parent context.Context, n int) int {
	return repeat(n, func() bool { return isCancelable(context.WithTimeout(parent, distant)) })
}

type (
	markKey  struct{}
	otherKey struct{}
)

// lastDerived keeps a context on the heap, as passing it to any other call would.
var lastDerived context.Context

func carry(parent context.Context, value any) any {
	lastDerived = context.WithValue(parent, markKey{}, value)
	return lastDerived.Value(markKey{})
}

func deriveSmall(parent context.Context, n int) int {
	return repeat(n, func() bool { return carry(parent, mark).(int) == mark })
}

func deriveLarge(parent context.Context, n int) int {
	return repeat(n, func() bool { return carry(parent, large{mark, n}).(large)[0] == mark })
}

func derivePointer(parent context.Context, n int) int {
	return repeat(n, func() bool { return *carry(parent, newMarked()).(*int) == mark })
}

//go:noinline
func readValue(ctx context.Context, n int) int {
	return repeat(n, func() bool { return ctx.Value(markKey{}).(int) == mark })
}

func findValue(ctx context.Context, n int) int {
	ctx = context.WithValue(ctx, markKey{}, mark)
	for range 8 {
		ctx = context.WithValue(ctx, otherKey{}, true)
	}
	return readValue(ctx, n)
}

func withTimeout(run func(ctx context.Context, n int) int) func(int) int {
	return withContext(func(parent context.Context, n int) int {
		ctx, cancel := context.WithTimeout(parent, distant)
		defer cancel()
		return run(ctx, n)
	})
}

func readErr(ctx context.Context, n int) int {
	return repeat(n, func() bool { return ctx.Err() == nil })
}

func readDeadline(ctx context.Context, n int) int {
	return repeat(n, func() bool { _, ok := ctx.Deadline(); return ok })
}

func stopCallback(ctx context.Context, n int) int {
	return repeat(n, func() bool { return context.AfterFunc(ctx, func() {})() })
}

func waitForCancel(n int) int {
	return repeat(n, func() bool {
		ctx, cancel := liveContext()
		go cancel()
		<-ctx.Done()
		return ctx.Err() != nil
	})
}

func cancelCrowd(crowd int) func(int) int {
	return func(n int) int {
		children := make([]context.Context, crowd)
		return repeatBatches(n, crowd, func() bool {
			parent, cancel := liveContext()
			for i := range children {
				children[i], _ = context.WithCancel(parent)
			}
			return isCancelable(children[crowd-1], cancel)
		})
	}
}

var timeOperations = []operation{
	{"now", readClock, 1},
	{"sleep/zero", sleepZero, 1},
	{"sleep/1us", sleepMoment, 1},
	{"sleep/context", withContext(sleepContext), 1},
	{"timer/make-stop", func(n int) int { return repeat(n, func() bool { return time.NewTimer(distant).Stop() }) }, 1},
	{"timer/reset", timerReset, 1},
	{"timer/fire", func(n int) int { return repeat(n, func() bool { return !(<-time.After(moment)).IsZero() }) }, 1},
	{"timer/among-1k", timerCrowd(1_000, time.NewTimer), 1_000},
	{"timer/among-10k", timerCrowd(10_000, time.NewTimer), 10_000},
	{"ticker/make-stop", func(n int) int { return repeat(n, func() bool { time.NewTicker(distant).Stop(); return true }) }, 1},
	{"ticker/reset", tickerReset, 1},
	{"ticker/tick", tickerTick, 1},
	{"after_func/stop", afterFuncStop, 1},
	{"after_func/fire", afterFuncFire, 1},
	{"after_func/among-1k", timerCrowd(1_000, newCall), 1_000},
	{"after_func/among-10k", timerCrowd(10_000, newCall), 10_000},
	{"context/with_cancel", withContext(deriveCancel), 1},
	{"context/with_timeout", withContext(deriveTimeout), 1},
	{"context/with_value-small", withContext(deriveSmall), 1},
	{"context/with_value-large", withContext(deriveLarge), 1},
	{"context/with_value-move-only", withContext(derivePointer), 1},
	{"context/value-8-deep", withContext(findValue), 1},
	{"context/err", withContext(readErr), 1},
	{"context/err-timed", withTimeout(readErr), 1},
	{"context/deadline", withTimeout(readDeadline), 1},
	{"context/stop_callback", withContext(stopCallback), 1},
	{"context/wait", waitForCancel, 1},
	{"context/cancel-1k", cancelCrowd(1_000), 1_000},
	{"context/cancel-10k", cancelCrowd(10_000), 10_000},
}
