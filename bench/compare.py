#!/usr/bin/env python3
"""Runs the benchmarks of weft and its peers in turn, and prints the medians and ratios as Markdown.

`make bench` builds the programs and then runs this. Progress and failures go to standard error.
"""

import argparse
import pathlib
import sys

import parts
from results import Results

ROOT = pathlib.Path(__file__).resolve().parent.parent

PARTS = {
    "yardstick": parts.Yardstick,
    "best": parts.Best,
    "programs": parts.Programs,
    "operations": parts.Operations,
    "process": parts.Process,
    "scale": parts.Scale,
    "shared": parts.Shared,
    "chart": parts.Chart,
}


def positive(text):
    if int(text) <= 0:
        raise ValueError(text)
    return int(text)


def positive_list(text):
    return [positive(item) for item in text.split(",")]


def peer_list(text):
    peers = [] if text == "none" else text.split(",")
    if not set(peers) <= set(parts.PEERS):
        raise ValueError(text)
    return peers


def add_folders(parser):
    build = ROOT / "build"
    add = parser.add_argument
    add("--cpp-dir", type=pathlib.Path, default=build / "release/bench", help="the C++ programs (build/release/bench)")
    add("--go-dir", type=pathlib.Path, default=build / "go", help="the Go programs (build/go)")


def make_parser():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    jobs = ", ".join([*PARTS, *parts.EXPERIMENTS, "WORKLOAD[:N]", "PROGRAM[:N]", "operations:PREFIX"])
    add("jobs", nargs="*", metavar="JOB", help=f"{jobs} (yardstick to chart)")
    add("--runs", type=positive, default=3, help="runs of each program on each job (3)")
    add("--procs", type=positive_list, help="numbers of processors (1,2; for operations 1,2,8)")
    add("--peers", type=peer_list, default=list(parts.PEERS), help="some of go,boost, or none (go,boost)")
    add("--limit", type=positive, default=60, help="seconds that one run may take (60)")
    add_folders(parser)
    add("--shared-dir", type=pathlib.Path, help="the C++ programs, built with weft as a shared library")
    add("--chart", type=pathlib.Path, default=ROOT / "docs/chart.svg", help="where the chart goes (docs/chart.svg)")
    return parser


def unmet_needs(options):
    """What each part lacks that these options rule out."""
    needs = {} if options.shared_dir else {"shared": "--shared-dir"}
    return needs if "go" in options.peers else needs | dict.fromkeys(["best", "chart"], "go among --peers")


def choose_parts(options, refuse):
    setup = parts.Setup(options)
    unmet = unmet_needs(options)
    chosen, single = [], {"yardstick": [], "programs": []}
    for job in options.jobs or [name for name in PARTS if name not in unmet]:
        name, _, argument = job.partition(":")
        if job in unmet:
            refuse(f"{job} needs {unmet[job]}")
        elif job in PARTS:
            chosen.append(PARTS[job](setup))
        elif job in parts.EXPERIMENTS:
            chosen.append(parts.Experiment(setup, job))
        elif name == "operations" and any(each.startswith(argument) for each in setup.listed("operations")):
            chosen.append(parts.Operations(setup, argument))
        elif program := next((each for each in single if name in setup.listed(each)), None):
            single[program].append(job)
        else:
            known = [*PARTS, *parts.EXPERIMENTS, *(each for program in single for each in setup.listed(program))]
            refuse(f"unknown job {job!r}; choose from {', '.join(known)}")
    return [PARTS[program](setup, jobs) for program, jobs in single.items() if jobs] + chosen


def main():
    parser = make_parser()
    options = parser.parse_intermixed_args()
    chosen = choose_parts(options, parser.error)
    runs = [run for part in chosen for run in part.runs()]
    for run in runs:
        run.command[0].stat()  # a missing program is reported now, not minutes later

    results = Results()
    results.collect(runs, options.runs, options.limit)
    print(f"Medians of {options.runs} interleaved runs. A cell holds a figure for each number of processors.")
    for part in chosen:
        part.report(results)
    return 1 if any(runtime not in parts.PEERS for _, runtime, _ in results.failures) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except FileNotFoundError as missing:
        sys.exit(f"compare.py: {missing.filename} is missing; `make bench` builds it")
