package main

import (
	"context"
	"expvar"
)

func counterAdd(n int) int {
	var total expvar.Float
	repeat(n, func() bool { total.Add(1); return true })
	return int(total.Value())
}

// The standard library has no bounded pool: this is a buffered channel of the resources.
func poolAcquire(ctx context.Context, n int) int {
	resources := make(chan *int, 1)
	resources <- newMarked()
	return repeat(n, func() bool {
		leased := receive(ctx, resources)
		resources <- leased
		return *leased == mark
	})
}

var serviceOperations = []operation{
	{"counter/add", counterAdd, 1},
	{"pool/acquire", withContext(poolAcquire), 1},
}
