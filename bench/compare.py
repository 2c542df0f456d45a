#!/usr/bin/env python3
"""Runs the benchmarks of weft and its peers in turn, and prints the medians and ratios as Markdown.

`make bench` builds the programs and then runs this. Progress and failures go to standard error.
"""

import argparse
import collections
import os
import pathlib
import statistics
import subprocess
import sys

PEERS = {"go": "Go", "boost": "Boost.Fiber"}
TITLES = {"weft": "weft", **PEERS}

# The workloads whose ratios make up the geometric mean.
CORE = "spawn skynet yield pingpong ring spsc mpmc select4 mutex sleep timeout context".split()

# Programs of their own, and the runtimes that have each.
EXPERIMENTS = {"periodic": ["weft", "go"], "spinners": ["weft", "go"], "monitor": ["weft"]}

TUNING = ("WEFT_MAXPROCS", "WEFT_DEBUG", "GODEBUG", "GOGC", "GOMEMLIMIT")


class Results:
    """Each run's figures. A runtime that fails once on a job is not run on it again, and gets no median."""

    def __init__(self, procs, limit):
        self.procs = procs
        self.limit = limit
        self.samples = collections.defaultdict(list)  # by (figure, runtime, procs)
        self.failures = {}  # by (job, runtime, procs)
        self.units = {}  # by figure

    def run(self, job, runtime, procs, command):
        if (job, runtime, procs) in self.failures:
            return
        environment = {name: value for name, value in os.environ.items() if name not in TUNING}
        environment["GOMAXPROCS"] = str(procs)
        try:
            output = subprocess.check_output(command, env=environment, timeout=self.limit, text=True)
        except subprocess.SubprocessError as error:
            print(f"{job} on {runtime}, P = {procs}: {error}", file=sys.stderr)
            timed_out = isinstance(error, subprocess.TimeoutExpired)
            self.failures[job, runtime, procs] = f"over {self.limit:g} s" if timed_out else "failed"
            return
        for figure, value, unit in map(str.split, output.splitlines()):
            self.samples[label(figure, job), runtime, procs].append(float(value))
            self.units[label(figure, job)] = unit

    def failure(self, figure, runtime, procs):
        return self.failures.get((figure.split("/")[0], runtime, procs))

    def median(self, figure, runtime, procs):
        samples = self.samples[figure, runtime, procs]
        return statistics.median(samples) if samples and not self.failure(figure, runtime, procs) else None

    def ratio(self, figure, runtime, procs):
        theirs, ours = self.median(figure, runtime, procs), self.median(figure, "weft", procs)
        return theirs / ours if theirs and ours else None

    def cell(self, text_at):
        """One text per number of processors, with a dash for each that is missing."""
        texts = [text_at(procs) for procs in self.procs]
        return " / ".join(text or "-" for text in texts) if any(texts) else "-"

    def medians_cell(self, figure, runtime):
        return self.cell(lambda p: self.failure(figure, runtime, p) or number(self.median(figure, runtime, p)))

    def ratios_cell(self, figure, runtime):
        return self.cell(lambda p: times(self.ratio(figure, runtime, p)))


def label(figure, job):
    """An experiment names its figures; a workload's one figure goes by its job, which may carry a size."""
    return figure if job in EXPERIMENTS else job


def number(value):
    return None if value is None else f"{value:,.{0 if value >= 100 else 1}f}"


def times(ratio):
    return None if ratio is None else f"{ratio:,.2f}x"


def print_table(header, rows):
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |")


def median_row(results, figure, runtimes):
    return [f"`{figure}`", results.units.get(figure, "-"), *(results.medians_cell(figure, r) for r in runtimes)]


def print_workloads(results, jobs, peers):
    runtimes = ["weft", *peers]
    rows = [median_row(results, job, runtimes) + [results.ratios_cell(job, peer) for peer in peers] for job in jobs]
    print_table(["Workload", "Unit", *map(TITLES.get, runtimes), *(f"{PEERS[peer]} / weft" for peer in peers)], rows)


def print_geometric_mean(results, jobs, peer):
    shared = [job for job in jobs if job in CORE and all(results.ratio(job, peer, p) for p in results.procs)]
    if shared:
        means = results.cell(lambda p: times(statistics.geometric_mean(results.ratio(job, peer, p) for job in shared)))
        print(f"\nGeometric mean of {PEERS[peer]} / weft: {means}, over {', '.join(shared)}.")


