#!/bin/sh
# Usage: test.sh OPERATIONS
# Every operation passes its own check from both callers, and the Go program has the same ones.
set -eu

operations=$1

names=$("$operations" list | sort)
in_go=$(sed -n 's|^\t{"\([^"]*\)", .*|\1|p' "$(dirname "$0")"/../go/operations/*.go | sort)
[ "$names" = "$in_go" ] || { echo "FAILED: the operations are not the Go program's" >&2 && exit 1; }

for procs in 1 2; do
  output=$(WEFT_MAXPROCS=$procs "$operations" all 100)
  for caller in goroutine thread; do
    timed=$(echo "$output" | sed -n "s|^$caller/\([^ ]*\) [0-9]*\.[0-9][0-9] ns/op$|\1|p" | sort)
    [ "$timed" = "$names" ] || { echo "FAILED: at $procs processors it printed: $output" >&2 && exit 1; }
  done
done
