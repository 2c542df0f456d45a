"""The parts of the comparison. Each names the runs that it needs, and then reports on their results."""

import csv
import functools
import pathlib
import subprocess

import chart
import process_costs
from results import Run
from tables import cell, mean, number, print_heading, print_table, quotient, times

PEERS = {"go": "Go", "boost": "Boost.Fiber"}
TITLES = {
    "weft": "weft",
    "static": "weft, -static",
    "shared": "weft, shared library",
    **PEERS,
    "empty": "Empty C++",
    "empty-static": "Empty C++, -static",
}

# The workloads whose ratios make up the geometric mean.
CORE = "spawn skynet yield pingpong ring spsc mpmc select4 mutex sleep timeout context".split()
FROZEN = "broker scatter proxy builder lockstep".split()

# Programs of their own, and the runtimes that have each.
EXPERIMENTS = {"periodic": ["weft", "go"], "spinners": ["weft", "go"], "monitor": ["weft"]}

# Where the C++ programs are that are not at the top of their build folder.
FOLDERS = {"programs": "programs", "operations": "operations", "startup": "process", "width": "process"}

USUAL_MICROSECONDS = 10_000  # for each operation and caller
WORST_SHOWN = 8


class Setup:
    """The options, and where the programs are."""

    def __init__(self, options):
        self.options = options
        self.procs = options.procs or [1, 2]
        self.peers = options.peers
        self.with_go = ["weft", "go"] if "go" in self.peers else ["weft"]

    def path(self, runtime, program):
        if runtime == "go":
            return self.options.go_dir / program
        folder = (self.options.shared_dir if runtime == "shared" else self.options.cpp_dir) / FOLDERS.get(program, "")
        return folder / {"boost": f"{program}-boost", "static": f"{program}-static"}.get(runtime, program)

    @functools.cache
    def listed(self, program, runtime="weft"):
        return subprocess.check_output([self.path(runtime, program), "list"], text=True).split()

    def runs(self, program, jobs, runtimes, all_procs):
        """A job is NAME or NAME:N. Leaves out a runtime that lacks it."""
        return [
            Run(job, runtime, procs, [self.path(runtime, program), *job.split(":")])
            for job in jobs
            for runtime in runtimes
            for procs in all_procs
            if job.split(":")[0] in self.listed(program, runtime)
        ]


def print_figures(figures, runtimes, procs):
    rows = [[f"`{each.name}`", each.unit, *(each.medians(runtime, procs) for runtime in runtimes)] for each in figures]
    print_table(["Figure", "Unit", *map(TITLES.get, runtimes)], rows)


def print_worst(figures, runtime, procs, heading):
    """The highest ratios of `runtime` to weft among many figures, and the mean of all."""
    worst = sorted(figures, key=lambda each: -(each.ratio(runtime, procs) or float("inf")))[:WORST_SHOWN]
    rows = [
        [f"`{each.name}`", each.unit, each.medians("weft", [procs]), each.medians(runtime, [procs])]
        + [each.ratios(runtime, [procs])]
        for each in worst
    ]
    overall = mean(each.ratio(runtime, procs) for each in figures)
    rows.append([f"Geometric mean of all {len(figures)}", None, None, None, times(overall)])
    print_table(["Highest ratios", "Unit", "Usual", heading, "Ratio"], rows)


class Yardstick:
    def __init__(self, setup, jobs=None):
        self.setup = setup
        self.jobs = jobs or setup.listed("yardstick")

    def runs(self):
        setup = self.setup
        yield from setup.runs("yardstick", self.jobs, ["weft", *setup.peers], setup.procs)
        if "fanout" in self.jobs:
            yield from (Run("fanout", "serial", procs, [setup.path("weft", "serial")]) for procs in setup.procs)

    def report(self, results):
        peers, procs = self.setup.peers, self.setup.procs
        figures = list(map(results.figure, self.jobs))
        print_heading("The yardstick", procs)
        rows = [
            [f"`{each.job}`", each.unit, *(each.medians(runtime, procs) for runtime in ["weft", *peers])]
            + [each.ratios(peer, procs) for peer in peers]
            for each in figures
        ]
        print_table(["Workload", "Unit", "weft", *map(PEERS.get, peers), *(f"{PEERS[p]} / weft" for p in peers)], rows)
        for peer in peers:
            if shared := [each for each in figures if each.job in CORE and all(each.ratio(peer, p) for p in procs)]:
                means = cell(times(mean(each.ratio(peer, p) for each in shared)) for p in procs)
                print(f"\nGeometric mean of {PEERS[peer]} / weft: {means}, over {', '.join(f.job for f in shared)}.")
        if "fanout" in self.jobs:
            fanout = results.figure("fanout")
            ratios = [(p, fanout.ratio("serial", p)) for p in procs]
            excess = cell(ratio and f"{p / ratio - 1:+.1%}" for p, ratio in ratios)
            print(f"\n`fanout` against its serial time ({fanout.medians('serial', procs)} ns) divided by P: {excess}.")


