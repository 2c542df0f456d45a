#!/usr/bin/env python3
"""Loads each echo server in turn, on a core of its own, and prints the medians as Markdown.

`make bench-net` builds the programs and then runs this. Progress goes to standard error.
"""

import argparse
import collections
import itertools
import os
import resource
import statistics
import subprocess
import sys

import compare
import tables
from results import untuned

FIGURES = {"cpu": "CPU ns/message", "user": "user ns/message", "p50": "p50 us", "p99": "p99 us", "rate": "messages/s"}


def pinned(cpu, *command):
    return ["taskset", "-c", str(cpu), *map(str, command)]


def prepare_machine():
    """Raises the limit on open files, and returns the server's core and the client's."""
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        sys.exit("the server and the client need a core each")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    return cpus[0], cpus[-1]


def measure(program, cpus, connections, size, options):
    """One run of one server, which sees a single core and so has one processor."""
    command = pinned(cpus[0], program, "echo-server", 0)
    with subprocess.Popen(command, env=untuned(), stdout=subprocess.PIPE, text=True) as server:
        try:
            port = server.stdout.readline().split()[1]
            client = pinned(cpus[1], options.cpp_dir / "echo-load", port, server.pid, connections, size, options.ms)
            output = subprocess.check_output(client, text=True, timeout=60 + options.ms / 500)
        finally:
            server.kill()
    return {figure: float(value) for figure, value, _ in map(str.split, output.splitlines())}


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--runs", type=compare.positive, default=3, help="runs of each server on each case (3)")
    add("--ms", type=compare.positive, default=2000, help="milliseconds of load in one run (2000)")
    add("--connections", type=compare.positive_list, default=[64, 5000], help="numbers of connections (64,5000)")
    add("--bytes", type=compare.positive_list, default=[64, 65536], help="message sizes (64,65536)")
    add("--no-uring", action="store_true", help="leave out io_uring, for a system that refuses it")
    compare.add_folders(parser)
    return parser.parse_args()


def main():
    options = parse_options()
    cpus = prepare_machine()
    servers = {"weft": options.cpp_dir / "yardstick", "Go": options.go_dir / "yardstick"}
    servers["epoll"] = options.cpp_dir / "epoll-echo"
    if not options.no_uring:
        servers["io_uring"] = options.cpp_dir / "uring-echo"

    rows = []
    for connections, size in itertools.product(options.connections, options.bytes):
        print(f"running {connections} connections, {size} bytes", file=sys.stderr)
        runs = collections.defaultdict(list)
        for _, (name, program) in itertools.product(range(options.runs), servers.items()):
            runs[name].append(measure(program, cpus, connections, size, options))
        medians = {name: {f: statistics.median(run[f] for run in runs[name]) for f in FIGURES} for name in servers}
        for name, figures in medians.items():
            against_floor = tables.times(figures["cpu"] / medians["epoll"]["cpu"])
            rows.append([f"{connections:,}", f"{size:,}", name, *map(tables.number, figures.values()), against_floor])
    print(f"Median of {options.runs} interleaved runs of {options.ms} ms.")
    tables.print_table(["Connections", "Bytes", "Server", *FIGURES.values(), "CPU / epoll's"], rows)


if __name__ == "__main__":
    main()
