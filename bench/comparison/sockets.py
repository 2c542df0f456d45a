"""The part that holds weft's echo server against Go's, and against bare loops on epoll and io_uring."""

import functools
import itertools

from .part import TITLES, Part
from .results import Run, printed_figures
from .servers import as_load, serving
from .tables import Table, quotient, times

FIGURES = {"cpu": "CPU ns/message", "user": "user ns/message", "p50": "p50 us", "p99": "p99 us", "rate": "messages/s"}


class Sockets(Part):
    def __init__(self, setup):
        super().__init__(setup)
        options = setup.options
        cases = itertools.product(options.connections, options.bytes)
        self.cases = {f"echo of {size} bytes on {count} connections": (count, size) for count, size in cases}
        self.servers = {runtime: setup.path(runtime, "yardstick") for runtime in setup.with_go}
        self.servers["epoll"] = setup.path("weft", "epoll-echo")
        if not options.no_uring:
            self.servers["io_uring"] = setup.path("weft", "uring-echo")

    def measure(self, case, command, environment, limit):
        with serving(command, environment) as server:
            load = [self.setup.path("weft", "echo-load"), server.port, server.pid, *case, self.setup.options.ms]
            return printed_figures(*as_load(load), limit + self.setup.options.ms / 500)

    def runs(self):
        for (job, case), (runtime, program) in itertools.product(self.cases.items(), self.servers.items()):
            yield Run(job, runtime, 1, [program, "echo-server"], functools.partial(self.measure, case))

    def tables(self, results):
        rows = []
        for (job, case), runtime in itertools.product(self.cases.items(), self.servers):
            cpu = results.named(job, "cpu")
            rows.append(
                [*(f"{each:,}" for each in case), TITLES[runtime]]
                + [results.named(job, name).medians(runtime, [1]) for name in FIGURES]
                + [times(quotient(cpu.median(runtime, 1), cpu.median("epoll", 1)))]
            )
        yield Table("sockets", ["Connections", "Bytes", "Server", *FIGURES.values(), "CPU / epoll's"], rows)
