package main

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// urgentBesideFlood returns each request's latency. Go has no priorities. The requests start from a timer, which
// puts them ahead of the flood sooner than a socket would.
func urgentBesideFlood() []time.Duration {
	const perSecond, length = 500, 4 * time.Second
	runtime.GOMAXPROCS(serviceProcs)
	var guard sync.Mutex
	var done time.Duration
	work := func(length time.Duration) {
		compute(length)
		guard.Lock()
		done += length
		guard.Unlock()
	}

	var stop atomic.Bool
	defer stop.Store(true)
	for range 32 {
		go func() {
			for !stop.Load() {
				work(time.Millisecond)
			}
		}()
	}

	random := rand.New(rand.NewPCG(1, 1))
	var arrivals []time.Duration
	for at := time.Duration(0); at < length; at += time.Duration(random.ExpFloat64() / perSecond * 1e9) {
		arrivals = append(arrivals, at)
	}
	latencies := make([]time.Duration, len(arrivals))
	var requests sync.WaitGroup
	start := time.Now()
	for i, arrival := range arrivals {
		time.Sleep(arrival - time.Since(start))
		requests.Go(func() {
			work(100 * time.Microsecond)
			latencies[i] = time.Since(start) - arrival
		})
	}
	requests.Wait()
	return latencies
}
