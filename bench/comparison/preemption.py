"""The part that shows what preemption costs. Each job is a program, and has a table of its own."""

from .part import Part, figure_table


class Preemption(Part):
    JOBS = ["spinners", "monitor", "periodic"]

    def runtimes(self, job):
        return ["weft"] if job == "monitor" else self.setup.with_go

    def runs(self):
        return [run for job in self.jobs for run in self.setup.whole_runs(job, self.runtimes(job), self.setup.procs)]

    def tables(self, results):
        return [figure_table(job, results.figures(job), self.runtimes(job), self.setup.procs) for job in self.jobs]
