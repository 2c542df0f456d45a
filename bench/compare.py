#!/usr/bin/env python3
"""Runs the benchmarks of weft and its peers in turn, and prints the medians and ratios as Markdown.

A whole part with the usual options also rewrites its tables in docs/performance.md, from which the chart is drawn.
`make bench` builds the programs and then runs this. Progress and failures go to standard error.
"""

import argparse
import collections
import pathlib
import sys

from comparison import chart, page
from comparison.diagnostics import Diagnostics
from comparison.files import Files
from comparison.http import Http
from comparison.operations import Operations
from comparison.part import PEERS, Setup
from comparison.policies import Policies
from comparison.preemption import Preemption
from comparison.process import Process
from comparison.results import Results
from comparison.sockets import Sockets
from comparison.variants import Scale, Shared
from comparison.workloads import Best, Programs, Yardstick

ROOT = pathlib.Path(__file__).resolve().parent.parent
USUAL_RUNS = 3

PARTS = {
    part.__name__.lower(): part
    for part in [Yardstick, Best, Programs, Operations, Scale, Shared, Process]
    + [Http, Diagnostics, Policies, Preemption, Sockets, Files]
}

# With any of these, the figures are not the ones that the page describes.
UNUSUAL = "procs peers seconds rate ms connections bytes no_uring".split()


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


def make_parser():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("jobs", nargs="*", metavar="JOB", help=f"{', '.join(PARTS)}, chart, or a job of a part; see bench/README.md")
    add("--default", choices=PARTS, metavar="PART", help="what runs if there is no JOB (every part)")
    add("--print", action="store_true", help="only print, and leave the page alone")
    add("--runs", type=positive, default=USUAL_RUNS, help="runs of each program on each job (%(default)s)")
    add("--procs", type=positive_list, help="numbers of processors (1,2; for operations, scale and shared 1,2,8)")
    add("--peers", type=peer_list, default=list(PEERS), help="some of go,boost, or none (go,boost)")
    add("--limit", type=positive, default=60, help="seconds that one run may take (%(default)s)")
    add("--seconds", type=positive, default=2, help="http: seconds of load in one run (%(default)s)")
    add("--rate", type=positive, help="http: requests per second for `latency` (half of what Go reaches)")
    add("--ms", type=positive, default=1200, help="sockets: milliseconds of load in one run (%(default)s)")
    add("--connections", type=positive_list, default=[64, 5000], help="sockets: numbers of connections (64,5000)")
    add("--bytes", type=positive_list, default=[64, 65536], help="sockets: message sizes (64,65536)")
    add("--no-uring", action="store_true", help="sockets: leave out io_uring, for a system that refuses it")
    for name, path, what in [
        ("--cpp-dir", "build/release/bench", "the C++ programs"),
        ("--shared-dir", "build/shared/bench", "the same, built with weft as a shared library"),
        ("--go-dir", "build/go", "the Go programs"),
        ("--page", "docs/performance.md", "the page to rewrite"),
        ("--chart", "docs/chart.svg", "where the chart goes"),
    ]:
        add(name, type=pathlib.Path, default=ROOT / path, help=f"{what} ({path})")
    return parser


def is_usual(parser, options):
    return options.runs >= USUAL_RUNS and all(getattr(options, name) == parser.get_default(name) for name in UNUSUAL)


def part_with(job, setup):
    """The part that has this job, if any. Those that must ask a program come last, since it may not be built."""
    name, _, argument = job.partition(":")
    if name == "operations":
        return Operations if any(each.startswith(argument) for each in setup.ask("operations", "list")) else None
    candidates = sorted(PARTS.values(), key=lambda part: bool(part.PROGRAM))
    return next((part for part in candidates if (name if part.PROGRAM else job) in part.offered(setup)), None)


def choose_parts(options, refuse):
    """Returns the whole parts that were asked for, and those of which only some jobs were."""
    setup = Setup(options)
    whole, some = [], collections.defaultdict(list)
    for job in dict.fromkeys(options.jobs or ([options.default] if options.default else PARTS)):
        if job in PARTS:
            whole.append(PARTS[job](setup))
        elif job != "chart":
            some[part_with(job, setup) or refuse(f"unknown job {job!r}; bench/README.md has them all")].append(job)
    return whole, [part(setup, jobs) for part, jobs in some.items()]


def publish(tables, options):
    try:
        text = page.rewrite(options.page.read_text(encoding="utf-8"), tables)
    except LookupError as problem:
        sys.exit(f"compare.py: cannot rewrite {options.page}: {problem}")
    options.page.write_text(text, encoding="utf-8")
    options.chart.write_text(chart.draw(page.read(text)), encoding="utf-8")
    names = ", ".join(table.name for table in tables) or "no table"
    print(f"\nRewrote {names} in {options.page}, and drew {options.chart}.")


def main():
    parser = make_parser()
    options = parser.parse_intermixed_args()
    whole, partial = choose_parts(options, parser.error)
    runs = {part: list(part.runs()) for part in partial + whole}
    all_runs = [run for part in runs for run in runs[part]]
    for run in all_runs:
        run.command[0].stat()  # a missing program is reported now, not minutes later

    results = Results()
    results.collect(all_runs, options.runs, options.limit)
    print(f"Medians of {options.runs} interleaved runs. A cell holds a figure for each number of processors.")
    for part in runs:
        for table in part.tables(results):
            print(f"\n## {table.name}\n\n{table.markdown(details=True)}")

    # A peer's failure is a result, and shows in its cell.
    failed = [part for part in runs if any(results.has_failed(run) and run.runtime not in PEERS for run in runs[part])]
    sound = [part for part in whole if part not in failed]
    if (sound or "chart" in options.jobs) and is_usual(parser, options) and not options.print:
        publish([table for part in sound for table in part.tables(results)], options)
    else:
        print("\nThe page is as it was: only a whole part that ran well, with the usual options, rewrites it.")

    missed = [target for part in runs for target in part.missed_targets()]
    for target in missed:
        print(f"compare.py: missed the target of {target}", file=sys.stderr)
    return 1 if failed or missed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except FileNotFoundError as missing:
        sys.exit(f"compare.py: {missing.filename} is missing; `make bench` builds the programs")
