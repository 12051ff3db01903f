"""What `watch` costs the job and the machine: watch.py [SECONDS]. The job runs on a simulated card."""

import bisect
import contextlib
import itertools
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks._measure import Targets
from harness import nvidia, program, watching
from harness.machine import Machine

WINDOW = 0.5


def children_of(pid):
    return [int(child) for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()]


def own_processes(watch):
    own = [watch, *(pid for pid in children_of(watch) if Path(f"/proc/{pid}/comm").read_text() == "gpudoctor\n")]
    assert len(own) == 3, "watch, its reader of NVML and its witness of signals"
    return own


def slowdown(machine, seconds):
    """In percent. Speeds drift too much between runs, so within one run watch is suspended in every other window."""
    command = [program.PROGRAM, "watch", "-o", os.devnull, "--", *watching.loop("keeps_interpreter", seconds + 4)]
    with machine.popen(*command, env=watching.job_environment(machine), stdout=subprocess.PIPE) as watch:
        watch.stdout.readline()
        time.sleep(2)
        own, edges = own_processes(watch.pid), []
        for number in [signal.SIGSTOP, signal.SIGCONT] * int(seconds / WINDOW / 2):
            for pid in own:
                os.kill(pid, number)
            edges.append(time.monotonic())
            time.sleep(WINDOW)
        times = json.loads(watch.stdout.read())
    marks = [bisect.bisect(times, edge) for edge in edges]
    rates = [(last - first) / (times[last] - times[first]) for first, last in itertools.pairwise(marks)]
    losses = [100 * (1 - 2 * rates[i] / (rates[i - 1] + rates[i + 1])) for i in range(1, len(rates) - 1, 2)]
    error = 1.25 * statistics.stdev(losses) / len(losses) ** 0.5
    print(f"the median of {len(losses)} windows, with a standard error of {error:.2f}")
    return statistics.median(losses)


def usage(watch):
    """The processor seconds and resident megabytes of watch and of its own helpers."""
    own = own_processes(watch)
    nanoseconds = sum(
        int(file.read_text().split()[0]) for pid in own for file in Path(f"/proc/{pid}/task").glob("*/schedstat")
    )
    reaped = sum(map(int, Path(f"/proc/{watch}/stat").read_text().rpartition(")")[2].split()[13:15]))
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in own)
    return nanoseconds / 1e9 + reaped / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGESIZE") / 1e6


def cost(machine, workers, seconds):
    """The percent of a core, and the megabytes early and late in a run."""
    job = watching.loop("many_workers", seconds + 8)
    environment = watching.job_environment(machine) | {"WORKERS": workers}
    command = [program.PROGRAM, "watch", "-o", os.devnull, "--", *job]
    with machine.popen(*command, env=environment, stdout=subprocess.DEVNULL) as watch:
        time.sleep(6)
        before, early = usage(watch.pid)
        time.sleep(seconds)
        after, late = usage(watch.pid)
    return 100 * (after - before) / seconds, early, late


def at_most(targets, what, value, limit):
    targets.require(value <= limit, f"{what}: {value:.2f} (at most {limit})")


def main(seconds=60):
    targets = Targets()
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Machine(f"{folder}/machine")) as machine:
        del machine.env["GLIBC_TUNABLES"]  # measure it as users run it
        nvidia.install(machine)
        at_most(targets, "percent that a job slows", slowdown(machine, 2 * float(seconds)), 1)
        for workers in (2, 64):
            percent, early, late = cost(machine, workers, float(seconds))
            at_most(targets, f"{workers} workers: percent of a core", percent, 2)
            at_most(targets, f"{workers} workers: MB", late, 50)
            at_most(targets, f"{workers} workers: MB of growth", late - early, 1)
    targets.exit()


if __name__ == "__main__":
    main(*sys.argv[1:])
