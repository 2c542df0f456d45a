"""Runs a server on one core, where it has one processor, and its load on another. All is on 127.0.0.1."""

import collections
import contextlib
import functools
import os
import resource
import subprocess
import sys

from .results import untuned

Server = collections.namedtuple("Server", "pid port")


@functools.cache
def prepare_machine():
    """Raises the limit on open files, and returns the server's core and the load's."""
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        sys.exit("compare.py: a server and its load need a core each; leave out http, diagnostics and sockets")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    return cpus[0], cpus[-1]


def pinned(cpu, command):
    return ["taskset", "-c", str(cpu), *map(str, command)]


@contextlib.contextmanager
def serving(command, environment, errors=None):
    """`command` lacks only the port, which the server chooses."""
    command = pinned(prepare_machine()[0], [*command, 0])
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True) as process:
        try:
            announcement = process.stdout.readline().split()
            if not announcement:
                raise subprocess.CalledProcessError(process.wait(), command)
            yield Server(process.pid, announcement[1])
        finally:
            process.kill()


def as_load(command, **settings):
    """The command line and the environment that run `command` on the other core."""
    return pinned(prepare_machine()[1], command), untuned(**settings)
