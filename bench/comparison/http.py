"""The part that holds weft's HTTP server and client against Go's, and against a bare loop."""

import functools

from .http_load import PER_SECOND, HttpLoad
from .part import TITLES, Part
from .results import Run
from .tables import Detail, Table, is_behind, quotient, times

RUNTIMES = ["weft", "go", "epoll"]
WITH_FLOOR = ["plain", "latency"]

# What runs, with which arguments.
CASES = {
    "plain": (HttpLoad.throughput, {}),
    "pipelined": (HttpLoad.throughput, {"depth": 16}),
    "latency": (HttpLoad.latency, {}),
    "idle": (HttpLoad.idle, {}),
    "tls": (HttpLoad.throughput, {"tls": True}),
    "download": (HttpLoad.throughput, {"connections": 16, "path": "/large"}),
    "upload": (HttpLoad.throughput, {"connections": 16, "upload": 1 << 20}),
    "tls-download": (HttpLoad.throughput, {"connections": 16, "path": "/large", "tls": True}),
    "crowd": (HttpLoad.throughput, {"connections": 5000}),
    "client": (HttpLoad.client, {}),
    "tls-client": (HttpLoad.client, {"tls": True}),
}


class Http(Part):
    JOBS = CASES

    def runs(self):
        setup, load = self.setup, HttpLoad(self.setup)
        for case in self.jobs:
            method, arguments = CASES[case]
            for runtime in setup.with_go + ["epoll"] * (case in WITH_FLOOR):
                is_client = method is HttpLoad.client
                command = [setup.path(runtime, "http-client")] if is_client else load.server_command(runtime)
                yield Run(f"http/{case}", runtime, 1, command, functools.partial(method, load, **arguments))

    def tables(self, results):
        rows = []
        for case in self.jobs:
            for each in results.figures(f"http/{case}"):
                ratios = [quotient(each.median("weft", 1), each.median(other, 1)) for other in RUNTIMES[1:]]
                row = [case, each.name, *(each.medians(runtime, [1]) for runtime in RUNTIMES), *map(times, ratios)]
                # This figure is mostly the load's own limit, so it says something only where weft loses.
                rows.append(Detail(row) if each.name == PER_SECOND and not is_behind(ratios[0]) else row)
        yield Table("http", ["Case", "Figure", *map(TITLES.get, RUNTIMES), "weft / Go", "weft / epoll"], rows)
