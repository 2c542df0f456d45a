package main

import (
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"yardstick/internal/harness"
)

const (
	linksPerPage = 8
	fetchLimit   = 1000
)

type page struct {
	number int
	links  []string
}

func addressOf(number int) string { return "/page/" + strconv.Itoa(number) }

func makeSite(n int) map[string]*page {
	pages := map[string]*page{}
	for i := range n {
		made := &page{number: i}
		for link := range linksPerPage {
			target := (2*i + link + 1) % n
			if link >= 2 {
				target = harness.Pick(i*linksPerPage+link, n)
			}
			made.links = append(made.links, addressOf(target))
		}
		pages[addressOf(i)] = made
	}
	return pages
}

type crawl struct {
	pages   map[string]*page
	fetches chan struct{}
	guard   sync.Mutex
	visited map[string]bool
	sum     atomic.Int64
	pending sync.WaitGroup
}

func (c *crawl) visit(address string) {
	if !c.isNew(address) {
		return
	}
	c.pending.Go(func() {
		fetched := c.fetch(address)
		c.sum.Add(int64(fetched.number + 1))
		for _, link := range fetched.links {
			c.visit(link)
		}
	})
}

func (c *crawl) isNew(address string) bool {
	c.guard.Lock()
	defer c.guard.Unlock()
	if c.visited[address] {
		return false
	}
	c.visited[address] = true
	return true
}

func (c *crawl) fetch(address string) *page {
	c.fetches <- struct{}{}
	found := c.pages[address]
	time.Sleep(time.Duration(100+harness.Pick(found.number, 200)) * time.Microsecond)
	<-c.fetches
	return found
}

func crawler(n int) (float64, error) {
	pages := makeSite(n)
	start := time.Now()
	whole := crawl{pages: pages, fetches: make(chan struct{}, fetchLimit), visited: map[string]bool{}}
	whole.visit(addressOf(0))
	whole.pending.Wait()
	return harness.Milliseconds(time.Since(start)), harness.Check(int(whole.sum.Load()), harness.SumBelow(n+1))
}
