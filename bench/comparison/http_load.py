"""The ways to load an HTTP server. Each public method is a measure for results.Run, whose command is a server's."""

import contextlib
import functools
import pathlib
import subprocess
import tempfile
import time

from .results import printed_figures
from .servers import as_load, serving

SCRIPT = pathlib.Path(__file__).parent.parent / "http" / "load.lua"
PER_CPU = "requests per CPU second"
PER_SECOND = "requests per second"


def cpu_seconds(pid):
    """The time on the process's CPU clock, whose id is what clock_getcpuclockid computes."""
    return time.clock_gettime(~pid << 3 | 2)


class HttpLoad:
    def __init__(self, setup):
        self.setup = setup
        self.seconds = setup.options.seconds
        self.rate = setup.options.rate

    def server_command(self, runtime):
        return [self.setup.path(runtime, "epoll-http" if runtime == "epoll" else "yardstick"), "http-server"]

    @functools.cached_property
    def _certificate(self):
        """With its key, in a file that lasts as long as this object."""
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=bench"
        names = ["-addext", "subjectAltName=IP:127.0.0.1"]
        pem = tempfile.NamedTemporaryFile(suffix=".pem")
        subprocess.run(command.split() + names, check=True, stdout=pem, stderr=subprocess.DEVNULL)
        return pem

    @contextlib.contextmanager
    def _site(self, command, environment, tls):
        if tls:
            environment = environment | {"YARDSTICK_PEM": self._certificate.name}
        # Go logs each handshake that the end of a run cuts short.
        with serving(command, environment, subprocess.DEVNULL if tls else None) as server:
            yield server, f"{'https' if tls else 'http'}://127.0.0.1:{server.port}"

    def throughput(self, command, environment, limit, connections=64, depth=1, path="/", upload=0, tls=False):
        with self._site(command, environment, tls) as (server, url):
            wrk = ["wrk", "-t1", f"-c{connections}", f"-d{self.seconds}s", "-s", SCRIPT, url + path, depth, upload]
            load, settings = as_load(wrk)
            before = cpu_seconds(server.pid)
            output = subprocess.check_output(load, env=settings, text=True, timeout=limit + self.seconds)
            used = cpu_seconds(server.pid) - before
        requests, microseconds, failed = map(int, output.split()[-3:])
        if failed or not requests:
            raise subprocess.SubprocessError(f"it answered {requests} requests, and {failed} failed")
        return [(PER_CPU, requests / used, "1/s"), (PER_SECOND, requests * 1e6 / microseconds, "1/s")]

    def latency(self, command, environment, limit):
        if not self.rate:
            _, (_, reached, _) = self.throughput(self.server_command("go"), environment, limit)
            self.rate = round(reached / 2)
        with serving(command, environment) as server:
            load = [self.setup.path("weft", "paced-load"), server.port, 64, self.rate, 1000 * self.seconds]
            figures = printed_figures(*as_load(load), limit + 2 * self.seconds)
        return [(f"{name} {unit} at {self.rate:,}/s", value, unit) for name, value, unit in figures]

    def idle(self, command, _environment, limit):
        load = [self.setup.path("go", "yardstick"), "idleconns"]
        [(_, size, unit)] = printed_figures(*as_load(load, YARDSTICK_SERVER=command[0]), limit)
        return [("bytes a connection", size, unit)]

    def client(self, command, environment, limit, tls=False):
        """Here the command is a client's, and the server is weft's."""
        with self._site(self.server_command("weft"), environment, tls) as (_, url):
            trusted = [self._certificate.name] if tls else []
            load = [*command, url + "/", 64, self.seconds, *trusted]
            rate, per_cpu = printed_figures(*as_load(load), limit + self.seconds)
        return [(PER_CPU, *per_cpu[1:]), (PER_SECOND, *rate[1:])]