def print_fanout(results):
    def excess(procs):
        serial, ours = results.median("fanout", "serial", procs), results.median("fanout", "weft", procs)
        return f"{ours / (serial / procs) - 1:+.1%}" if serial and ours else None

    serial = results.medians_cell("fanout", "serial")
    print(f"\n`fanout` against its serial time ({serial} ns) divided by P: {results.cell(excess)}.")


def print_report(results, options):
    procs = " / ".join(map(str, options.procs))
    print(f"Median of {options.runs} interleaved runs. A cell holds the figures at {procs} processors.")
    if workloads := [job for job in options.jobs if job not in EXPERIMENTS]:
        print_workloads(results, workloads, options.peers)
        for peer in options.peers:
            print_geometric_mean(results, workloads, peer)
    if "fanout" in workloads:
        print_fanout(results)
    for job in filter(EXPERIMENTS.__contains__, options.jobs):
        runtimes = [runtime for runtime in EXPERIMENTS[job] if runtime in ["weft", *options.peers]]
        figures = [figure for figure in results.units if figure.startswith(job + "/")] or [job]
        print_table(["Figure", "Unit", *map(TITLES.get, runtimes)], [median_row(results, f, runtimes) for f in figures])


class Programs:
    """Where the programs are, and which jobs each runtime can do."""

    def __init__(self, options):
        self.folders = {"weft": options.cpp_dir, "go": options.go_dir}
        everyone = {
            "weft": options.cpp_dir / "yardstick",
            "go": options.go_dir / "yardstick",
            "boost": options.cpp_dir / "yardstick-boost",
        }
        self.yardsticks = {runtime: everyone[runtime] for runtime in ["weft", *options.peers]}
        self.workloads = {
            runtime: subprocess.check_output([program, "list"], text=True).split()
            for runtime, program in self.yardsticks.items()
        }

    def commands(self, job):
        if job in EXPERIMENTS:
            return {r: [self.folders[r] / job] for r in EXPERIMENTS[job] if r in self.yardsticks}
        arguments = job.split(":")
        commands = {r: [path, *arguments] for r, path in self.yardsticks.items() if arguments[0] in self.workloads[r]}
        if job == "fanout":
            commands["serial"] = [self.folders["weft"] / "serial"]
        return commands


def positive(text):
    if int(text) <= 0:
        raise ValueError(text)
    return int(text)


def positive_list(text):
    return [positive(item) for item in text.split(",")]


def peer_list(text):
    peers = [] if text == "none" else text.split(",")
    if not set(peers) <= set(PEERS):
        raise ValueError(text)
    return peers


def add_folders(parser):
    build = pathlib.Path(__file__).resolve().parent.parent / "build"
    add = parser.add_argument
    add("--cpp-dir", type=pathlib.Path, default=build / "release/bench", help="the C++ programs (build/release/bench)")
    add("--go-dir", type=pathlib.Path, default=build / "go", help="the Go programs (build/go)")


def make_parser():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("jobs", nargs="*", metavar="JOB", help=f"WORKLOAD, WORKLOAD:N, {', '.join(EXPERIMENTS)} (every workload)")
    add("--runs", type=positive, default=5, help="runs of each program on each job (5)")
    add("--procs", type=positive_list, default=[1, 2], help="numbers of processors (1,2)")
    add("--peers", type=peer_list, default=list(PEERS), help="some of go,boost, or none (go,boost)")
    add("--limit", type=positive, default=30, help="seconds that one run may take (30)")
    add_folders(parser)
    return parser


def main():
    parser = make_parser()
    options = parser.parse_intermixed_args()
    programs = Programs(options)
    options.jobs = options.jobs or programs.workloads["weft"]
    for job in options.jobs:
        if "weft" not in programs.commands(job):
            parser.error(f"unknown job {job!r}; choose from {', '.join([*programs.workloads['weft'], *EXPERIMENTS])}")

    results = Results(options.procs, options.limit)
    for job in options.jobs:
        print(f"running {job}", file=sys.stderr)
        for _ in range(options.runs):
            for procs in options.procs:
                for runtime, command in programs.commands(job).items():
                    results.run(job, runtime, procs, list(map(str, command)))
    print_report(results, options)
    return 1 if any(runtime == "weft" for _, runtime, _ in results.failures) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except FileNotFoundError as missing:
        sys.exit(f"compare.py: {missing.filename} is missing; `make bench` builds it")
