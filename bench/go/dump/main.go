// Dump measures what a dump of 100,000 parked goroutines takes, and the longest that it keeps any processor from
// other work.
package main

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"yardstick/internal/harness"
)

const crowd = 100_000

//go:noinline
func awaitGate(started *sync.WaitGroup, gate chan int) {
	started.Done()
	<-gate
}

// longestGap returns the longest time between two turns of a goroutine that only yields.
func longestGap(done *atomic.Bool) (longest time.Duration) {
	for !done.Load() {
		start := time.Now()
		runtime.Gosched()
		longest = max(longest, time.Since(start))
	}
	return longest
}

// dump is given all the room it needs, so that it walks the stacks only once.
func dump() {
	buffer := make([]byte, 32<<20)
	if runtime.Stack(buffer, true) == len(buffer) {
		panic("goroutines are missing from the dump")
	}
}

func report(name string, length time.Duration) {
	harness.PrintResult("dump/"+name, harness.Milliseconds(length), "ms")
}

func main() {
	gate := make(chan int)
	var started sync.WaitGroup
	started.Add(crowd)
	for range crowd {
		go awaitGate(&started, gate)
	}
	started.Wait()
	for _, name := range []string{"first", "later"} {
		start := time.Now()
		dump()
		report(name, time.Since(start))
	}

	var done atomic.Bool
	gaps := make(chan time.Duration)
	for range runtime.GOMAXPROCS(0) {
		go func() { gaps <- longestGap(&done) }()
	}
	time.Sleep(10 * time.Millisecond)
	dump()
	done.Store(true)
	var longest time.Duration
	for range runtime.GOMAXPROCS(0) {
		longest = max(longest, <-gaps)
	}
	report("longest-stall", longest)
}
