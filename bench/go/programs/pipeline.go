package main

import (
	"strconv"
	"strings"
	"sync"
	"time"

	"yardstick/internal/harness"
)

const (
	parsers         = 4
	aggregators     = 4
	pipelineBacklog = 64
	paths           = 500
)

var levels = [...]string{"DEBUG", "INFO", "WARN", "ERROR"}

type record struct {
	debug bool
	path  string
	bytes int
}

func levelOf(i int) string { return levels[harness.Pick(3*i, len(levels))] }
func pathOf(i int) int     { return harness.Pick(3*i+1, paths) }
func bytesOf(i int) int    { return harness.Pick(3*i+2, 10_000) }

func formatLine(i int) string {
	line := append(make([]byte, 0, 32), levelOf(i)...)
	line = strconv.AppendInt(append(line, " /items/"...), int64(pathOf(i)), 10)
	line = strconv.AppendInt(append(line, ' '), int64(bytesOf(i)), 10)
	return string(line)
}

func parse(line string) record {
	level, rest, _ := strings.Cut(line, " ")
	path, size, _ := strings.Cut(rest, " ")
	bytes, _ := strconv.Atoi(size)
	return record{level == "DEBUG", path, bytes}
}

func checkTotals(n int, sums []map[string]int) error {
	want := map[int]int{}
	for i := range n {
		if levelOf(i) != "DEBUG" {
			want[pathOf(i)] += bytesOf(i)
		}
	}
	seen := 0
	for _, part := range sums {
		seen += len(part)
		for path, bytes := range part {
			number, _ := strconv.Atoi(strings.TrimPrefix(path, "/items/"))
			if err := harness.Check(bytes, want[number]); err != nil {
				return err
			}
		}
	}
	return harness.Check(seen, len(want))
}

func pipeline(n int) (float64, error) {
	start := time.Now()
	lines := make(chan string, pipelineBacklog)
	go func() {
		for i := range n {
			lines <- formatLine(i)
		}
		close(lines)
	}()

	records := make(chan record, pipelineBacklog)
	go func() {
		var parsing sync.WaitGroup
		for range parsers {
			parsing.Go(func() {
				for line := range lines {
					records <- parse(line)
				}
			})
		}
		parsing.Wait()
		close(records)
	}()

	var routes []chan record
	var sums []map[string]int
	var aggregating sync.WaitGroup
	for range aggregators {
		route, sum := make(chan record, pipelineBacklog), map[string]int{}
		routes, sums = append(routes, route), append(sums, sum)
		aggregating.Go(func() {
			for each := range route {
				sum[each.path] += each.bytes
			}
		})
	}

	for each := range records {
		if !each.debug {
			routes[each.path[len(each.path)-1]%aggregators] <- each
		}
	}
	for _, route := range routes {
		close(route)
	}
	aggregating.Wait()
	elapsed := time.Since(start)
	return harness.Milliseconds(elapsed), checkTotals(n, sums)
}
