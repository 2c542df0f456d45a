#!/bin/sh
# Usage: test.sh YARDSTICK
# Every workload passes its own check at a small size, and the command line is the Go program's.
set -eu

yardstick=$1

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

names=$("$yardstick" list)
in_go=$(sed -n 's/^\t{"\([a-z0-9]*\)", .*/\1/p' "$(dirname "$0")/go/main.go" | grep -vx idleconns)
[ "$names" = "$in_go" ] || fail "the workloads are not the Go program's: $names"

for procs in 1 2; do
  for name in $names; do
    case $name in
      sleeplate | blocking) n=20 ;;
      *) n=1000 ;;
    esac
    line=$(WEFT_MAXPROCS=$procs "$yardstick" "$name" $n) || fail "$name at $procs processors"
    echo "$line" | grep -Eqx "$name -?[0-9]+\.[0-9] [a-z/-]+" || fail "$name printed: $line"
  done
done

for arguments in '' nonsense 'spawn 0' 'spawn 1x' 'spawn 1 2' 'ring 1500' 'skynet 20'; do
  status=0
  # shellcheck disable=SC2086 # a list of words
  line=$("$yardstick" $arguments 2>/dev/null) || status=$?
  [ "$status:$line" = 2: ] || fail "'$arguments' exited with $status and printed: $line"
done
