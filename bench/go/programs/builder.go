package main

import (
	"runtime"
	"time"

	"yardstick/internal/harness"
)

const (
	layerWidth  = 40
	targets     = 24 * layerWidth
	inputs      = 3
	parallelism = 8
)

func inputsOf(target, source int) []int {
	if target < layerWidth {
		return nil
	}
	below := target - target%layerWidth - layerWidth
	needed := make([]int, 0, inputs)
	for i := range inputs {
		needed = append(needed, below+harness.Pick(source*inputs+i, layerWidth))
	}
	return needed
}

func digestOf(contents int) int { return harness.Pick(contents, 1_000_000_000) }

// build returns the sum of the targets' digests.
func build(firstSource int) int {
	slots := make(chan struct{}, parallelism)
	digests := make([]int, targets)
	built := make([]chan struct{}, targets)
	for target := range targets {
		source := firstSource + target
		built[target] = make(chan struct{})
		go func() {
			defer close(built[target])
			contents := source
			for _, input := range inputsOf(target, source) {
				<-built[input]
				contents += digests[input]
			}
			slots <- struct{}{}
			runtime.Gosched() // stands for the compiler
			digests[target] = digestOf(contents)
			<-slots
		}()
	}
	sum := 0
	for target := range targets {
		<-built[target]
		sum += digests[target]
	}
	return sum
}

func buildSerially(firstSource int) int {
	digests := make([]int, targets)
	sum := 0
	for target := range targets {
		source := firstSource + target
		contents := source
		for _, input := range inputsOf(target, source) {
			contents += digests[input]
		}
		digests[target] = digestOf(contents)
		sum += digests[target]
	}
	return sum
}

func builder(n int) (float64, error) {
	start := time.Now()
	sum := 0
	for source := 0; source < n; source += targets {
		sum += build(source)
	}
	elapsed := time.Since(start)

	want := 0
	for source := 0; source < n; source += targets {
		want += buildSerially(source)
	}
	return harness.Milliseconds(elapsed), harness.Check(sum, want)
}
