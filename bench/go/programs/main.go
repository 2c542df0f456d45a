// Programs holds ten whole programs. Each follows its namesake in ../../programs, which describes it, step by
// step; change both or neither.
package main

import (
	"os"

	"yardstick/internal/harness"
)

const command = harness.Command("programs PROGRAM [N] | list")

var programs = []harness.Workload{
	{"pipeline", pipeline, 1_000_000, 1, "ms"},
	{"actors", actors, 320_000, tellers, "ms"},
	{"cache", cache, 3_840_000, cacheClients, "ms"},
	{"divide", divide, 50_000_000, 1, "ms"},
	{"crawler", crawler, 50_000, 1, "ms"},
	{"broker", broker, 400_000, publishers, "ms"},
	{"scatter", scatter, 32_000, scatterClients, "ms"},
	{"proxy", proxy, 8_000, proxyClients, "ms"},
	{"builder", builder, 192_000, targets, "ms"},
	{"lockstep", lockstep, 1_280_000, lockstepWorkers, "ms"},
}

func main() {
	if command.Run(programs) {
		peak, err := harness.PeakMebibytes()
		command.Must(err)
		harness.PrintResult(os.Args[1]+"/peak", peak, "MiB")
	}
}
