#!/bin/sh
# Usage: test.sh POSTGRES_CLIENT
# Runs the example against a PostgreSQL of its own, on loopback and in a temporary folder.
. "$(dirname "$0")/../common/servers.sh"

client=$(realpath "$1")
programs=$(pg_config --bindir)
cd "$scratch"

# PostgreSQL refuses to run as root.
unprivileged=
if [ "$(id -u)" -eq 0 ]; then
  chown nobody .
  unprivileged="setpriv --reuid=nobody --regid=$(id -g nobody) --clear-groups"
fi

password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
echo "$password" >password
chmod a+r password
$unprivileged "$programs/initdb" -D data -U weft --pwfile=password --auth=password --no-sync >log 2>&1 || fail initdb
choose_port
# shellcheck disable=SC2086 # a list of words
start_server $unprivileged "$programs/postgres" -D data -h 127.0.0.1 -p "$port" -k '' -F
eventually grep -q 'ready to accept connections' log

conninfo="host=127.0.0.1 port=$port user=weft dbname=postgres sslmode=disable gssencmode=disable"
timeout 60 "$client" "$conninfo password=$password" || fail "the example"
status=0
timeout 60 "$client" "$conninfo password=wrong" 2>err || status=$?
[ $status -eq 1 ] && grep -q 'authentication failed' err || fail "a wrong password gave $status: $(cat err)"
stop_server INT
