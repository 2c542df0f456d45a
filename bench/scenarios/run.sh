#!/bin/sh
# Usage: bench/scenarios/run.sh PROGRAMS GO_PROGRAM [NAME...]
# Runs the scenarios that are named, or all. PROGRAMS is the folder of scenario-*, and GO_PROGRAM is built from
# bench/go/scenarios. Fails if any misses a target.
set -u
[ $# -ge 2 ] || { sed -n '2,4s/^# //p' "$0" >&2; exit 2; }
programs=$1
go_program=$2
shift 2
[ $# -gt 0 ] || set -- priority group realtime overload pool backends elastic hot_lock

run() {
  program=$programs/scenario-$1
  case $1 in
    priority | realtime) figure=$(timeout 60 "$go_program" "$1") && timeout 60 "$program" "$figure" ;;
    group) timeout 60 "$program" "$go_program" ;;
    pool) sh "$(dirname "$0")/pool.sh" "$program" ;;
    *) timeout 60 "$program" ;;
  esac
}

missed=
for name; do
  echo "== $name"
  run "$name" || missed="$missed $name"
done
[ -z "$missed" ] || { echo "missed:$missed" >&2; exit 1; }
