#!/bin/sh
# Usage: test.sh REDIS_CLIENT
# Runs the example against a Redis of its own, on loopback and in a temporary folder.
. "$(dirname "$0")/../common/servers.sh"

choose_port
start_server redis-server --bind 127.0.0.1 --port "$port" --dir "$scratch" --save ''
eventually grep -q 'Ready to accept connections' "$scratch/log"

timeout 60 "$1" "$port" || fail "the example"
stop_server INT
