"""The part that holds each public operation against its counterpart in Go."""

import collections

from .part import Part
from .results import Run, mean_ratios
from .tables import Detail, Table, cell, is_behind

USUAL_MICROSECONDS = 10_000  # for each operation and caller
CALLERS = {"goroutine": "A goroutine", "thread": "A plain thread"}
ALL = "operations:all"


def operation_runs(setup, runtime, job=ALL):
    command = [setup.path(runtime, "operations"), job.partition(":")[2], USUAL_MICROSECONDS]
    return [Run(job, runtime, procs, command) for procs in setup.wide_procs]


class Operations(Part):
    """A job is operations:PREFIX."""

    JOBS = [ALL]

    def runs(self):
        setup = self.setup
        return [run for job in self.jobs for runtime in setup.with_go for run in operation_runs(setup, runtime, job)]

    def ratios(self, figures):
        return [ratio for each in figures for procs in self.setup.wide_procs if (ratio := each.ratio("go", procs))]

    def summary(self, title, figures):
        procs = self.setup.wide_procs
        columns = [[each.ratio("go", p) for each in figures] for p in procs]
        counts = [
            cell(str(sum(map(is_counted, column))) if all(column) else None for column in columns)
            for is_counted in [lambda ratio: ratio < 1, is_behind]
        ]
        return [title, str(len(figures)), mean_ratios(figures, "go", procs), *counts]

    def tables(self, results):
        procs = self.setup.wide_procs
        by_name = collections.defaultdict(list)  # a figure for each caller
        for job in self.jobs:
            for each in results.figures(job):
                by_name[each.name.split("/", 1)[-1]].append(each)

        rows = []
        for name, both in sorted(by_name.items(), key=lambda item: min(self.ratios(item[1]), default=0)):
            row = [f"`{name}`"]
            for each in both:
                row += [each.medians("weft", procs), each.ratios("go", procs)]
            rows.append(row if any(map(is_behind, self.ratios(both))) else Detail(row))
        header = ["Operation", "Goroutine, ns", "Go / weft", "Plain thread, ns", "Locked Go / weft"]
        yield Table("operations", header, rows)

        rows = list(map(self.summary, CALLERS.values(), zip(*by_name.values())))
        header = ["Caller", "Operations", "Geometric mean of Go / weft", "Slower than Go's", "By more than 10%"]
        yield Table("operations-means", header, rows)
