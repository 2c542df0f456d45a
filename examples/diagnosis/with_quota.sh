#!/bin/sh
# Usage: with_quota.sh COMMAND...
# Runs the command in a cgroup of its own, with a tenth of a CPU. Exits with 77 where no such cgroup may be made.
set -u
if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
  group=/sys/fs/cgroup/weft-test-$$ limit=cpu.max
else
  group=/sys/fs/cgroup/cpu/weft-test-$$ limit=cpu.cfs_quota_us
fi
mkdir "$group" 2>/dev/null || exit 77
trap 'rmdir "$group"' EXIT
{ [ -e "$group/$limit" ] && echo 10000 >"$group/$limit"; } || exit 77
sh -c 'echo $$ >"$0/cgroup.procs" || exit 77; exec "$@"' "$group" "$@"
