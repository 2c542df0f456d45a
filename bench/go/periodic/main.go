// Periodic runs a job every millisecond beside background load, in three ways: unlocked, locked to its
// thread, and locked and pinned to a CPU. ../../README.md defines the figures.
package main

import (
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"yardstick/internal/affinity"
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

// startLoad starts 2P goroutines that sweep and yield. finish stops them and returns their sweeps per second.
func startLoad() (finish func() float64) {
	var stop atomic.Bool
	var total atomic.Int64
	var load sync.WaitGroup
	start := time.Now()
	for range 2 * runtime.GOMAXPROCS(0) {
		own := make([]uint64, workingSetWords)
		load.Go(func() {
			var sweeps int64
			for ; !stop.Load(); sweeps++ {
				sweep(own)
				runtime.Gosched()
			}
			total.Add(sweeps)
		})
	}
	return func() float64 {
		stop.Store(true)
		elapsed := time.Since(start)
		load.Wait()
		return float64(total.Load()) / elapsed.Seconds()
	}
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
	finish := startLoad()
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

	jobs := float64(len(intervals))
	fmt.Printf("periodic/%s/rate %.1f jobs/s\n", way, jobs/previous.Seconds())
	fmt.Printf("periodic/%s/throughput %.1f sweeps/s\n", way, jobs/working.Seconds())
	fmt.Printf("periodic/%s/jitter %.1f us\n", way, standardDeviation(intervals))
	fmt.Printf("periodic/%s/background %.1f sweeps/s\n", way, background)
}

func main() {
	measure("unlocked")
	runtime.LockOSThread()
	measure("locked")
	affinity.PinToFirstAllowedCPU()
	measure("pinned")
}