class Best:
    """The yardstick against the best peer in peers.csv, whose figure is carried over by its ratio to Go's."""

    PROCS = [1, 2]

    def __init__(self, setup):
        self.setup = setup
        lines = pathlib.Path(__file__).with_name("peers.csv").read_text().splitlines()
        self.records = {row["workload"]: row for row in csv.DictReader(line for line in lines if line[0] != "#")}

    def runs(self):
        return self.setup.runs("yardstick", self.records, ["weft", "go"], self.PROCS)

    def report(self, results):
        rows, ratios = [], {}
        for job, record in self.records.items():
            figure = results.figure(job)
            best = quotient(figure.median("go", int(record["processors"])), float(record["go"]) / float(record["best"]))
            ratios[job] = [quotient(best, figure.median("weft", procs)) for procs in self.PROCS]
            rows.append(
                [f"`{job}`", figure.unit, f"{record['peer']}, at {record['processors']}", number(best)]
                + [figure.medians("weft", self.PROCS), cell(map(times, ratios[job]))]
            )
        print_heading("The best peer, carried over by its ratio to Go", self.PROCS)
        print_table(["Workload", "Unit", "Best peer", "Best", "weft", "Best / weft"], rows)
        counted = [ratios[job] for job in [*CORE, "fanout"]]
        means = cell(times(mean(column)) for column in zip(*counted))
        better = times(mean(all(pair) and max(pair) for pair in counted)) or "-"
        print(f"\nGeometric mean from `spawn` to `context`: {means}; {better} if weft too takes its better figure.")


class Programs:
    def __init__(self, setup, jobs=None):
        self.setup = setup
        self.jobs = jobs or setup.listed("programs")

    def runs(self):
        return self.setup.runs("programs", self.jobs, self.setup.with_go, self.setup.procs)

    def report(self, results):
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
        print_heading("Whole programs", procs)
        header = ["Program", "weft, ms", "Go, ms", "Go / weft", "weft's speed-up", "Go's speed-up"]
        print_table([*header, "weft's peak, MiB", "Go's peak, MiB"], rows)
        frozen = [each for each in figures if each.name in FROZEN]
        means = [cell(times(mean(each.ratio("go", p) for each in some)) for p in procs) for some in [figures, frozen]]
        print(f"\nGeometric mean of Go / weft: {means[0]}; of the frozen ones alone, {means[1]}.")


class Operations:
    CALLERS = ["goroutine", "thread"]

    def __init__(self, setup, prefix="all"):
        self.setup = setup
        self.prefix = prefix
        self.job = f"operations:{prefix}"
        self.procs = setup.options.procs or [1, 2, 8]

    def run(self, runtime, procs, microseconds=USUAL_MICROSECONDS, label=None):
        command = [self.setup.path(runtime, "operations"), self.prefix, microseconds]
        return Run(self.job, label or runtime, procs, command, once=microseconds > USUAL_MICROSECONDS)

    def runs(self):
        return [self.run(runtime, procs) for runtime in self.setup.with_go for procs in self.procs]

    def worst_ratio(self, figures):
        return min(each.ratio("go", procs) or float("inf") for each in figures for procs in self.procs)

    def report(self, results):
        by_name = {}
        for each in results.figures(self.job):
            by_name.setdefault(each.name.split("/", 1)[-1], []).append(each)
        rows = [
            [f"`{name}`", *(text for f in both for text in [f.medians("weft", self.procs), f.ratios("go", self.procs)])]
            for name, both in sorted(by_name.items(), key=lambda item: self.worst_ratio(item[1]))
        ]
        print_heading("Operations, worst ratio first", self.procs)
        print_table(["Operation", "Goroutine, ns", "Go / weft", "Plain thread, ns", "Locked Go / weft"], rows)
        for caller, figures in zip(self.CALLERS, zip(*by_name.values())):
            columns = [[each.ratio("go", procs) for each in figures] for procs in self.procs]
            if all(map(all, columns)):
                means = cell(times(mean(column)) for column in columns)
                behind = cell(str(sum(ratio < 1 for ratio in column)) for column in columns)
                print(f"\nFrom a {caller}: geometric mean {means}; slower than Go in {behind} of {len(figures)}.")


