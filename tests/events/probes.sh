#!/bin/sh
# probes.sh notes LIBRARY PROGRAM: every static probe is there, and all share the runtime's semaphore.
# probes.sh scripts LIBRARY PROGRAM: the bpftrace scripts attribute the program's waits. 77 if bpftrace cannot run here.
set -eu

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

# holder LIBRARY PROGRAM: the file that has the runtime's code.
holder() {
  case $1 in
    *.a) echo "$2" ;;
    *) echo "$1" ;;
  esac
}

check_notes() {
  notes=$(readelf --notes "$1")
  semaphore=$(readelf --wide --symbols "$1" | awk '$8 == "weft_listeners" { print $2; exit }')
  for probe in start switch park ready yield end steal handoff; do
    echo "$notes" | grep -A1 -x " *Name: $probe" | grep -q "Semaphore: 0x$semaphore\$" ||
      fail "no probe $probe with the semaphore $semaphore; is <sys/sdt.h> installed?" "$notes"
  done
}

# trace SCRIPT PATTERN...: the script prints a line for each pattern.
trace() {
  script=$1
  shift
  output=$(timeout 100 bpftrace -c "$program waits" "$folder/$script" "$runtime" 2>&1) || fail "$output"
  for pattern in "$@"; do
    echo "$output" | grep -Eq "$pattern" || fail "$script printed nothing like $pattern" "$output"
  done
}

program=$3
runtime=$(holder "$2" "$program")
if [ "$1" = notes ]; then
  check_notes "$runtime"
  exit
fi

folder=$(dirname "$0")/../../tools/bpftrace
if ! refusal=$(timeout 60 bpftrace -e 'tracepoint:sched:sched_switch, tracepoint:sock:sk_data_ready { exit(); }' 2>&1); then
  echo "bpftrace cannot trace this kernel: $refusal"
  exit 77
fi

# The program's waits each add up to 0.2 s. Leak checking does not work under a tracer.
export ASAN_OPTIONS=detect_leaks=0
long='\]: [0-9]{5,}$'
trace offcpu.bt "reader, IO wait$long" "receiver, chan receive$long" "sleeper, sleep$long" \
  "blocker, blocked in kernel$long" "sleeper, runnable"
trace netwait.bt "reader, peer$long" "reader, poller" "reader, run queue"
trace sched.bt '^@started\[reader\]: 1$' '^@handoffs\[[0-9]+\]: 10$' '^@stolen\[[01], [01]\]: [1-9]'
