package harness

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func NsPerOp(d time.Duration, n int) float64 { return float64(d) / float64(n) }

func Milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// P99Microseconds sorts samples and returns their nearest-rank 99th percentile.
func P99Microseconds(samples []time.Duration) float64 {
	slices.Sort(samples)
	rank := (99*len(samples) + 99) / 100
	return float64(samples[rank-1]) / float64(time.Microsecond)
}

// CPUTime returns the user and system time of all the threads of this process.
func CPUTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// statusBytes returns the sum of some fields of a process's status file.
func statusBytes(pid int, fields ...string) (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	total := 0
	for line := range strings.Lines(string(status)) {
		if words := strings.Fields(line); slices.Contains(fields, words[0]) {
			kib, err := strconv.Atoi(words[1])
			if err != nil {
				return 0, err
			}
			total += kib * 1024
		}
	}
	return total, nil
}

// Footprint returns the bytes of resident memory and page tables of a process.
func Footprint(pid int) (int, error) { return statusBytes(pid, "VmRSS:", "VmPTE:") }

// PeakMebibytes returns the most resident memory that this process has had, and its page tables as they are now.
func PeakMebibytes() (float64, error) {
	bytes, err := statusBytes(os.Getpid(), "VmHWM:", "VmPTE:")
	return float64(bytes) / (1 << 20), err
}

// PrintResult prints "NAME VALUE UNIT", the form of output that compare.py reads, with one decimal.
func PrintResult(name string, value float64, unit string) { PrintDecimals(name, value, unit, 1) }

// PrintDecimals does the same with any number of decimals.
func PrintDecimals(name string, value float64, unit string, decimals int) {
	fmt.Printf("%s %.*f %s\n", name, decimals, value, unit)
}

// PerSecond returns the rate of n events in that time.
func PerSecond(n int, d time.Duration) float64 { return float64(n) / d.Seconds() }

// Pick returns a number below limit that looks random, and is the same for the same seed in every language.
func Pick(seed, limit int) int {
	x := (uint64(seed) + 1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>32) * 0xd6e8feb86659fd93
	return int((x >> 32) * uint64(limit) >> 32)
}

// SumBelow returns 0 + 1 + ... + (n-1).
func SumBelow(n int) int { return n * (n - 1) / 2 }

func Check[T comparable](got, want T) error {
	if got != want {
		return fmt.Errorf("checksum is %v, want %v", got, want)
	}
	return nil
}

func CheckAll(ok []bool) error {
	if i := slices.Index(ok, false); i >= 0 {
		return fmt.Errorf("goroutine %d did not do its work", i)
	}
	return nil
}
