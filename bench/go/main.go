// Yardstick measures Go's runtime on the workloads that weft is compared on.
// ../README.md specifies them.
package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
)

// A workload runs at size n and returns its cost, or an error if it computed the wrong answer.
type workload struct {
	name     string
	run      func(n int) (float64, error)
	defaultN int
	step     int // n must be a multiple of this
	unit     string
}

var workloads = []workload{
	{"spawn", spawn, 1_000_000, 1, "ns/op"},
	{"skynet", skynet, 1_000_000, 1, "ms"},
	{"yield", yield, 5_000_000, yielders, "ns/op"},
	{"fanout", fanout, 200_000, fanoutWidth, "ns/op"},
	{"pingpong", pingpong, 2_000_000, 1, "ns/op"},
	{"lockedpingpong", lockedPingpong, 20_000, 1, "ns/op"},
	{"ring", ring, 4_000_000, ringSize, "ns/op"},
	{"spsc", spsc, 10_000_000, 1, "ns/op"},
	{"mpmc", mpmc, 8_000_000, 4, "ns/op"},
	{"select4", select4, 4_000_000, 4, "ns/op"},
	{"mutex", mutex, 32_000_000, contenders, "ns/op"},
	{"sleep", sleep, 100_000, 1, "cpu-ns/op"},
	{"timeout", timeout, 2_000_000, 1, "ns/op"},
	{"context", withTimeout, 2_000_000, 1, "ns/op"},
	{"sleeplate", sleepLate, 1_000, 1, "us"},
	{"hoglate", hogLate, 1_000, 1, "us"},
	{"blocking", blocking, 200, 1, "ms"},
	{"parked", parked, 100_000, 1, "bytes"},
	{"idleconns", idleConns, 9_000, 1, "bytes"},
}

func main() {
	if len(os.Args) < 2 || len(os.Args) > 3 {
		usage("wrong number of arguments")
	}
	name, args := os.Args[1], os.Args[2:]
	var err error
	switch name {
	case "list":
		for _, w := range workloads {
			fmt.Println(w.name)
		}
	case "echo-server":
		err = serve(name, parsePort(args), serveEcho)
	case "http-server":
		err = serve(name, parsePort(args), serveHello)
	default:
		err = measure(name, args)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "yardstick: %s: %v\n", name, err)
		os.Exit(1)
	}
}

func measure(name string, args []string) error {
	i := slices.IndexFunc(workloads, func(w workload) bool { return w.name == name })
	if i < 0 {
		usage("unknown workload " + strconv.Quote(name))
	}
	w := workloads[i]
	n := w.defaultN
	if len(args) > 0 {
		var err error
		if n, err = strconv.Atoi(args[0]); err != nil || n <= 0 || n%w.step != 0 {
			usage(fmt.Sprintf("N must be a positive multiple of %d", w.step))
		}
	}
	value, err := w.run(n)
	if err != nil {
		return err
	}
	fmt.Printf("%s %.1f %s\n", w.name, value, w.unit)
	return nil
}

func parsePort(args []string) uint16 {
	if len(args) == 0 {
		usage("PORT is missing")
	}
	port, err := strconv.ParseUint(args[0], 10, 16)
	if err != nil {
		usage("PORT must be between 0 and 65535")
	}
	return uint16(port)
}

func usage(problem string) {
	fmt.Fprintf(os.Stderr, "yardstick: %s\nusage: yardstick WORKLOAD [N] | list | echo-server PORT | http-server PORT\n", problem)
	os.Exit(2)
}
