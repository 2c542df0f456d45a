"""What the gateway's test, its demo and the roll-out's rehearsal share: processes on loopback that end with the script."""

import http.client
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path


def eventually(condition, what, seconds=60):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + seconds
    pause = 0.005
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(pause)
        pause = min(pause * 1.2, 0.5)
    return value


def fetch(address, target, method="GET", headers=None, body=None):
    """One request on a connection of its own. The response's `data` is its body."""
    connection = http.client.HTTPConnection(address, timeout=60)
    try:
        connection.request(method, target, body, headers or {})
        response = connection.getresponse()
        response.data = response.read()
        return response
    finally:
        connection.close()


class Process:
    """A child whose output goes to a file. The kernel kills it if the thread that started it ends."""

    def __init__(self, command, log, **options):
        self.log = log
        with open(log, "wb") as output:
            options = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output, **options}
            # In a session of its own, it is stopped by the script and not by Ctrl-C.
            self.child = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *map(str, command)], start_new_session=True, **options
            )

    def output(self):
        return self.log.read_text(errors="replace")

    def says(self, pattern):
        """Waits for the pattern in its output, and returns the match."""

        def match():
            has_ended = self.child.poll() is not None
            found = re.search(pattern, self.output())
            if has_ended and not found:
                raise ChildProcessError(f"{self.log.stem} ended with {self.child.returncode}:\n{self.output()}")
            return found

        return eventually(match, f"{self.log.stem} to say {pattern!r}")

    def stop(self, how=signal.SIGKILL):
        """Returns its exit status."""
        self.child.send_signal(how)
        return self.child.wait(60)


class Stage(ExitStack):
    """A scratch folder, and processes that are killed on leaving it."""

    def __init__(self):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="gateway-")))
        self.started = 0

    def start(self, *command, **options):
        self.started += 1
        process = Process(command, self.folder / f"{Path(command[0]).name}-{self.started}.log", **options)
        self.callback(process.stop)
        return process

    def reserve_port(self):
        """A port that the kernel gives to nobody else. It refuses connections until a server with SO_REUSEADDR takes it."""
        holder = self.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def start_redis(self, port, *more):
        redis = self.start("redis-server", "--bind", "127.0.0.1", "--port", port, "--dir", self.folder, "--save", "", *more)
        redis.says("Ready to accept connections")
        return redis

    def start_gateway(self, program, config, **options):
        """On ports of its choice, which become its `address`, `admin` and `debug`."""
        file = self.folder / f"gateway-{self.started}.toml"
        file.write_text(config)
        ports = [f"--{which}=127.0.0.1:0" for which in ("listen", "admin", "debug")]
        gateway = self.start(program, *ports, file, **options)
        found = gateway.says(r"listening on (\S+), admin on (\S+), debug page at http://(\S+)/debug/weft\n")
        gateway.address, gateway.admin, gateway.debug = found.groups()
        return gateway


def unwind_on_signals():
    """Makes the usual signals leave `with` blocks, quietly."""
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, lambda number, _: sys.exit(128 + number))
