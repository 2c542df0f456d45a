#!/bin/sh
# Usage: test.sh POSTGRES_CLIENT
# Runs the example against a PostgreSQL of its own, on loopback and in a temporary folder.
. "$(dirname "$0")/../common/servers.sh"
. "$(dirname "$0")/../common/postgres.sh"

client=$(realpath "$1")
start_postgres

timeout 60 "$client" "$conninfo password=$password" || fail "the example"
status=0
timeout 60 "$client" "$conninfo password=wrong" 2>err || status=$?
[ $status -eq 1 ] && grep -q 'authentication failed' err || fail "a wrong password gave $status: $(cat err)"
stop_server INT
