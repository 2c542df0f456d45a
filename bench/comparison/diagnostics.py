"""The part that shows what each diagnostic tool costs while it runs, and what a dump costs."""

from .http_load import PER_CPU, HttpLoad
from .part import Part, figure_table
from .results import Run
from .tables import Table, number, quotient

TOOLS = ["debug-server", "cpu-profiler", "flight-recorder", "wait-recorder", "latency-histogram"]

# A step of `yield` is one switch, behind a long queue. One of `pingpong` is two, each with a wait and a wake-up.
SWITCHES = {"yield": 1, "pingpong": 2}


class Diagnostics(Part):
    """A tool stands in the place of a runtime, so that it takes turns with the others and with plain weft."""

    JOBS = [*TOOLS, "dump"]

    def __init__(self, setup, jobs=None):
        super().__init__(setup, jobs)
        tools = [job for job in self.jobs if job in TOOLS]
        self.variants = tools and ["weft", *tools]

    def runs(self):
        setup, load = self.setup, HttpLoad(self.setup)
        for variant in self.variants:
            settings = {} if variant == "weft" else {"YARDSTICK_TOOL": variant}
            yield Run("tools/http", variant, 1, load.server_command("weft"), load.throughput, settings=settings)
            for name in SWITCHES:
                yield Run(f"tools/{name}", variant, 1, [setup.path("weft", "yardstick"), name], settings=settings)
        if "dump" in self.jobs:
            yield from setup.whole_runs("dump", setup.with_go, setup.procs[-1:])

    @staticmethod
    def costs(results, variant):
        """In nanoseconds: of a request, and of a switch in each workload."""
        yield quotient(1e9, results.named("tools/http", PER_CPU).median(variant, 1))
        for name, switches in SWITCHES.items():
            yield quotient(results.named(f"tools/{name}", name).median(variant, 1), switches)

    def tables(self, results):
        if self.variants:
            rows = [["Nothing", *map(number, self.costs(results, "weft"))]]
            for tool in self.variants[1:]:
                pairs = zip(self.costs(results, tool), self.costs(results, "weft"))
                rows.append([f"`{tool}`", *(on and off and f"{number(on)} ({on / off - 1:+.0%})" for on, off in pairs)])
            header = ["What is on", "An HTTP request, CPU ns", *(f"A switch in `{name}`, ns" for name in SWITCHES)]
            yield Table("tools", header, rows)
        if "dump" in self.jobs:
            yield figure_table("dump", results.figures("dump"), self.setup.with_go, self.setup.procs[-1:])
