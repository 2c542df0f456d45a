#!/bin/sh
# Usage: test.sh PROGRAMS
# Every program passes its own check at a small size, and Go's have the same names and usual sizes.
set -eu

programs=$1

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

in_go=$(sed -n 's/^\t{"\([a-z]*\)", [a-z]*, \([0-9_]*\),.*/\1 \2/p' "$(dirname "$0")/../go/programs/main.go" | tr -d _)
[ "$("$programs" sizes)" = "$in_go" ] || fail "the sizes are not the Go programs'"
names=$("$programs" list)
[ "$names" = "$(echo "$in_go" | cut -d ' ' -f 1)" ] || fail "it lists: $names"

for procs in 1 2 8; do
  for name in $names; do
    output=$(WEFT_MAXPROCS=$procs "$programs" "$name" 960) || fail "$name at $procs processors"
    echo "$output" | paste -s | grep -Eqx "$name [0-9.]+ ms.$name/peak [0-9.]+ MiB" || fail "$name printed: $output"
  done
done
