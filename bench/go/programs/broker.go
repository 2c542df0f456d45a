package main

import (
	"sync"
	"sync/atomic"
	"time"

	"yardstick/internal/harness"
)

const (
	publishers      = 8
	topics          = 16
	subscribers     = 64
	subscriptions   = 2
	readersPerTopic = subscribers * subscriptions / topics
	brokerBacklog   = 32
)

type message struct{ topic, number int }

type topic struct {
	joining  chan chan<- *message
	messages chan *message
}

// serve runs until t.messages is closed.
func (t topic) serve() {
	var readers []chan<- *message
	for {
		select {
		case inbox := <-t.joining:
			readers = append(readers, inbox)
		case next, open := <-t.messages:
			if !open {
				return
			}
			for _, reader := range readers {
				reader <- next
			}
		}
	}
}

// readAll returns the sum of the numbers of those messages that came in their publisher's order.
func readAll(inbox <-chan *message) int {
	var next [topics][publishers]int
	sum := 0
	for each := range inbox {
		least := &next[each.topic][each.number%publishers]
		if each.number >= *least {
			sum += each.number
		}
		*least = each.number + 1
	}
	return sum
}

func broker(n int) (float64, error) {
	start := time.Now()
	var exchange [topics]topic
	var serving sync.WaitGroup
	for i := range exchange {
		exchange[i] = topic{make(chan chan<- *message), make(chan *message, brokerBacklog)}
		serving.Go(exchange[i].serve)
	}

	var inboxes []chan *message
	var total atomic.Int64
	var reading sync.WaitGroup
	for i := range subscribers {
		inbox := make(chan *message, brokerBacklog)
		inboxes = append(inboxes, inbox)
		for k := range subscriptions {
			exchange[(i+k*(1+i/topics))%topics].joining <- inbox
		}
		reading.Go(func() { total.Add(int64(readAll(inbox))) })
	}

	var publishing sync.WaitGroup
	for publisher := range publishers {
		publishing.Go(func() {
			for i := publisher; i < n; i += publishers {
				chosen := harness.Pick(i, topics)
				exchange[chosen].messages <- &message{chosen, i}
			}
		})
	}
	publishing.Wait()
	for _, each := range exchange {
		close(each.messages)
	}
	serving.Wait()
	for _, inbox := range inboxes {
		close(inbox)
	}
	reading.Wait()
	return harness.Milliseconds(time.Since(start)), harness.Check(int(total.Load()), readersPerTopic*harness.SumBelow(n))
}
