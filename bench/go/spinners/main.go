// Spinners measures what hoglate's ticker costs its spinners: their throughput with it and without.
package main

import (
	"sync/atomic"
	"time"

	"yardstick/internal/harness"
)

const length = 250 * time.Millisecond

// spinRate returns the spins per second of 2P goroutines that count while meanwhile runs.
func spinRate(meanwhile func()) float64 {
	finish := harness.StartLoad(func(stop *atomic.Bool) (spins int) {
		for !stop.Load() {
			spins++
		}
		return spins
	})
	meanwhile()
	return finish()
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
	harness.PrintResult("spinners/alone", alone/1e6, "Mspins/s")
	harness.PrintResult("spinners/ticked", ticked/1e6, "Mspins/s")
	harness.PrintResult("spinners/kept", 100*ticked/alone, "%")
}
