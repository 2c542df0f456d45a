package main

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"syscall"
)

const batch = 100

func allRan(start func(flag *bool), join func()) bool {
	ran := new([batch]bool)
	for i := range ran {
		start(&ran[i])
	}
	join()
	return !slices.Contains(ran[:], false)
}

func goWith(start func(flag *bool, group *sync.WaitGroup)) func(int) int {
	return func(n int) int {
		var group sync.WaitGroup
		return repeatBatches(n, batch, func() bool {
			group.Add(batch)
			return allRan(func(flag *bool) { start(flag, &group) }, group.Wait)
		})
	}
}

func goSmall(flag *bool, group *sync.WaitGroup) {
	go func(value int) { *flag = value == mark; group.Done() }(mark)
}

func goLarge(flag *bool, group *sync.WaitGroup) {
	go func(value large) { *flag = value[0] == mark; group.Done() }(large{mark})
}

func goPointer(flag *bool, group *sync.WaitGroup) {
	go func(value *int) { *flag = *value == mark; group.Done() }(newMarked())
}

// async stands for a future.
func async[T any](compute func() T) <-chan T {
	result := make(chan T, 1)
	go func() { result <- compute() }()
	return result
}

func asyncSmall(n int) int {
	return repeat(n, func() bool { return <-async(func() int { return mark }) == mark })
}

func asyncLarge(n int) int {
	return repeat(n, func() bool { return (<-async(func() large { return large{mark} }))[0] == mark })
}

func asyncContext(ctx context.Context, n int) int {
	return repeat(n, func() bool { return receive(ctx, async(func() int { return mark })) == mark })
}

func waitGroupGo(n int) int {
	var group sync.WaitGroup
	return repeatBatches(n, batch, func() bool {
		return allRan(func(flag *bool) { group.Go(func() { *flag = true }) }, group.Wait)
	})
}

func waitGroupCount(n int) int {
	var group sync.WaitGroup
	return repeat(n, func() bool { group.Add(1); group.Done(); group.Wait(); return true })
}

// A WaitGroup takes no context, so a goroutine waits for it.
func waitGroupContext(ctx context.Context, n int) int {
	var group sync.WaitGroup
	return repeat(n, func() bool {
		group.Go(func() {})
		return receive(ctx, async(func() bool { group.Wait(); return true }))
	})
}

// The standard library has no task group: this is a WaitGroup, a context, and a channel for the limit.
func taskGroupGo(limit int) func(int) int {
	return func(n int) int {
		return repeatBatches(n, batch, func() bool {
			_, cancel := liveContext()
			defer cancel()
			var group sync.WaitGroup
			if limit == 0 {
				return allRan(func(flag *bool) { group.Go(func() { *flag = true }) }, group.Wait)
			}
			slots := make(chan struct{}, limit)
			return allRan(func(flag *bool) {
				slots <- struct{}{}
				group.Go(func() { *flag = true; <-slots })
			}, group.Wait)
		})
	}
}

// Go keeps a goroutine's own values in its context.
func readLocal(n int) int {
	return readValue(context.WithValue(context.Background(), markKey{}, mark), n)
}

func sleepInKernel() bool {
	left := syscall.NsecToTimespec(int64(moment))
	for syscall.Nanosleep(&left, &left) == syscall.EINTR {
	}
	return true
}

func yield() bool { runtime.Gosched(); return true }

func lockThread(n int) int {
	return repeat(n, func() bool { runtime.LockOSThread(); runtime.UnlockOSThread(); return true })
}

var goroutineOperations = []operation{
	{"go/small", goWith(goSmall), batch},
	{"go/large", goWith(goLarge), batch},
	{"go/move-only", goWith(goPointer), batch},
	{"go/named", goWith(goSmall), batch},
	{"async/small", asyncSmall, 1},
	{"async/large", asyncLarge, 1},
	{"async/move-only", func(n int) int { return repeat(n, func() bool { return *<-async(newMarked) == mark }) }, 1},
	{"async/context", withContext(asyncContext), 1},
	{"run", asyncSmall, 1},
	{"yield/alone", func(n int) int { return repeat(n, yield) }, 1},
	{"yield/pair", func(n int) int { return repeatBeside(n, runtime.Gosched, yield) }, 1},
	{"wait_group/go", waitGroupGo, batch},
	{"wait_group/add-done-wait", waitGroupCount, 1},
	{"wait_group/context", withContext(waitGroupContext), 1},
	{"task_group/go", taskGroupGo(0), batch},
	{"task_group/limited", taskGroupGo(4), batch},
	{"blocking", func(n int) int { return repeat(n, sleepInKernel) }, 1},
	{"local", readLocal, 1},
	{"lock_os_thread", lockThread, 1},
	{"goroutine_count", func(n int) int { return repeat(n, func() bool { return runtime.NumGoroutine() < 1e6 }) }, 1},
	{"max_procs", func(n int) int { return repeat(n, func() bool { return runtime.GOMAXPROCS(0) > 0 }) }, 1},
}
