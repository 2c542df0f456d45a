package main

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"yardstick/internal/harness"
)

const (
	scatterClients = 32
	shards         = 4
	replicas       = 2
	stall          = 30 * time.Second
	patience       = time.Minute
)

func answerTo(question int) int { return harness.Pick(question, 1000) }

func askReplica(ctx context.Context, question, replica int) (int, error) {
	if replica == harness.Pick(question, replicas) {
		select {
		case <-time.After(stall):
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	runtime.Gosched() // stands for the round trip
	return answerTo(question), nil
}

type searcher struct {
	calls    sync.WaitGroup
	canceled atomic.Int64
}

// query returns the sum of the shards' answers, or of those that came in time.
func (s *searcher) query(number int) int {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	answers := make(chan int, shards*replicas)
	for shard := range shards {
		for replica := range replicas {
			s.calls.Go(func() {
				if answer, err := askReplica(ctx, number*shards+shard, replica); err == nil {
					answers <- answer
				} else if errors.Is(err, context.Canceled) {
					s.canceled.Add(1)
				}
			})
		}
	}
	sum := 0
	for range shards {
		select {
		case answer := <-answers:
			sum += answer
		case <-ctx.Done():
		}
	}
	return sum
}

func scatter(n int) (float64, error) {
	start := time.Now()
	var total, canceled atomic.Int64
	var working sync.WaitGroup
	for client := range scatterClients {
		working.Go(func() {
			var search searcher
			sum := 0
			for i := client; i < n; i += scatterClients {
				sum += search.query(i)
			}
			total.Add(int64(sum))
			search.calls.Wait()
			canceled.Add(search.canceled.Load())
		})
	}
	working.Wait()
	elapsed := time.Since(start)

	want := 0
	for question := range n * shards {
		want += answerTo(question)
	}
	return harness.Milliseconds(elapsed),
		errors.Join(harness.Check(int(total.Load()), want), harness.Check(int(canceled.Load()), n*shards))
}
