"""What a whole process costs, seen from outside: starting and exiting, and doing nothing.

`start_up` and `idle` are measures for results.Run.
"""

import os
import pathlib
import select
import signal
import statistics
import subprocess
import time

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
