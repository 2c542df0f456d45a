package main

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"yardstick/internal/harness"
)

const (
	cacheClients   = 64
	keys           = 10_000
	evictionPeriod = 32
)

func keyOf(i int) int         { return harness.Pick(2*i, 1+harness.Pick(2*i+1, keys)) }
func storedValue(key int) int { return harness.Pick(key, 1_000_000) }

type shard struct {
	sync.RWMutex
	values map[int]int
}

type load struct {
	first sync.Once
	value int
}

type readThrough struct {
	shards      [16]shard
	loadsGuard  sync.Mutex
	loads       map[int]*load
	connections chan struct{}
}

func newReadThrough() *readThrough {
	c := &readThrough{loads: map[int]*load{}, connections: make(chan struct{}, 8)}
	for i := range c.shards {
		c.shards[i].values = map[int]int{}
	}
	return c
}

func (c *readThrough) get(key int) int {
	if value, ok := c.find(key); ok {
		return value
	}
	shared := c.joinLoad(key)
	shared.first.Do(func() { shared.value = c.fill(key) })
	return shared.value
}

func (c *readThrough) evict(key int) {
	home := c.shardOf(key)
	home.Lock()
	defer home.Unlock()
	delete(home.values, key)
}

func (c *readThrough) shardOf(key int) *shard { return &c.shards[key%len(c.shards)] }

func (c *readThrough) find(key int) (int, bool) {
	home := c.shardOf(key)
	home.RLock()
	defer home.RUnlock()
	value, ok := home.values[key]
	return value, ok
}

func (c *readThrough) joinLoad(key int) *load {
	c.loadsGuard.Lock()
	defer c.loadsGuard.Unlock()
	current := c.loads[key]
	if current == nil {
		current = new(load)
		c.loads[key] = current
	}
	return current
}

func (c *readThrough) fill(key int) int {
	c.connections <- struct{}{}
	runtime.Gosched() // stands for the round trip to the store
	value := storedValue(key)
	<-c.connections
	home := c.shardOf(key)
	home.Lock()
	home.values[key] = value
	home.Unlock()
	c.loadsGuard.Lock()
	defer c.loadsGuard.Unlock()
	delete(c.loads, key)
	return value
}

func cache(n int) (float64, error) {
	start := time.Now()
	values := newReadThrough()
	share := n / cacheClients
	var total atomic.Int64
	var working sync.WaitGroup
	for client := range cacheClients {
		working.Go(func() {
			sum := 0
			for i := client * share; i < (client+1)*share; i++ {
				key := keyOf(i)
				sum += values.get(key)
				if i%evictionPeriod == 0 {
					values.evict(key)
				}
			}
			total.Add(int64(sum))
		})
	}
	working.Wait()
	elapsed := time.Since(start)

	want := 0
	for i := range n {
		want += storedValue(keyOf(i))
	}
	return harness.Milliseconds(elapsed), harness.Check(int(total.Load()), want)
}
