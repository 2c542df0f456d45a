#!/bin/sh
# Usage: test.sh HELLO_HTTP
# Talks to the server with curl, and stops it in the middle of a response.
. "$(dirname "$0")/../common/servers.sh"

get() {
  timeout 60 curl -q -sSN --noproxy '*' "http://127.0.0.1:$port$1"
}

start_example "$1"
[ "$(get /hello/Ada%20L)" = 'Hello, Ada L!' ] || fail "the greeting differs"
[ "$(get /missing)" = '404 Not Found' ] || fail "a missing page was found"
hears log '404 /missing'

get /countdown >"$scratch/countdown" &
clients=$!
hears countdown 3
stop_server TERM
hears countdown liftoff
