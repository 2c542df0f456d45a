#!/bin/sh
# Usage: test.sh ECHO_LOAD SERVER...
# Each echo server returns small and large messages intact, and the client prints its figures.
. "$(dirname "$0")/../../examples/common/servers.sh"

load=$1
shift
for program in "$@"; do
  start_server "$program" echo-server 0
  eventually grep -q ' port$' "$scratch/log"
  read -r _ port _ <"$scratch/log"
  for bytes in 64 4096 65536; do
    timeout 60 "$load" "$port" "$server" 16 $bytes 50 >"$scratch/out" || fail "$program with $bytes bytes"
    [ "$(cut -d' ' -f1 "$scratch/out" | xargs)" = 'rate cpu user p50 p99' ] || fail "it printed: $(cat "$scratch/out")"
  done
  kill "$server"
  wait "$server" || :
  server=
done
