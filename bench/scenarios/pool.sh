#!/bin/sh
# Usage: pool.sh SCENARIO_POOL
# Runs the scenario against a PostgreSQL of its own, and exits with the scenario's status.
. "$(dirname "$0")/../../examples/common/servers.sh"
. "$(dirname "$0")/../../examples/common/postgres.sh"

scenario=$(realpath "$1")
start_postgres
PGPASSWORD=$password timeout 40 "$scenario" "$conninfo"