class Process:
    """Start-up, the idle process, and the cost of many processors."""

    WIDTHS = [2, 256]

    def __init__(self, setup):
        self.setup = setup
        self.procs = setup.procs[-1:]
        self.runtimes = ["weft", "static", *["shared"] * bool(setup.options.shared_dir), *setup.with_go[1:]]
        self.floors = ["empty", "empty-static"]

    def runs(self):
        [procs] = self.procs
        for runtime in self.runtimes:
            program = self.setup.path(runtime, "startup")
            yield Run("startup", runtime, procs, [program], process_costs.start_up)
            yield Run("idle", runtime, procs, [program, "idle"], process_costs.idle)
        for floor in self.floors:
            program = self.setup.path("weft", "startup").with_name(floor)
            yield Run("startup", floor, procs, [program], process_costs.start_up)
        yield from (Run("width", "weft", width, [self.setup.path("weft", "width")]) for width in self.WIDTHS)

    def report(self, results):
        print_heading("Start-up and the idle process", self.procs)
        print_figures(results.figures("startup") + results.figures("idle"), self.runtimes + self.floors, self.procs)
        print_heading("The monitor and stealing", self.WIDTHS)
        print_figures(results.figures("width"), ["weft"], self.WIDTHS)


class Scale:
    """weft at the usual size and at ten times it. The long runs are made once."""

    def __init__(self, setup):
        self.setup = setup
        self.procs = setup.procs[-1]
        self.jobs = setup.listed("programs")
        self.operations = Operations(setup)

    def runs(self):
        listing = subprocess.check_output([self.setup.path("weft", "programs"), "sizes"], text=True)
        sizes = dict(map(str.split, listing.splitlines()))
        for usual in self.setup.runs("programs", self.jobs, ["weft"], [self.procs]):
            yield usual
            yield Run(usual.job, "tenfold", self.procs, [*usual.command, 10 * int(sizes[usual.job])], once=True)
        yield self.operations.run("weft", self.procs)
        yield self.operations.run("weft", self.procs, 10 * USUAL_MICROSECONDS, "tenfold")

    def report(self, results):
        procs = [self.procs]
        rows = [
            [f"`{job}`"]
            + [
                text
                for each in [results.figure(job), results.figure(job, "/peak")]
                for text in [each.medians("weft", procs), each.medians("tenfold", procs), each.ratios("tenfold", procs)]
            ]
            for job in self.jobs
        ]
        print_heading("Ten times the size", procs)
        print_table(["Program", "Usual, ms", "Tenfold, ms", "Growth", "Usual, MiB", "Tenfold, MiB", "Growth"], rows)
        print_worst(results.figures(self.operations.job), "tenfold", self.procs, "Ten times as many")


class Shared:
    """weft as a shared library against the static one."""

    def __init__(self, setup):
        self.setup = setup
        self.procs = setup.procs[-1]
        self.jobs = {"yardstick": CORE, "programs": setup.listed("programs")}
        self.operations = Operations(setup)

    def runs(self):
        for program, jobs in self.jobs.items():
            yield from self.setup.runs(program, jobs, ["weft", "shared"], [self.procs])
        yield from (self.operations.run(runtime, self.procs) for runtime in ["weft", "shared"])

    def report(self, results):
        print_heading("The shared library", [self.procs])
        for jobs in self.jobs.values():
            print_worst(list(map(results.figure, jobs)), "shared", self.procs, "Shared")
        print_worst(results.figures(self.operations.job), "shared", self.procs, "Shared")


class Chart:
    def __init__(self, setup):
        self.setup = setup
        self.sources = {"Workloads": Yardstick(setup), "Whole programs": Programs(setup)}

    def runs(self):
        return [run for source in self.sources.values() for run in source.runs()]

    def row(self, figure):
        series = {PEERS[peer]: [figure.ratio(peer, procs) for procs in self.setup.procs] for peer in self.setup.peers}
        return {peer: ratios for peer, ratios in series.items() if any(ratios)}

    def report(self, results):
        groups = {
            heading: {job + " (memory)" * (job == "parked"): self.row(results.figure(job)) for job in source.jobs}
            for heading, source in self.sources.items()
        }
        path = self.setup.options.chart
        path.write_text(chart.draw(groups, [PEERS[peer] for peer in self.setup.peers], self.setup.procs))
        print(f"\nThe chart is in {path}.")


class Experiment:
    def __init__(self, setup, name):
        self.setup = setup
        self.name = name
        self.runtimes = [runtime for runtime in EXPERIMENTS[name] if runtime in setup.with_go]

    def runs(self):
        paths = {runtime: self.setup.path(runtime, self.name) for runtime in self.runtimes}
        return [Run(self.name, runtime, procs, [path]) for runtime, path in paths.items() for procs in self.setup.procs]

    def report(self, results):
        print_heading(f"`{self.name}`", self.setup.procs)
        print_figures(results.figures(self.name), self.runtimes, self.setup.procs)
