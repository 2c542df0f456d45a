// Scenarios holds the nearest Go programs to three of those in ../../scenarios, which describe the loads.
// "priority" and "realtime" print a p99 in milliseconds; "serve off" and "serve on" are servers for scenario-group.
package main

import (
	"log"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"yardstick/internal/harness"
)

const serviceProcs = 2

var (
	sink         atomic.Uint64
	stepsPerNano = calibrate()
)

func churn(steps int) {
	x := uint64(1)
	for range steps {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	sink.Store(x)
}

func calibrate() float64 {
	const steps = 130_000
	best := time.Hour
	for range 50 {
		start := time.Now()
		churn(steps)
		best = min(best, time.Since(start))
	}
	return steps / float64(best)
}

// compute does a fixed amount of arithmetic, which takes length on a core of its own.
func compute(length time.Duration) { churn(int(float64(length) * stepsPerNano)) }

func printP99(samples []time.Duration) {
	harness.PrintDecimals("p99", harness.P99Microseconds(samples)/1000, "ms", 3)
}

func main() {
	switch strings.Join(os.Args[1:], " ") {
	case "priority":
		printP99(urgentBesideFlood())
	case "realtime":
		printP99(loopBesideLoad())
	case "serve off":
		serve(false)
	case "serve on":
		serve(true)
	default:
		log.Fatal("usage: scenarios priority | realtime | serve off | serve on")
	}
}
