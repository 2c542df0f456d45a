"""The part that runs each policy's scenario once. A scenario measures off and on, and judges its own targets."""

import collections
import functools
import pathlib
import subprocess

from .part import Part
from .results import Run, printed_figures
from .tables import Table, number

WITH_POSTGRES = pathlib.Path(__file__).parent.parent / "scenarios" / "pool.sh"

# The fields of scenario::comparison.
Comparison = collections.namedtuple("Comparison", "what unit off on target verdict go")


class Policies(Part):
    JOBS = "priority group realtime overload pool backends elastic hot_lock".split()

    def __init__(self, setup, jobs=None):
        super().__init__(setup, jobs)
        self.comparisons = collections.defaultdict(list)  # by job

    def measure(self, job, command, environment, limit):
        """Keeps what the scenario printed, which is more than figures, and of which there is no median to take."""
        go_program = str(self.setup.path("go", "scenarios")) if "go" in self.setup.peers else None
        if job == "pool":
            command = ["sh", WITH_POSTGRES, *command]
        elif job == "group" and go_program:
            command = [*command, go_program]
        elif job in ["priority", "realtime"] and go_program:
            [(_, p99, _)] = printed_figures([go_program, job], environment, limit)
            command = [*command, str(p99)]
        output = subprocess.check_output(command, env=environment, timeout=limit, text=True)
        self.comparisons[job] = [Comparison(*line.split("\t")) for line in output.splitlines()]
        return []

    def runs(self):
        for job in self.jobs:
            program = self.setup.path("weft", f"scenarios/scenario-{job}")
            yield Run(job, "weft", self.setup.procs[-1], [program], functools.partial(self.measure, job), once=True)

    def missed_targets(self):
        return [f"{job}: {each.what}" for job in self.jobs for each in self.comparisons[job] if each.verdict != "met"]

    def tables(self, _results):
        rows = [
            [f"`{job}`", f"{each.what}, {each.unit}", *(number(float(text)) for text in [each.off, each.on, each.go])]
            + [each.target + ": **missed**" * (each.verdict != "met")]
            for job in self.jobs
            for each in self.comparisons[job]
        ]
        yield Table("policies", ["Scenario", "Figure", "Off", "On", "Go", "Target"], rows)
