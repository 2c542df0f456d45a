#!/usr/bin/env python3
"""Usage: demo.py FOLDER

Runs gateway.toml under load on loopback for 20 s, while a back end is killed and comes back. FOLDER has the programs
of the target gateway-demo. The exit status is 0 if no request failed.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

sys.dont_write_bytecode = True
from harness import Stage, unwind_on_signals

KILL_AT, RETURN_AT, END_AT = 5, 10, 20


def demonstrate(stage, programs):
    ports = {name: stage.reserve_port() for name in ("a", "b", "redis")}

    def start_backend(name):
        backend = stage.start(programs / "gateway-backend", name, f"127.0.0.1:{ports[name]}")
        backend.says("listening on")
        return backend

    stage.start_redis(ports["redis"])
    first = start_backend("a")
    start_backend("b")
    config = Path(__file__).with_name("gateway.toml").read_text()
    for usual, name in ((8081, "a"), (8082, "b"), (6379, "redis")):
        config = config.replace(f':{usual}"', f':{ports[name]}"')
    # The file's dedicated group needs a second processor.
    environment = {"WEFT_MAXPROCS": str(max(2, len(os.sched_getaffinity(0)))), **os.environ}
    gateway = stage.start_gateway(programs / "gateway", config, env=environment)

    print(f"Gateway     http://{gateway.address}/  (back ends a and b, weighted 3 to 1, and Redis)")
    print(f"Metrics     http://{gateway.admin}/metrics")
    print(f"Debug page  http://{gateway.debug}/debug/weft\n")
    load = stage.start(programs / "gateway-load", f"http://{gateway.address}", stdout=subprocess.PIPE, text=True)
    for second, line in enumerate(load.child.stdout):
        print(line, end="")
        if second == KILL_AT:
            first.stop()
            print("-- back end a is killed")
        elif second == RETURN_AT:
            start_backend("a")
            print("-- back end a is back; the gateway's next probe will find it")
        elif second == END_AT:
            break

    statuses = [each.stop(signal.SIGINT) for each in (load, gateway)]
    if any(statuses):
        sys.exit(f"\nThe load exited with {statuses[0]}, and the gateway with {statuses[1]}:\n{gateway.output()}")
    print("\nNo request failed.")


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1], "gateway-load").is_file():
        sys.exit(__doc__)
    sys.stdout.reconfigure(line_buffering=True)
    unwind_on_signals()
    with Stage() as stage:
        demonstrate(stage, Path(sys.argv[1]).resolve())
