package main

import (
	"runtime"
	"sync/atomic"
	"time"

	"yardstick/internal/affinity"
	"yardstick/internal/harness"
)

// loopBesideLoad returns the lateness of each deadline of a locked and pinned goroutine.
func loopBesideLoad() []time.Duration {
	const periods = 4000
	finish := harness.StartLoad(func(stop *atomic.Bool) (jobs int) {
		for ; !stop.Load(); jobs++ {
			compute(500 * time.Microsecond)
			runtime.Gosched()
		}
		return jobs
	})
	defer finish()

	runtime.LockOSThread()
	affinity.PinToFirstAllowedCPU()
	late := make([]time.Duration, 0, periods)
	start := time.Now()
	for due := time.Millisecond; len(late) < periods; {
		time.Sleep(due - time.Since(start))
		for woken := time.Since(start); due <= woken && len(late) < periods; due += time.Millisecond {
			late = append(late, woken-due)
		}
		compute(100 * time.Microsecond)
	}
	return late
}
