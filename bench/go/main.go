// Yardstick measures Go's runtime on the workloads that weft is compared on.
// ../README.md specifies them.
package main

import (
	"strconv"

	"yardstick/internal/harness"
)

const command = harness.Command("yardstick WORKLOAD [N] | list | echo-server PORT | http-server PORT")

var workloads = []harness.Workload{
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
	switch name, args := command.Arguments(); name {
	case "echo-server":
		command.Must(serve(name, parsePort(args), serveEcho))
	case "http-server":
		command.Must(serve(name, parsePort(args), serveHello))
	default:
		command.Run(workloads)
	}
}

func parsePort(args []string) uint16 {
	if len(args) == 0 {
		command.Refuse("PORT is missing")
	}
	port, err := strconv.ParseUint(args[0], 10, 16)
	if err != nil {
		command.Refuse("PORT must be between 0 and 65535")
	}
	return uint16(port)
}
