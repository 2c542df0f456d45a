# What the tests of the network examples share: a scratch folder, and background processes that end with the script.
set -eu
export LC_ALL=C

scratch=$(mktemp -d)
server=
clients=
# shellcheck disable=SC2086 # lists of words
trap 'kill -INT $server 2>/dev/null || :; kill $clients 2>/dev/null || :; wait; rm -rf "$scratch"' EXIT
trap 'exit 1' INT TERM

fail() {
  echo "FAILED: $*" >&2
  cat "$scratch/log" >&2
  exit 1
}

# eventually COMMAND...: waits up to 30 s for the command to succeed.
eventually() {
  tries=0
  until "$@" >/dev/null 2>&1; do
    [ $((tries += 1)) -lt 1500 ] || fail "never true: $*"
    sleep 0.02
  done
}

# start_server COMMAND...: it gets two minutes at most, and its output goes to the log.
start_server() {
  : >"$scratch/log"
  timeout --foreground -k 10 120 "$@" >>"$scratch/log" 2>&1 &
  server=$!
}

# start_example PROGRAM: starts it on a port of its choice, and sets `port`.
start_example() {
  start_server "$1" 127.0.0.1:0
  eventually grep -q '^listening on ' "$scratch/log"
  port=$(sed -n 's/^listening on 127.0.0.1://p' "$scratch/log")
}

# stop_server SIGNAL: the server must exit with 0.
stop_server() {
  kill "-$1" "$server"
  wait "$server" || fail "the server exited with $? on SIG$1"
  server=
}

# connect NAME DESCRIPTOR: a client that sends what is written to the descriptor, and keeps what it gets in NAME.
connect() {
  mkfifo "$scratch/$1.in"
  timeout 120 nc 127.0.0.1 "$port" >"$scratch/$1" <"$scratch/$1.in" &
  clients="$clients $!"
  eval "exec $2>\"\$scratch/$1.in\""
}

# hears NAME LINE
hears() {
  eventually grep -qxF -- "$2" "$scratch/$1"
}

# Sets `port` for a server that cannot choose its own. It is below those that the kernel hands out, and no socket has it.
choose_port() {
  port=$((20000 + $$ % 10000))
  while grep -q ":$(printf %04X $port) " /proc/net/tcp*; do port=$((port + 1)); done
}
