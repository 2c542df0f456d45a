package main

import (
	"sync"
	"time"

	"yardstick/internal/harness"
)

const leafSize = 256

// A summary holds the sum of a range, and the greatest sums of a prefix, a suffix and any stretch of it.
type summary struct{ total, prefix, suffix, best int }

func scan(first, last int) summary {
	var sums summary
	for i := first; i < last; i++ {
		gain := harness.Pick(i, 201) - 100
		sums.total += gain
		sums.prefix = max(sums.prefix, sums.total)
		sums.suffix = max(sums.suffix+gain, 0)
		sums.best = max(sums.best, sums.suffix)
	}
	return sums
}

func solve(first, last int) summary {
	if last-first <= leafSize {
		return scan(first, last)
	}
	middle := first + (last-first)/2
	var left summary
	var pending sync.WaitGroup
	pending.Go(func() { left = solve(first, middle) })
	right := solve(middle, last)
	pending.Wait()
	return summary{
		total:  left.total + right.total,
		prefix: max(left.prefix, left.total+right.prefix),
		suffix: max(right.suffix, right.total+left.suffix),
		best:   max(left.best, right.best, left.suffix+right.prefix),
	}
}

func divide(n int) (float64, error) {
	start := time.Now()
	got := solve(0, n)
	elapsed := time.Since(start)
	return harness.Milliseconds(elapsed), harness.Check(got, scan(0, n))
}
