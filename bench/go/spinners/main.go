// Spinners measures what hoglate's ticker costs its spinners: their throughput with it and without.
package main

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const length = 250 * time.Millisecond

// spinRate returns the spins per second of 2P goroutines that count while meanwhile runs.
func spinRate(meanwhile func()) float64 {
	var stop atomic.Bool
	var total atomic.Int64
	var hogs sync.WaitGroup
	start := time.Now()
	for range 2 * runtime.GOMAXPROCS(0) {
		hogs.Go(func() {
			var spins int64
			for !stop.Load() {
				spins++
			}
			total.Add(spins)
		})
	}
	meanwhile()
	stop.Store(true)
	elapsed := time.Since(start)
	hogs.Wait()
	return float64(total.Load()) / elapsed.Seconds()
}

func tick() {
	ticker := time.NewTicker(time.Millisecond)
	defer ticker.Stop()
	for start := time.Now(); time.Since(start) < length; {
		<-ticker.C
	}
}

func main() {
	// The two cases alternate, so that a drift in the machine's speed falls on both.
	const rounds = 4
	var alone, ticked float64
	for range rounds {
		alone += spinRate(func() { time.Sleep(length) }) / rounds
		ticked += spinRate(tick) / rounds
	}
	fmt.Printf("spinners/alone %.1f Mspins/s\n", alone/1e6)
	fmt.Printf("spinners/ticked %.1f Mspins/s\n", ticked/1e6)
	fmt.Printf("spinners/kept %.1f %%\n", 100*ticked/alone)
}
