"""The parts that hold weft against itself: at ten times the size, and as a shared library."""

from .operations import ALL, USUAL_MICROSECONDS, operation_runs
from .part import Part
from .results import Run, mean_ratios
from .tables import Detail, Table
from .workloads import CORE, Programs

WORST_SHOWN = 3


def variant_table(name, groups, variant, heading, procs):
    """For each group of figures, the mean ratio of `variant` to the usual weft, and then the ratios, highest first."""
    rows = []
    for title, figures in groups.items():
        rows.append([f"**{title}**: the mean of {len(figures)}", *[None] * 3, mean_ratios(figures, variant, procs)])
        ordered = sorted(figures, key=lambda each: -max(each.ratio(variant, p) or float("inf") for p in procs))
        for place, each in enumerate(ordered):
            row = [f"`{each.name}`", each.unit, each.medians("weft", procs), each.medians(variant, procs)]
            row.append(each.ratios(variant, procs))
            rows.append(row if place < WORST_SHOWN else Detail(row))
    return Table(name, ["Figure", "Unit", "Usual", heading, "Ratio"], rows)


class Scale(Part):
    """The long runs are made once."""

    def runs(self):
        setup = self.setup
        sizes = dict(map(str.split, setup.ask("programs", "sizes")))
        for usual in setup.runs("programs", sizes, ["weft"], setup.wide_procs):
            yield usual
            yield Run(usual.job, "tenfold", usual.procs, [*usual.command, 10 * int(sizes[usual.job])], once=True)
        for usual in operation_runs(setup, "weft"):
            yield usual
            yield Run(usual.job, "tenfold", usual.procs, [*usual.command[:-1], 10 * USUAL_MICROSECONDS], once=True)

    def tables(self, results):
        programs = Programs.offered(self.setup)
        groups = {
            "Programs' time": list(map(results.figure, programs)),
            "Programs' memory": [results.figure(job, "/peak") for job in programs],
            "Operations' time for each": results.figures(ALL),
        }
        yield variant_table("scale", groups, "tenfold", "At ten times the size", self.setup.wide_procs)


class Shared(Part):
    def runs(self):
        setup, both = self.setup, ["weft", "shared"]
        yield from setup.runs("yardstick", CORE, both, setup.wide_procs)
        yield from setup.runs("programs", Programs.offered(setup), both, setup.wide_procs)
        yield from (run for runtime in both for run in operation_runs(setup, runtime))

    def tables(self, results):
        groups = {
            "Workloads": list(map(results.figure, CORE)),
            "Programs": list(map(results.figure, Programs.offered(self.setup))),
            "Operations": results.figures(ALL),
        }
        yield variant_table("shared", groups, "shared", "Shared library", self.setup.wide_procs)
