package main

import (
	"sync"
	"time"

	"yardstick/internal/harness"
)

const (
	lockstepWorkers = 64
	share           = 8
	cells           = lockstepWorkers * share
)

type barrier struct {
	mutex   sync.Mutex
	passed  *sync.Cond
	arrived int
	phase   int
}

func newBarrier() *barrier {
	b := new(barrier)
	b.passed = sync.NewCond(&b.mutex)
	return b
}

func (b *barrier) arriveAndWait() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	phase := b.phase
	if b.arrived++; b.arrived == lockstepWorkers {
		b.arrived = 0
		b.phase++
		b.passed.Broadcast()
	}
	for b.phase == phase {
		b.passed.Wait()
	}
}

// A world holds the cells before an even step, and before an odd one.
type world [2][cells]int

func firstWorld() *world {
	made := new(world)
	for i := range cells {
		made[0][i] = i
	}
	return made
}

func (w *world) advance(step, first, end uint) {
	before := &w[step%2]
	for i := first; i < end; i++ {
		w[(step+1)%2][i] = harness.Pick(before[(i+cells-1)%cells]+before[i]+before[(i+1)%cells], 1_000_000)
	}
}

func lockstep(n int) (float64, error) {
	steps := uint(n) / lockstepWorkers
	start := time.Now()
	state := firstWorld()
	stepDone := newBarrier()
	var working sync.WaitGroup
	for worker := range uint(lockstepWorkers) {
		working.Go(func() {
			for step := range steps {
				state.advance(step, worker*share, (worker+1)*share)
				stepDone.arriveAndWait()
			}
		})
	}
	working.Wait()
	elapsed := time.Since(start)

	want := firstWorld()
	for step := range steps {
		want.advance(step, 0, cells)
	}
	return harness.Milliseconds(elapsed), harness.Check(*state == *want, true)
}
