// Operations times Go's counterpart of each operation in ../../operations, from a goroutine and from one that is
// locked to its thread. Each file follows its namesake there step by step; change both or neither.
package main

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"yardstick/internal/harness"
)

const (
	command           = harness.Command("operations PREFIX [MICROSECONDS] | all [MICROSECONDS] | list")
	usualMicroseconds = 10_000
	briefNs           = 10
	mostTimings       = 9
	patience          = 70 * time.Millisecond
)

func timeRun(chosen operation, n int) (eachNs float64) {
	start := time.Now()
	right := chosen.run(n)
	eachNs = harness.NsPerOp(time.Since(start), n)
	if right != n {
		command.Must(fmt.Errorf("%s came out wrong", chosen.name))
	}
	return eachNs
}

// fillBudget repeats the operation more and more often, until a run fills half of the budget at the best pace seen.
func fillBudget(chosen operation, budget time.Duration) (int, float64) {
	available := float64(budget)
	best := available
	for n, runs := chosen.step, 1; ; runs++ {
		eachNs := timeRun(chosen, n)
		best = min(best, eachNs)
		if runs > 1 && best*float64(n) >= available/2 {
			return n, eachNs
		}
		fitting := min(int(0.75*available/best), 30*n)
		n = (fitting/chosen.step + 1) * chosen.step
	}
}

// measure returns the nanoseconds for each: of one run, or for a brief operation the median of several.
func measure(chosen operation, budget time.Duration) float64 {
	start := time.Now()
	n, firstNs := fillBudget(chosen, budget)
	times := []float64{firstNs}
	for firstNs < briefNs && len(times) < mostTimings && time.Since(start) < patience {
		times = append(times, timeRun(chosen, n))
	}
	slices.Sort(times)
	return times[(len(times)-1)/2]
}

func measureFrom(caller string, chosen operation, budget time.Duration) {
	runtime.GC() // so that none pays for another's garbage
	timed := make(chan float64)
	go func() {
		if caller == "thread" {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
		}
		timed <- measure(chosen, budget)
	}()
	harness.PrintDecimals(caller+"/"+chosen.name, <-timed, "ns/op", 2)
}

func main() {
	name, args := command.Arguments()
	budget := time.Duration(command.Size(args, usualMicroseconds, 1)) * time.Microsecond
	chosen := slices.Concat(
		goroutineOperations, channelOperations, lockOperations, timeOperations, ioOperations, serviceOperations)
	if name != "all" && name != "list" {
		chosen = slices.DeleteFunc(chosen, func(each operation) bool { return !strings.HasPrefix(each.name, name) })
	}
	if len(chosen) == 0 {
		command.Refuse("no operation starts with " + strconv.Quote(name))
	}
	for _, each := range chosen {
		if name == "list" {
			fmt.Println(each.name)
			continue
		}
		measureFrom("goroutine", each, budget)
		measureFrom("thread", each, budget)
	}
}
