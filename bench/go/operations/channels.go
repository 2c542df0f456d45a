package main

import (
	"context"
	"reflect"
	"sync"
	"time"
)

func send[T any](ctx context.Context, out chan<- T, value T) {
	select {
	case out <- value:
	case <-ctx.Done():
	}
}

func receive[T any](ctx context.Context, in <-chan T) (value T) {
	select {
	case value = <-in:
	case <-ctx.Done():
	}
	return value
}

// ifKept returns passes if the value came through them unchanged.
func ifKept[T comparable](passes int, value, sample T) int {
	if value != sample {
		return 0
	}
	return passes
}

func buffered[T comparable](sample T) func(int) int {
	return func(n int) int {
		box, value := make(chan T, 1), sample
		passes := repeat(n, func() bool { box <- value; value = <-box; return true })
		return ifKept(passes, value, sample)
	}
}

func bufferedContext(ctx context.Context, n int) int {
	box := make(chan int, 1)
	return repeat(n, func() bool { send(ctx, box, mark); return receive(ctx, box) == mark })
}

func unbuffered[T comparable](sample T) func(int) int {
	return func(n int) int {
		there, back, value := make(chan T), make(chan T), sample
		passes := repeatBeside(n, func() { back <- <-there }, func() bool { there <- value; value = <-back; return true })
		return ifKept(passes, value, sample)
	}
}

func unbufferedContext(ctx context.Context, n int) int {
	there, back := make(chan int), make(chan int)
	return repeatBeside(n, func() { back <- <-there }, func() bool {
		send(ctx, there, mark)
		return receive(ctx, back) == mark
	})
}

func streamSmall(n int) int {
	values := make(chan int, 128)
	return repeatBeside(n, func() { values <- mark }, func() bool { return <-values == mark })
}

func streamLarge(n int) int {
	values := make(chan large, 128)
	return repeatBeside(n, func() { values <- large{mark} }, func() bool { return (<-values)[0] == mark })
}

func streamPointer(n int) int {
	values := make(chan *int, 128)
	return repeatBeside(n, func() { values <- newMarked() }, func() bool { return *<-values == mark })
}

func streamOut(n int) int {
	values, sum := make(chan int, 128), 0
	repeatBeside(n, func() { sum += <-values }, func() bool { values <- mark; return true })
	return sum / mark
}

func streamRange(n int) int {
	values, sum := make(chan int, 128), 0
	go func() {
		for range n {
			values <- mark
		}
		close(values)
	}()
	for value := range values {
		sum += value
	}
	return sum / mark
}

func trySend[T any](out chan<- T, value T) bool {
	select {
	case out <- value:
		return true
	default:
		return false
	}
}

func tryReceive[T any](in <-chan T) (value T, received bool) {
	select {
	case value = <-in:
		return value, true
	default:
		return value, false
	}
}

func onBox(capacity int, run func(box chan int, n int) int) func(int) int {
	return func(n int) int { return run(make(chan int, capacity), n) }
}

func readSize(box chan int, n int) int { return repeat(n, func() bool { return len(box) == 0 }) }
func tryFull(box chan int, n int) int  { return repeat(n, func() bool { return !trySend(box, mark) }) }

func tryEmpty(box chan int, n int) int {
	return repeat(n, func() bool { _, received := tryReceive(box); return !received })
}

func tryBoth(box chan int, n int) int {
	return repeat(n, func() bool {
		sent := trySend(box, mark)
		value, _ := tryReceive(box)
		return sent && value == mark
	})
}

func makeOnly(capacity int) func(int) int {
	return func(n int) int { return repeat(n, func() bool { return cap(make(chan int, capacity)) == capacity }) }
}

func makeAndClose(n int) int {
	return repeat(n, func() bool {
		made := make(chan int)
		close(made)
		_, open := <-made
		return !open
	})
}

func closeOn(crowd int) func(int) int {
	return func(n int) int {
		return repeatBatches(n, crowd, func() bool {
			gate := make(chan int)
			var started, woken sync.WaitGroup
			started.Add(crowd)
			for range crowd {
				woken.Go(func() { started.Done(); <-gate })
			}
			started.Wait()
			close(gate)
			woken.Wait()
			return true
		})
	}
}

// A chooser prepares a select over some channels, which returns the index of the one that it received from.
type chooser func(in []chan int) func() int

