"""What all parts have in common: the runtimes' names, where the programs are, and the plainest table."""

import functools
import subprocess

from .results import Run
from .tables import Table

USUAL_PROCS = [1, 2]

PEERS = {"go": "Go", "boost": "Boost.Fiber"}
TITLES = {
    "weft": "weft",
    "static": "weft, -static",
    "shared": "weft, shared library",
    **PEERS,
    "empty": "Empty C++",
    "empty-static": "Empty C++, -static",
    "epoll": "epoll",
    "io_uring": "io_uring",
}

# Where the C++ programs are that are not at the top of their build folder.
FOLDERS = {
    "programs": "programs",
    "operations": "operations",
    "startup": "process",
    "width": "process",
    "dump": "diag",
    "http-client": "http_client",
}


class Setup:
    """The options, and where the programs are."""

    def __init__(self, options):
        self.options = options
        self.procs = options.procs or USUAL_PROCS
        self.wide_procs = options.procs or [*USUAL_PROCS, 8]
        self.peers = options.peers
        self.with_go = ["weft", "go"] if "go" in self.peers else ["weft"]

    def path(self, runtime, program):
        if runtime == "go":
            return self.options.go_dir / program
        folder = (self.options.shared_dir if runtime == "shared" else self.options.cpp_dir) / FOLDERS.get(program, "")
        return folder / {"boost": f"{program}-boost", "static": f"{program}-static"}.get(runtime, program)

    @functools.cache
    def ask(self, program, question, runtime="weft"):
        return subprocess.check_output([self.path(runtime, program), question], text=True).splitlines()

    def runs(self, program, jobs, runtimes, all_procs):
        """A job is NAME or NAME:N. Leaves out a runtime that lacks it."""
        return [
            Run(job, runtime, procs, [self.path(runtime, program), *job.split(":")])
            for job in jobs
            for runtime in runtimes
            for procs in all_procs
            if job.split(":")[0] in self.ask(program, "list", runtime)
        ]

    def whole_runs(self, program, runtimes, all_procs):
        """Those of a program that takes no arguments, and is a job of its own name."""
        return [Run(program, each, procs, [self.path(each, program)]) for each in runtimes for procs in all_procs]


class Part:
    """A part has runs(), and tables(results), which makes the same tables whichever figures are missing."""

    JOBS = ()  # those that can be asked for alone
    PROGRAM = None  # or the program that lists them

    def __init__(self, setup, jobs=None):
        self.setup = setup
        self.jobs = jobs or self.offered(setup)

    @classmethod
    def offered(cls, setup):
        return setup.ask(cls.PROGRAM, "list") if cls.PROGRAM else list(cls.JOBS)

    def missed_targets(self):
        return []


def figure_table(name, figures, runtimes, procs):
    rows = [[f"`{each.name}`", each.unit, *(each.medians(runtime, procs) for runtime in runtimes)] for each in figures]
    return Table(name, ["Figure", "Unit", *map(TITLES.get, runtimes)], rows)
