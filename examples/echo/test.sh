#!/bin/sh
# Usage: test.sh ECHO_SERVER
# Talks to the server with nc, and stops it with each signal while a client is connected.
. "$(dirname "$0")/../common/servers.sh"

seq 500000 >"$scratch/sent"
for signal in INT TERM; do
  start_example "$1"
  connect $signal 3
  echo hello >&3
  hears $signal hello
  timeout 60 nc -N 127.0.0.1 "$port" <"$scratch/sent" | cmp - "$scratch/sent" || fail "the echo differs"

  status=0
  timeout 60 "$1" "127.0.0.1:$port" 2>"$scratch/err" || status=$?
  [ $status -eq 1 ] && grep -q 'in use' "$scratch/err" || fail "a second server on the port exited with $status"

  stop_server $signal
  hears log stopped
done
