// Package harness has the command line, the measuring and the checks that the Go benchmarks share.
package harness

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A Workload runs at size n and returns its cost, or an error if it computed the wrong answer.
type Workload struct {
	Name     string
	Run      func(n int) (float64, error)
	DefaultN int
	Step     int // n must be a multiple of this
	Unit     string
}

// A Command is a program's name, followed by the arguments that it takes.
type Command string

// Arguments returns the first argument and the one that may follow it.
func (c Command) Arguments() (string, []string) {
	if len(os.Args) < 2 || len(os.Args) > 3 {
		c.Refuse("wrong number of arguments")
	}
	return os.Args[1], os.Args[2:]
}

// Size returns the size that args give, or else fallback.
func (c Command) Size(args []string, fallback, step int) int {
	if len(args) == 0 {
		return fallback
	}
	return c.Number(args[0], step)
}

// Number returns the positive multiple of step that text gives.
func (c Command) Number(text string, step int) int {
	n, err := strconv.Atoi(text)
	if err != nil || n <= 0 || n%step != 0 {
		c.Refuse(fmt.Sprintf("N must be a positive multiple of %d", step))
	}
	return n
}

// Run does `list` or `WORKLOAD [N]`, and reports whether a workload ran.
func (c Command) Run(workloads []Workload) bool {
	name, args := c.Arguments()
	if name == "list" {
		for _, w := range workloads {
			fmt.Println(w.Name)
		}
		return false
	}
	i := slices.IndexFunc(workloads, func(w Workload) bool { return w.Name == name })
	if i < 0 {
		c.Refuse("unknown workload " + strconv.Quote(name))
	}
	w := workloads[i]
	value, err := w.Run(c.Size(args, w.DefaultN, w.Step))
	c.Must(err)
	PrintResult(name, value, w.Unit)
	return true
}

// Must exits with status 1 if there is an error.
func (c Command) Must(err error) {
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", c.name(), err)
		os.Exit(1)
	}
}

// Refuse exits with status 2, for a bad command line.
func (c Command) Refuse(problem string) {
	fmt.Fprintf(os.Stderr, "%s: %s\nusage: %s\n", c.name(), problem, c)
	os.Exit(2)
}

func (c Command) name() string { return strings.Fields(string(c))[0] }
