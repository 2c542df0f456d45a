#!/bin/sh
# Usage: test.sh PACED_LOAD SERVER...
# Each HTTP server answers every request with the greeting, and the client prints its figures.
. "$(dirname "$0")/../../examples/common/servers.sh"

load=$1
shift
for program in "$@"; do
  start_server "$program" http-server 0
  eventually grep -q ' port$' "$scratch/log"
  read -r _ port _ <"$scratch/log"
  timeout 60 "$load" "$port" 8 2000 50 >"$scratch/out" || fail "$program under load"
  [ "$(cut -d' ' -f1 "$scratch/out" | xargs)" = 'p50 p99' ] || fail "it printed: $(cat "$scratch/out")"
  kill "$server"
  wait "$server" || :
  server=
done
