"""The parts that hold weft against its peers on the yardstick and on whole programs."""

import csv
import pathlib

from .part import PEERS, USUAL_PROCS, Part
from .results import Run, mean_ratios
from .tables import Table, cell, mean, number, processors, quotient, times

# The workloads whose ratios make up the geometric mean.
CORE = "spawn skynet yield pingpong ring spsc mpmc select4 mutex sleep timeout context".split()
FROZEN = "broker scatter proxy builder lockstep".split()


def ratio_title(peer):
    return f"{PEERS[peer]} / weft"


class Yardstick(Part):
    PROGRAM = "yardstick"

    def runs(self):
        setup = self.setup
        yield from setup.runs("yardstick", self.jobs, ["weft", *setup.peers], setup.procs)
        if "fanout" in self.jobs:
            yield from (Run("fanout", "serial", procs, [setup.path("weft", "serial")]) for procs in setup.procs)

    def tables(self, results):
        peers, procs = self.setup.peers, self.setup.procs
        figures = list(map(results.figure, self.jobs))
        rows = [
            [f"`{each.job}`", each.unit, *(each.medians(runtime, procs) for runtime in ["weft", *peers])]
            + [each.ratios(peer, procs) for peer in peers]
            for each in figures
        ]
        yield Table("yardstick", ["Workload", "Unit", "weft", *map(PEERS.get, peers), *map(ratio_title, peers)], rows)

        rows = []
        for peer in peers:
            listed = self.setup.ask("yardstick", "list", peer)
            if both := [each for each in figures if each.job in CORE and each.job in listed]:
                title = f"Geometric mean of {ratio_title(peer)}, over {len(both)} workloads"
                rows.append([title, mean_ratios(both, peer, procs)])
        if "fanout" in self.jobs:
            floors = (quotient(p, results.figure("fanout").ratio("serial", p)) for p in procs)
            rows.append(["`fanout` against its serial time divided by P", cell(map(times, floors))])
        yield Table("yardstick-means", ["Summary", f"At {processors(procs)}"], rows)


class Best(Part):
    """The yardstick against the best peer in peers.csv, whose figure is carried over by its ratio to Go's."""

    def __init__(self, setup):
        super().__init__(setup)
        lines = (pathlib.Path(__file__).parent.parent / "peers.csv").read_text().splitlines()
        self.records = {row["workload"]: row for row in csv.DictReader(line for line in lines if line[0] != "#")}

    def runs(self):
        return self.setup.runs("yardstick", self.records, self.setup.with_go, USUAL_PROCS)

    def tables(self, results):
        rows, ratios = [], {}
        for job, record in self.records.items():
            figure = results.figure(job)
            best = quotient(figure.median("go", int(record["processors"])), float(record["go"]) / float(record["best"]))
            ratios[job] = [quotient(best, figure.median("weft", procs)) for procs in USUAL_PROCS]
            rows.append(
                [f"`{job}`", figure.unit, f"{record['peer']}, at {record['processors']}", number(best)]
                + [figure.medians("weft", USUAL_PROCS), cell(map(times, ratios[job]))]
            )
        counted = [ratios[job] for job in [*CORE, "fanout"]]
        means = cell(times(mean(column)) for column in zip(*counted))
        better = times(mean(all(pair) and max(pair) for pair in counted))
        rows.append(["Geometric mean, `spawn` to `context`", *[None] * 4, means])
        rows.append(["The same, if weft too takes its better figure", *[None] * 4, better])
        yield Table("best", ["Workload", "Unit", "Best peer", "Best", "weft", "Best / weft"], rows)


class Programs(Part):
    PROGRAM = "programs"

    def runs(self):
        return self.setup.runs("programs", self.jobs, self.setup.with_go, self.setup.procs)

    def tables(self, results):
        procs = self.setup.procs
        figures = list(map(results.figure, self.jobs))
        rows = []
        for each in figures:
            peak = results.figure(each.job, "/peak")
            gains = [times(quotient(each.median(r, procs[0]), each.median(r, procs[-1]))) for r in ["weft", "go"]]
            rows.append(
                [f"`{each.job}`" + " (frozen)" * (each.name in FROZEN), each.medians("weft", procs)]
                + [each.medians("go", procs), each.ratios("go", procs), *gains]
                + [peak.medians("weft", procs), peak.medians("go", procs)]
            )
        frozen = [each for each in figures if each.name in FROZEN]
        for title, some in [("Geometric mean", figures), ("The same, of the frozen", frozen)]:
            rows.append([title, None, None, mean_ratios(some, "go", procs), *[None] * 4])
        header = ["Program", "weft, ms", "Go, ms", ratio_title("go"), "weft's speed-up", "Go's speed-up"]
        yield Table("programs", [*header, "weft's peak, MiB", "Go's peak, MiB"], rows)
