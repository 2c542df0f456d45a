#!/bin/sh
# Usage: test.sh CHAT_SERVER
# Chats with nc, beside a client that never reads, and stops the server with SIGINT.
. "$(dirname "$0")/../common/servers.sh"

start_example "$1"
connect first 3
hears first '* guest1 joined'
connect second 4
hears first '* guest2 joined'

printf 'hello\r\n' >&3
hears second 'guest1: hello'
printf '%05000d\n\033[2Jafter\n' 0 >&4
hears second '* that line was too long'
hears first 'guest2: ?[2Jafter'

printf 'no end of line' | timeout 60 nc -N 127.0.0.1 "$port" >/dev/null
hears first 'guest3: no end of line'
hears first '* guest3 left'

# Nothing reads what this client gets. The others go on until its buffers are full and it is dropped.
mkfifo "$scratch/stuck"
exec 5<>"$scratch/stuck"
connect stuck 6
hears first '* guest4 joined'
round=0
until grep -qxF '* guest4 left' "$scratch/first"; do
  [ $((round += 1)) -le 500 ] || fail "the client that does not read was kept"
  seq -f '%01000g' 200 >&3
  echo "round $round" >&3
  hears first "guest1: round $round"
  hears second "guest1: round $round"
done
[ "$(grep -c '^guest1: 0' "$scratch/second")" -eq $((round * 200)) ] || fail "a client that reads missed lines"

stop_server INT
hears first '* the server is stopping'
hears second '* the server is stopping'