func chooseInTurn(count, capacity int, prepare chooser) func(int) int {
	return func(n int) int {
		inputs := make([]chan int, count)
		for i := range inputs {
			inputs[i] = make(chan int, capacity)
		}
		choose := prepare(inputs)
		sent, found, last := 0, -1, count-1
		put := func() { inputs[sent&last] <- mark; sent++ }
		take := func() bool { found++; return choose() == found&last }
		if capacity == 0 {
			return repeatBeside(n, put, take)
		}
		return repeat(n, func() bool { put(); return take() })
	}
}

func among2(in []chan int) func() int {
	return func() int {
		select {
		case <-in[0]:
			return 0
		case <-in[1]:
			return 1
		}
	}
}

func among8(in []chan int) func() int {
	return func() int {
		select {
		case <-in[0]:
			return 0
		case <-in[1]:
			return 1
		case <-in[2]:
			return 2
		case <-in[3]:
			return 3
		case <-in[4]:
			return 4
		case <-in[5]:
			return 5
		case <-in[6]:
			return 6
		case <-in[7]:
			return 7
		}
	}
}

func amongList(in []chan int) func() int {
	var cases []reflect.SelectCase
	for _, input := range in {
		cases = append(cases, reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(input)})
	}
	return func() int {
		chosen, _, _ := reflect.Select(cases)
		return chosen
	}
}

func orTimeout(in []chan int) func() int {
	timeout := time.NewTimer(distant)
	return func() int {
		timeout.Reset(distant)
		select {
		case <-in[0]:
			return 0
		case <-timeout.C:
			return 1
		}
	}
}

func selectDefault(n int) int {
	first, second := make(chan int), make(chan int)
	return repeat(n, func() bool {
		select {
		case <-first:
		case <-second:
		default:
			return true
		}
		return false
	})
}

func selectSend[T comparable](sample T) func(int) int {
	return withContext(func(ctx context.Context, n int) int {
		box, value := make(chan T, 1), sample
		passes := repeat(n, func() bool { send(ctx, box, value); value = <-box; return true })
		return ifKept(passes, value, sample)
	})
}

var channelOperations = []operation{
	{"chan/make", makeOnly(0), 1},
	{"chan/make-128", makeOnly(128), 1},
	{"chan/make-close", makeAndClose, 1},
	{"chan/close-on-1k", closeOn(1_000), 1_000},
	{"chan/close-on-10k", closeOn(10_000), 10_000},
	{"chan/size", onBox(1, readSize), 1},
	{"chan/try", onBox(1, tryBoth), 1},
	{"chan/try-empty", onBox(1, tryEmpty), 1},
	{"chan/try-full", onBox(0, tryFull), 1},
	{"buffered/small", buffered(mark), 1},
	{"buffered/large", buffered(large{mark}), 1},
	{"buffered/move-only", buffered(newMarked()), 1},
	{"buffered/context", withContext(bufferedContext), 1},
	{"unbuffered/small", unbuffered(mark), 1},
	{"unbuffered/large", unbuffered(large{mark}), 1},
	{"unbuffered/move-only", unbuffered(newMarked()), 1},
	{"unbuffered/context", withContext(unbufferedContext), 1},
	{"stream/recv-small", streamSmall, 1},
	{"stream/recv-large", streamLarge, 1},
	{"stream/recv-move-only", streamPointer, 1},
	{"stream/send-small", streamOut, 1},
	{"stream/range", streamRange, 1},
	{"select/2-ready", chooseInTurn(2, 1, among2), 1},
	{"select/8-ready", chooseInTurn(8, 1, among8), 1},
	{"select/list-ready", chooseInTurn(8, 1, amongList), 1},
	{"select/2-waiting", chooseInTurn(2, 0, among2), 1},
	{"select/8-waiting", chooseInTurn(8, 0, among8), 1},
	{"select/list-waiting", chooseInTurn(8, 0, amongList), 1},
	{"select/default", selectDefault, 1},
	{"select/send-small", selectSend(mark), 1},
	{"select/send-large", selectSend(large{mark}), 1},
	{"select/send-move-only", selectSend(newMarked()), 1},
	{"select/timeout", chooseInTurn(1, 0, orTimeout), 1},
	{"select/future", withContext(asyncContext), 1},
}
