"""Timing whole processes."""

import compileall
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import auditor

AUDIT = str(Path(sys.executable).with_name("audit"))
PATIENCE = 120


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float


def compile_package() -> None:
    compileall.compile_dir(Path(auditor.__file__).parent, quiet=1)


def timed(command: list[str], folder: Path, runs: int = 5, statuses: tuple[int, ...] = (0,)) -> Timing:
    """The median run, after one to warm up if there are several. GNU time reports the peak memory."""
    found = []
    for _ in range(runs + (runs > 1)):
        start = time.perf_counter()
        wrapped = ["/usr/bin/time", "--format=%M", "timeout", str(PATIENCE), *command]
        done = subprocess.run(wrapped, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        if done.returncode not in (*statuses, 124):
            sys.exit(f"{command} ended with status {done.returncode}:\n{done.stderr}")
        found.append(Timing(time.perf_counter() - start, int(done.stderr.split()[-1]) / 1000))
    return _typical(found[-runs:])


def in_turns(commands: dict[str, tuple[list[str], int]], folder: Path, runs: int = 3) -> dict[str, Timing]:
    """Long commands, each with its exit status, take turns, so that a slow spell of the machine falls on all."""
    os.sync()
    found: dict[str, list[Timing]] = {name: [] for name in commands}
    for _ in range(runs):
        for name, (command, status) in commands.items():
            found[name].append(timed(command, folder, runs=1, statuses=(status,)))
    return {name: _typical(timings) for name, timings in found.items()}


def _typical(timings: list[Timing]) -> Timing:
    return Timing(statistics.median(each.seconds for each in timings), max(each.megabytes for each in timings))


def table(header: str, rows: list[list[object]]) -> None:
    print(f"\n| {header} |\n|{'---|' * (header.count('|') + 1)}")
    for row in rows:
        print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row), "|", flush=True)
