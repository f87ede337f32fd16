# SPDX-License-Identifier: GPL-2.0-only
"""A run's results."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Figure:
    median: float
    unit: str
    least: float
    greatest: float


Figures = dict[str, Figure]

# The peers that are not kshelf.
PEERS = {
    "beanstalkd": "beanstalkd", "bpf": "a BPF map", "diskcache": "diskcache", "lmdb": "LMDB",
    "memcached": "memcached", "mq": "POSIX mq", "redis": "Redis", "redis-cli": "Redis",
    "redis-list": "Redis", "simplequeue": "SimpleQueue", "xargs": "xargs",
}


@dataclass(frozen=True)
class Results:
    instructions: Figures
    time: Figures
    memory: Figures


def read_figures(path: Path) -> Figures:
    """Reads what kshelf-bench printed, less its messages. A file that is missing has no rows."""
    figures = {}
    for line in path.read_text().splitlines() if path.exists() else []:
        match line.split():
            case [row, median, "ns" | "bytes" | "%" as unit, least, greatest]:
                figures[row] = Figure(float(median), unit, float(least), float(greatest))
    return figures


def read_results(directory: Path) -> Results:
    names = ("instructions", "time", "memory")
    return Results(*(read_figures(directory / f"{name}.txt") for name in names))


def ratio(figures: Figures, row: str, other: str) -> float | None:
    """How many times as much `row` costs as `other`, if both were measured."""
    if row not in figures or other not in figures:
        return None
    return figures[row].median / figures[other].median


def peer_of(row: str) -> str:
    return row.split("/")[1]


def rival(row: str) -> str:
    """The row that puts the same load on kshelf as `row` does on a peer, if there is one."""
    load, peer, *settings = row.split("/")
    if peer in ("kshelf", "kernel", "command"):
        return ""
    return "/".join([load, "command" if peer in ("redis-cli", "xargs") else "kshelf", *settings])
