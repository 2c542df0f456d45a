"""The part that shows what a whole process costs: starting and exiting, doing nothing, and having many processors.

`start_up` and `idle` are measures for results.Run, which watch it from outside.
"""

import os
import pathlib
import select
import signal
import statistics
import subprocess
import time

from .part import Part, figure_table
from .results import Run

LAUNCHES = 50
SETTLE_SECONDS = 0.2
WATCH_SECONDS = 0.5


def launch(command, environment, limit):
    """The seconds from spawning it to its end, and those of CPU time. subprocess would add a polling wait."""
    start = time.perf_counter()
    child = os.posix_spawn(command[0], command, environment)
    handle = os.pidfd_open(child)
    ended, _, _ = select.select([handle], [], [], limit)
    elapsed = time.perf_counter() - start
    os.close(handle)
    if not ended:
        os.kill(child, signal.SIGKILL)
    _, status, usage = os.wait4(child, 0)
    if not ended:
        raise subprocess.TimeoutExpired(command, limit)
    if status != 0:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return elapsed, usage.ru_utime + usage.ru_stime


def start_up(command, environment, limit):
    launches = [launch(command, environment, limit) for _ in range(LAUNCHES)]
    elapsed, cpu = map(statistics.median, zip(*launches))
    return [("startup/time", 1e6 * elapsed, "us"), ("startup/cpu", 1e6 * cpu, "us")]


def times_run(process):
    """How often its threads have been given a core."""
    return sum(int(each.read_text().split()[2]) for each in process.glob("task/*/schedstat"))


def idle(command, environment, _limit):
    with subprocess.Popen(command, env=environment) as child:
        try:
            process = pathlib.Path(f"/proc/{child.pid}")
            time.sleep(SETTLE_SECONDS)
            before = times_run(process)
            time.sleep(WATCH_SECONDS)
            wakeups = times_run(process) - before
            status = {words[0]: words[1:] for words in map(str.split, (process / "status").read_text().splitlines())}
            if child.poll() is not None:
                raise subprocess.CalledProcessError(child.returncode, command)
        finally:
            child.kill()
    return [
        ("idle/resident", int(status["VmRSS:"][0]), "KiB"),
        ("idle/private", int(status["RssAnon:"][0]), "KiB"),
        ("idle/threads", int(status["Threads:"][0]), "threads"),
        ("idle/wakeups", wakeups / WATCH_SECONDS, "1/s"),
    ]


class Process(Part):
    WIDTHS = [2, 256]
    FLOORS = ["empty", "empty-static"]

    def __init__(self, setup):
        super().__init__(setup)
        self.procs = setup.procs[-1]
        self.runtimes = ["weft", "static", "shared", *setup.with_go[1:]]

    def runs(self):
        for runtime in self.runtimes:
            program = self.setup.path(runtime, "startup")
            yield Run("startup", runtime, self.procs, [program], start_up)
            yield Run("idle", runtime, self.procs, [program, "idle"], idle)
        for floor in self.FLOORS:
            yield Run("startup", floor, self.procs, [self.setup.path("weft", "startup").with_name(floor)], start_up)
        yield from self.setup.whole_runs("width", ["weft"], self.WIDTHS)

    def tables(self, results):
        figures = results.figures("startup") + results.figures("idle")
        yield figure_table("startup", figures, self.runtimes + self.FLOORS, [self.procs])
        yield figure_table("width", results.figures("width"), ["weft"], self.WIDTHS)
