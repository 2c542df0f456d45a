// Periodic runs a job every millisecond beside background load, in three ways: unlocked, locked to its
// thread, and locked and pinned to a CPU. ../../README.md defines the figures.
package main

import (
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"yardstick/internal/affinity"
	"yardstick/internal/harness"
)

const (
	period          = time.Millisecond
	runLength       = time.Second
	workingSetWords = 32_768
)

//go:noinline
func sweep(words []uint64) {
	carry := uint64(1)
	for i, word := range words {
		carry += word
		words[i] = carry
	}
}

func sweepAndYield(stop *atomic.Bool) (sweeps int) {
	own := make([]uint64, workingSetWords)
	for ; !stop.Load(); sweeps++ {
		sweep(own)
		runtime.Gosched()
	}
	return sweeps
}

func standardDeviation(samples []float64) float64 {
	var mean, squares float64
	for _, sample := range samples {
		mean += sample / float64(len(samples))
	}
	for _, sample := range samples {
		squares += (sample - mean) * (sample - mean)
	}
	return math.Sqrt(squares / float64(len(samples)))
}

func measure(way string) {
	finish := harness.StartLoad(sweepAndYield)
	words := make([]uint64, workingSetWords)
	intervals := make([]float64, 0, runLength/period)
	var working, previous time.Duration

	began := time.Now()
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for previous < runLength {
		<-ticker.C
		start := time.Since(began)
		sweep(words)
		working += time.Since(began) - start
		intervals = append(intervals, float64(start-previous)/float64(time.Microsecond))
		previous = start
	}
	background := finish()

	name := "periodic/" + way
	harness.PrintResult(name+"/rate", harness.PerSecond(len(intervals), previous), "jobs/s")
	harness.PrintResult(name+"/throughput", harness.PerSecond(len(intervals), working), "sweeps/s")
	harness.PrintResult(name+"/jitter", standardDeviation(intervals), "us")
	harness.PrintResult(name+"/background", background, "sweeps/s")
}

func main() {
	measure("unlocked")
	runtime.LockOSThread()
	measure("locked")
	affinity.PinToFirstAllowedCPU()
	measure("pinned")
}
