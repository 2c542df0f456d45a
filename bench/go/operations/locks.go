package main

import (
	"context"
	"sync"
)

func lockAlone(n int) int {
	var lock sync.Mutex
	return repeat(n, func() bool { lock.Lock(); lock.Unlock(); return true })
}

func tryLock(n int) int {
	var lock sync.Mutex
	return repeat(n, func() bool { taken := lock.TryLock(); lock.Unlock(); return taken })
}

func lockContended(n int) int {
	var lock sync.Mutex
	count := 0
	reads := repeatBeside(n, func() { lock.Lock(); count++; lock.Unlock() }, func() bool {
		lock.Lock()
		seen := count
		lock.Unlock()
		return seen <= n
	})
	return ifKept(reads, count, n)
}

func writeAlone(n int) int {
	var lock sync.RWMutex
	return repeat(n, func() bool { lock.Lock(); lock.Unlock(); return true })
}

func readAlone(n int) int {
	var lock sync.RWMutex
	return repeat(n, func() bool { lock.RLock(); lock.RUnlock(); return true })
}

func tryWrite(n int) int {
	var lock sync.RWMutex
	return repeat(n, func() bool { taken := lock.TryLock(); lock.Unlock(); return taken })
}

func tryRead(n int) int {
	var lock sync.RWMutex
	return repeat(n, func() bool { taken := lock.TryRLock(); lock.RUnlock(); return taken })
}

func twoReaders(n int) int {
	var lock sync.RWMutex
	read := func() { lock.RLock(); lock.RUnlock() }
	return repeatBeside(n, read, func() bool { read(); return true })
}

func readBesideWriter(n int) int {
	var lock sync.RWMutex
	count := 0
	reads := repeatBeside(n, func() { lock.Lock(); count++; lock.Unlock() }, func() bool {
		lock.RLock()
		seen := count
		lock.RUnlock()
		return seen <= n
	})
	return ifKept(reads, count, n)
}

func notifyNobody(n int) int {
	changed := sync.NewCond(new(sync.Mutex))
	return repeat(n, func() bool { changed.Signal(); changed.Broadcast(); return true })
}

// A Cond takes no context, so the context's end wakes all of its waiters, which then look.
func takeTurns(ctx context.Context, n int) int {
	var lock sync.Mutex
	changed := sync.NewCond(&lock)
	if ctx != nil {
		defer context.AfterFunc(ctx, func() { lock.Lock(); changed.Broadcast(); lock.Unlock() })()
	}
	callersTurn := true
	play := func(isCaller bool) {
		lock.Lock()
		for callersTurn != isCaller && (ctx == nil || ctx.Err() == nil) {
			changed.Wait()
		}
		callersTurn = !isCaller
		changed.Signal()
		lock.Unlock()
	}
	return repeatBeside(n, func() { play(false) }, func() bool { play(true); return true })
}

func notifyCrowd(n int) int {
	const crowd = 1_000
	return repeatBatches(n, crowd, func() bool {
		var lock sync.Mutex
		changed, isOpen := sync.NewCond(&lock), false
		var started, woken sync.WaitGroup
		started.Add(crowd)
		for range crowd {
			woken.Go(func() {
				lock.Lock()
				started.Done()
				for !isOpen {
					changed.Wait()
				}
				lock.Unlock()
			})
		}
		started.Wait()
		lock.Lock()
		isOpen = true
		lock.Unlock()
		changed.Broadcast()
		woken.Wait()
		return true
	})
}

// A buffered channel is Go's semaphore, and its mutex that takes a context.
type permit struct{}

func permitAlone(n int) int {
	taken := make(chan permit, 1)
	return repeat(n, func() bool { taken <- permit{}; <-taken; return true })
}

func permitContext(ctx context.Context, n int) int {
	taken := make(chan permit, 1)
	return repeat(n, func() bool { send(ctx, taken, permit{}); <-taken; return true })
}

func tryPermit(n int) int {
	permits := make(chan permit, 1)
	return repeat(n, func() bool { permits <- permit{}; _, taken := tryReceive(permits); return taken })
}

func permitRoundTrip(n int) int {
	there, back := make(chan permit, 1), make(chan permit, 1)
	return repeatBeside(n, func() { back <- <-there }, func() bool { there <- permit{}; <-back; return true })
}

func onceFirst(n int) int {
	called := 0
	for range n {
		var only sync.Once
		only.Do(func() { called++ })
	}
	return called
}

func onceDone(n int) int {
	var only sync.Once
	skipped := n + 1
	for range n + 1 {
		only.Do(func() { skipped-- })
	}
	return skipped
}

var lockOperations = []operation{
	{"mutex/alone", lockAlone, 1},
	{"mutex/try", tryLock, 1},
	{"mutex/context", withContext(permitContext), 1},
	{"mutex/contended", lockContended, 1},
	{"recursive_mutex", lockAlone, 1},
	{"shared_mutex/write", writeAlone, 1},
	{"shared_mutex/read", readAlone, 1},
	{"shared_mutex/try-write", tryWrite, 1},
	{"shared_mutex/try-read", tryRead, 1},
	{"shared_mutex/two-readers", twoReaders, 1},
	{"shared_mutex/read-beside-writer", readBesideWriter, 1},
	{"condition_variable/notify-nobody", notifyNobody, 1},
	{"condition_variable/turns", func(n int) int { return takeTurns(nil, n) }, 1},
	{"condition_variable/context", withContext(takeTurns), 1},
	{"condition_variable/notify-1k", notifyCrowd, 1_000},
	{"semaphore/alone", permitAlone, 1},
	{"semaphore/context", withContext(permitContext), 1},
	{"semaphore/try", tryPermit, 1},
	{"semaphore/round-trip", permitRoundTrip, 1},
	{"once/first", onceFirst, 1},
	{"once/done", onceDone, 1},
}
