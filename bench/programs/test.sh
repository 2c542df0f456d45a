#!/bin/sh
# Usage: test.sh PROGRAMS
# Every program passes its own check at a small size, and Go's have the same names and usual sizes.
set -eu

programs=$1
here=$(dirname "$0")

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

sizes() { tr -d "_'" | sed -n 's/^[[:space:]]*{"\([a-z]*\)", \([a-z]*, \)\{0,1\}\([0-9]\{1,\}\),.*/\1 \3/p'; }
ours=$(sizes <"$here/main.cpp")
[ "$ours" = "$(sizes <"$here/../go/programs/main.go")" ] || fail "the sizes are not the Go programs'"
names=$("$programs" list)
[ "$names" = "$(echo "$ours" | cut -d ' ' -f 1)" ] || fail "it lists: $names"

for procs in 1 2 8; do
  for name in $names; do
    output=$(WEFT_MAXPROCS=$procs "$programs" "$name" 960) || fail "$name at $procs processors"
    echo "$output" | paste -s | grep -Eqx "$name [0-9.]+ ms.$name/peak [0-9.]+ MiB" || fail "$name printed: $output"
  done
done
