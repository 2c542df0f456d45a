package harness

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// StartLoad starts 2P goroutines, each of which works until stop is set and returns its number of steps. finish
// stops them, and returns their steps per second.
func StartLoad(work func(stop *atomic.Bool) int) (finish func() float64) {
	var stop atomic.Bool
	var total atomic.Int64
	var load sync.WaitGroup
	start := time.Now()
	for range 2 * runtime.GOMAXPROCS(0) {
		load.Go(func() { total.Add(int64(work(&stop))) })
	}
	return func() float64 {
		stop.Store(true)
		elapsed := time.Since(start)
		load.Wait()
		return PerSecond(int(total.Load()), elapsed)
	}
}
