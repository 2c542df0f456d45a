"""Runs programs in turn, and keeps their figures."""

import collections
import dataclasses
import os
import statistics
import subprocess
import sys
import typing

from .tables import cell, mean, number, quotient, times

TUNING = "WEFT_MAXPROCS WEFT_DEBUG GOMAXPROCS GODEBUG GOGC GOMEMLIMIT YARDSTICK_TOOL YARDSTICK_PEM".split()


def untuned(**settings):
    """This process's environment, less what would tune a runtime, and with `settings`."""
    return {name: value for name, value in os.environ.items() if name not in TUNING} | settings


def printed_figures(command, environment, limit):
    output = subprocess.check_output(command, env=environment, timeout=limit, text=True)
    return [(figure, float(value), unit) for figure, value, unit in map(str.split, output.splitlines())]


@dataclasses.dataclass(frozen=True)
class Run:
    """One program on one job. Parts that ask for the same run share it.

    `measure(command, environment, limit)` returns (figure, value, unit)s, or raises subprocess.SubprocessError.
    """

    job: str
    runtime: str
    procs: int
    command: list = dataclasses.field(compare=False)
    measure: typing.Callable = dataclasses.field(compare=False, default=printed_figures)
    once: bool = dataclasses.field(compare=False, default=False)
    settings: dict = dataclasses.field(compare=False, default_factory=dict)  # for its environment


class Results:
    """Each run's figures. A runtime that fails once on a job is not run on it again, and gets no median."""

    def __init__(self):
        self.samples = collections.defaultdict(list)  # by (job, figure, runtime, procs)
        self.failures = {}  # by (job, runtime, procs)
        self.units = collections.defaultdict(dict)  # by job, then figure

    def collect(self, runs, rounds, limit):
        """Finishes one job before the next. Within a job the programs take turns."""
        by_job = collections.defaultdict(list)
        for run in dict.fromkeys(runs):
            by_job[run.job].append(run)
        for job, turns in by_job.items():
            print(f"running {job}", file=sys.stderr)
            for done in range(rounds):
                for run in sorted(turns, key=lambda run: run.procs):
                    if not self.has_failed(run) and not (run.once and done):
                        self._add(run, limit)

    def _add(self, run, limit):
        environment = untuned(GOMAXPROCS=str(run.procs), **run.settings)
        try:
            figures = run.measure(list(map(str, run.command)), environment, limit)
        except subprocess.SubprocessError as error:
            print(f"{run.job} on {run.runtime}, P = {run.procs}: {error}", file=sys.stderr)
            timed_out = isinstance(error, subprocess.TimeoutExpired)
            self.failures[run.job, run.runtime, run.procs] = f"over {limit:g} s" if timed_out else "failed"
            return
        for figure, value, unit in figures:
            self.samples[run.job, figure, run.runtime, run.procs].append(value)
            self.units[run.job][figure] = unit

    def has_failed(self, run):
        return (run.job, run.runtime, run.procs) in self.failures

    def named(self, job, name):
        return Figure(self, job, name)

    def figure(self, job, suffix=""):
        """The figure that is named after its job, whose size is no part of the name."""
        return self.named(job, job.split(":")[0] + suffix)

    def figures(self, job):
        """All that the job printed; if it never got so far, one that shows the failure."""
        return [self.named(job, name) for name in self.units[job]] or [self.figure(job)]


@dataclasses.dataclass
class Figure:
    """One thing that was measured, on each runtime and number of processors."""

    results: Results
    job: str
    name: str

    @property
    def unit(self):
        return self.results.units[self.job].get(self.name)

    def failure(self, runtime, procs):
        return self.results.failures.get((self.job, runtime, procs))

    def median(self, runtime, procs):
        samples = self.results.samples[self.job, self.name, runtime, procs]
        return statistics.median(samples) if samples and not self.failure(runtime, procs) else None

    def ratio(self, runtime, procs):
        """That runtime's figure divided by weft's."""
        return quotient(self.median(runtime, procs), self.median("weft", procs))

    def medians(self, runtime, all_procs):
        return cell(self.failure(runtime, procs) or number(self.median(runtime, procs)) for procs in all_procs)

    def ratios(self, runtime, all_procs):
        return cell(times(self.ratio(runtime, procs)) for procs in all_procs)


def mean_ratios(figures, runtime, all_procs):
    return cell(times(mean(each.ratio(runtime, procs) for each in figures)) for procs in all_procs)
