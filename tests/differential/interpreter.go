// Runs programs on Go. program.hpp describes them, and interpreter.cpp, which this follows, the method.
// It reads one trial in JSON at a time, and answers with a line of the outcomes that it saw.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math/rand"
	"os"
	"reflect"
	"runtime"
	"strings"
	"sync/atomic"
	"time"
)

const (
	mostSteps    = 4
	mostAttempts = 2000
	patience     = 20 * time.Second
	panicked     = "!!"
)

type trial struct {
	Capacities []int
	Goroutines [][]string
	Allowed    map[string]bool
	Required   map[string][]string
	FreeRuns   int
}

type event struct {
	place int
	mark  string
}

type conductor struct {
	plan     *trial
	channels []chan byte
	permits  []chan bool
	events   chan event
	over     atomic.Bool
	limit    *time.Timer
	heard    []byte
}

func placeOf(goroutine, step int) int { return 2 * (mostSteps*goroutine + step) }

func (c *conductor) channel(name byte) chan byte {
	if name == 'n' {
		return nil
	}
	return c.channels[name-'0']
}

func (c *conductor) perform(step string, letter byte) (mark string) {
	defer func() {
		if recover() != nil {
			mark = panicked
		}
	}()
	first := c.channel(step[1])
	switch {
	case len(step) == 2 && step[0] == 'r':
		if value, open := <-first; open {
			return string([]byte{'0', value})
		}
		return "0Z"
	case len(step) == 2 && step[0] == 's':
		first <- letter
		return "0S"
	case len(step) == 2:
		close(first)
		return "0C"
	case len(step) == 4 && step[0] == 's' && step[2] == 'd':
		select {
		case first <- letter:
			return "0S"
		default:
			return "1D"
		}
	}
	var cases []reflect.SelectCase
	for offset := 0; offset != len(step); offset += 2 {
		next := reflect.SelectCase{Dir: reflect.SelectDefault}
		if step[offset] != 'd' {
			next = reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(c.channel(step[offset+1]))}
		}
		if step[offset] == 's' {
			next.Dir, next.Send = reflect.SelectSend, reflect.ValueOf(letter)
		}
		cases = append(cases, next)
	}
	chosen, value, open := reflect.Select(cases)
	result := "SDZ"[strings.IndexByte("sdr", step[2*chosen])]
	if open {
		result = byte(value.Uint())
	}
	return string([]byte{byte('0' + chosen), result})
}

func (c *conductor) play(goroutine int, yields uint32) {
	for step, cases := range c.plan.Goroutines[goroutine] {
		<-c.permits[goroutine]
		if yields%4 == 1 {
			runtime.Gosched()
		}
		yields /= 4
		mark := c.perform(cases, byte('a'+mostSteps*goroutine+step))
		last := mark == panicked || c.over.Load()
		c.events <- event{placeOf(goroutine, step), mark}
		if last {
			return
		}
	}
}

func start(plan *trial, yields uint32) *conductor {
	c := &conductor{plan: plan, events: make(chan event, 32), limit: time.NewTimer(patience)}
	c.heard = []byte(strings.Repeat(".", placeOf(len(plan.Goroutines), 0)))
	for _, capacity := range plan.Capacities {
		c.channels = append(c.channels, make(chan byte, capacity))
	}
	for range plan.Goroutines {
		c.permits = append(c.permits, make(chan bool, 1))
	}
	for goroutine := range plan.Goroutines {
		go c.play(goroutine, yields>>(8*goroutine))
	}
	return c
}

func (c *conductor) steer(moves []string, wanted string, timeToPark time.Duration) {
	for _, move := range moves {
		c.permits[move[0]-'0'] <- true
		if len(move) == 2 {
			runtime.Gosched()
			time.Sleep(timeToPark)
			c.permits[move[1]-'0'] <- true
		}
		for range move {
			if next, heard := c.hear(); !heard || wanted[next.place:next.place+2] != next.mark {
				return
			}
		}
	}
}

func (c *conductor) finish() string {
	defer c.limit.Stop()
	for _, permit := range c.permits {
		close(permit)
	}
	for !c.plan.Allowed[string(c.heard)] && c.countWaiting("rscd") != 0 {
		if _, heard := c.hear(); !heard {
			return string(c.heard) + "+hung"
		}
	}
	ended := string(c.heard)
	releasable := c.countWaiting("012")
	if releasable != 0 {
		runtime.Gosched()
	}
	c.over.Store(true)
	for index := range c.channels {
		c.perform(fmt.Sprint("c", index), 0)
	}
	for ; releasable != 0; releasable-- {
		if next, heard := c.hear(); !heard || (next.mark != panicked && next.mark[1] != 'Z') {
			return string(c.heard) + "+released"
		}
	}
	return ended
}

func (c *conductor) hear() (event, bool) {
	select {
	case next := <-c.events:
		copy(c.heard[next.place:], next.mark)
		return next, true
	case <-c.limit.C:
		c.limit.Reset(0)
		return event{}, false
	}
}

func (c *conductor) countWaiting(characters string) (count int) {
	for goroutine, steps := range c.plan.Goroutines {
		marks := string(c.heard[placeOf(goroutine, 0):placeOf(goroutine, len(steps))])
		at := strings.IndexAny(marks, ".!")
		if at >= 0 && marks[at] == '.' && strings.ContainsAny(steps[at/2], characters) {
			count++
		}
	}
	return count
}

func runOnGo(plan *trial) map[string]bool {
	seen := map[string]bool{}
	note := func(end string) bool {
		seen[end] = true
		return plan.Allowed[end]
	}
	for run := 0; run != plan.FreeRuns; run++ {
		if !note(start(plan, rand.Uint32()).finish()) {
			return seen
		}
	}
	for wanted, moves := range plan.Required {
		for attempt := 0; attempt != mostAttempts && !seen[wanted]; attempt++ {
			steered := start(plan, 0)
			steered.steer(moves, wanted, time.Duration(attempt/8)*20*time.Microsecond)
			if !note(steered.finish()) {
				return seen
			}
		}
	}
	return seen
}

func main() {
	for input := json.NewDecoder(os.Stdin); ; {
		var plan trial
		if err := input.Decode(&plan); err == io.EOF {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		line := ""
		for end := range runOnGo(&plan) {
			line += end + " "
		}
		fmt.Println(line)
	}
}
