#!/usr/bin/env python3
"""Loads weft's and Go's HTTP servers and clients in turn, on a core each, and prints the medians as Markdown.

`make bench-http` builds the programs and then runs this. Progress goes to standard error.
"""

import argparse
import collections
import contextlib
import functools
import itertools
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

import compare
import compare_net
import tables
from results import untuned

SCRIPT = pathlib.Path(__file__).parent / "http" / "load.lua"
Server = collections.namedtuple("Server", "pid port url")


def cpu_seconds(pid):
    """The time on the process's CPU clock, whose id is what clock_getcpuclockid computes."""
    return time.clock_gettime(~pid << 3 | 2)


class Bench:
    """Each public method makes one run of one runtime, and returns its figures by title."""

    def __init__(self, options, folder):
        self.options = options
        self.cpus = compare_net.prepare_machine()
        self.servers = {
            "weft": options.cpp_dir / "yardstick",
            "Go": options.go_dir / "yardstick",
            "epoll": options.cpp_dir / "epoll-http",
        }
        self.clients = {"weft": options.cpp_dir / "http_client" / "http-client", "Go": options.go_dir / "httpclient"}
        self.pem = pathlib.Path(folder) / "localhost.pem"

    def _certificate(self):
        if not self.pem.exists():
            command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=bench"
            names = ["-addext", "subjectAltName=IP:127.0.0.1"]
            self.pem.write_bytes(subprocess.run(command.split() + names, check=True, capture_output=True).stdout)
        return self.pem

    @contextlib.contextmanager
    def _serving(self, runtime, tls=False, tool=""):
        environment = untuned(YARDSTICK_PEM=str(self._certificate()) if tls else "", YARDSTICK_TOOL=tool)
        command = compare_net.pinned(self.cpus[0], self.servers[runtime], "http-server", 0)
        # Go logs each handshake that the end of a run cuts short.
        errors = subprocess.DEVNULL if tls else None
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True) as process:
            try:
                port = process.stdout.readline().split()[1]
                yield Server(process.pid, port, f"{'https' if tls else 'http'}://127.0.0.1:{port}")
            finally:
                process.kill()

    def _load(self, *command, **settings):
        """Runs a program on the other core, and returns the words of its lines."""
        command = compare_net.pinned(self.cpus[1], *command)
        limit = 60 + 2 * self.options.seconds
        output = subprocess.check_output(command, env=untuned(**settings), text=True, timeout=limit)
        return [line.split() for line in output.splitlines()]

    def throughput(self, runtime, connections=64, depth=1, path="/", upload=0, tls=False, tool=""):
        with self._serving(runtime, tls, tool) as server:
            before = cpu_seconds(server.pid)
            settings = ["-t1", f"-c{connections}", f"-d{self.options.seconds}s", "-s", SCRIPT]
            result = self._load("wrk", *settings, server.url + path, depth, upload)[-1]
            used = cpu_seconds(server.pid) - before
        requests, microseconds, failed = map(int, result[1:])
        if failed or not requests:
            sys.exit(f"compare_http.py: {runtime} answered {requests} requests, and {failed} failed")
        return {"requests per CPU second": requests / used, "requests per second": requests * 1e6 / microseconds}

    def diagnostic(self, runtime, tool):
        without, watched = (self.throughput(runtime, tool=each)["requests per CPU second"] for each in ("", tool))
        return {"CPU time for a request, % of that without": 100 * without / watched}

    @functools.cached_property
    def _rate(self):
        return self.options.rate or round(self.throughput("Go")["requests per second"] / 2)

    def latency(self, runtime):
        rate = self._rate
        with self._serving(runtime) as server:
            lines = self._load(self.options.cpp_dir / "paced-load", server.port, 64, rate, 1000 * self.options.seconds)
        return {f"{name} us at {rate:,}/s": float(value) for name, value, _ in lines}

    def idle(self, runtime):
        lines = self._load(self.servers["Go"], "idleconns", YARDSTICK_SERVER=str(self.servers[runtime]))
        return {"bytes a connection": float(lines[0][1])}

    def client(self, runtime, tls=False):
        with self._serving("weft", tls) as server:
            trusted = [self._certificate()] if tls else []
            lines = self._load(self.clients[runtime], server.url + "/", 64, self.options.seconds, *trusted)
        figures = {name: float(value) for name, value, _ in lines}
        return {"requests per CPU second": figures["client/per_cpu"], "requests per second": figures["client/rate"]}


BOTH = ("weft", "Go")
WITH_FLOOR = (*BOTH, "epoll")

# What runs, on which runtimes, with which arguments.
CASES = {
    "plain": (Bench.throughput, WITH_FLOOR, {}),
    "pipelined": (Bench.throughput, BOTH, {"depth": 16}),
    "latency": (Bench.latency, WITH_FLOOR, {}),
    "idle": (Bench.idle, BOTH, {}),
    "tls": (Bench.throughput, BOTH, {"tls": True}),
    "download": (Bench.throughput, BOTH, {"connections": 16, "path": "/large"}),
    "upload": (Bench.throughput, BOTH, {"connections": 16, "upload": 1 << 20}),
    "tls-download": (Bench.throughput, BOTH, {"connections": 16, "path": "/large", "tls": True}),
    "crowd": (Bench.throughput, BOTH, {"connections": 5000}),
    "client": (Bench.client, BOTH, {}),
    "tls-client": (Bench.client, BOTH, {"tls": True}),
    "debug-server": (Bench.diagnostic, ("weft",), {"tool": "server"}),
    "cpu-profiler": (Bench.diagnostic, ("weft",), {"tool": "profiler"}),
    "flight-recorder": (Bench.diagnostic, ("weft",), {"tool": "recorder"}),
}


def rows_of(bench, case):
    method, runtimes, arguments = CASES[case]
    samples = collections.defaultdict(lambda: collections.defaultdict(list))  # by figure and runtime
    for _, runtime in itertools.product(range(bench.options.runs), runtimes):
        for figure, value in method(bench, runtime, **arguments).items():
            samples[figure][runtime].append(value)
    for figure, by_runtime in samples.items():
        medians = {runtime: statistics.median(values) for runtime, values in by_runtime.items()}
        figures = [tables.number(medians[runtime]) if runtime in medians else "" for runtime in WITH_FLOOR]
        ratios = [f"{medians['weft'] / medians[peer]:.2f}" if peer in medians else "" for peer in WITH_FLOOR[1:]]
        yield [case, figure, *figures, *ratios]


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help=f"some of {', '.join(CASES)} (all)")
    add("--runs", type=compare.positive, default=3, help="runs of each runtime on each case (3)")
    add("--seconds", type=compare.positive, default=2, help="seconds of load in one run (2)")
    add("--rate", type=compare.positive, help="requests per second for `latency` (half of what Go reaches)")
    compare.add_folders(parser)
    options = parser.parse_args()
    if unknown := [case for case in options.cases if case not in CASES]:
        parser.error(f"there is no case {unknown[0]}; choose from {', '.join(CASES)}")
    return options


def main():
    options = parse_options()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, folder)
        for case in options.cases or CASES:
            print(f"running {case}", file=sys.stderr)
            rows += rows_of(bench, case)
    print(f"Median of {options.runs} interleaved runs of {options.seconds} s.")
    tables.print_table(["Case", "Figure", *WITH_FLOOR, "weft / Go", "weft / epoll"], rows)


if __name__ == "__main__":
    main()
