# SPDX-License-Identifier: GPL-2.0-only
"""A run's results, and the targets that they are held to."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Figure:
    median: float
    unit: str
    least: float
    greatest: float


Figures = dict[str, Figure]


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


# kshelf's row, the peer's, and how many times fewer instructions kshelf must take.
# Each must also be ahead in time or, where the factor allows it to be behind, within that factor.
LEADS = [
    ("push+pop/kshelf", "push+pop/mq", 1.2),
    ("push+pop/kshelf", "push+pop/redis", 35),
    ("push+pop/kshelf/batch=64", "push+pop/mq", 4),
    ("get/kshelf", "get/bpf", 1.8),
    ("get/kshelf", "get/lmdb", 1.4),
    ("get/kshelf", "get/memcached", 20),
    ("get/kshelf", "get/redis", 20),
    ("get/kshelf/batch=64", "get/memcached/batch=64", 6),
    ("get/kshelf/batch=64", "get/redis/batch=64", 6),
    ("set/kshelf", "set/bpf", 1.3),
    ("set/kshelf", "set/lmdb", 3),
    ("job/kshelf", "job/beanstalkd", 15),
    ("job/kshelf", "job/redis-list", 15),
    ("job-piped/kshelf", "job-piped/beanstalkd", 15),
    ("job-piped/kshelf", "job-piped/redis-list", 15),
    ("handover/kshelf", "handover/mq", 1 / 1.1),
    ("push-lines/command/entries=1000000", "push-lines/redis-cli/entries=1000000", 3),
]

# A million entries, and a thousand.
MAX_GROWTH = 1.6
GROWTHS = [
    ("push+pop/kshelf/entries=1000000", "push+pop/kshelf"),
    ("push+pop/kshelf/priorities=0,entries=1000000", "push+pop/kshelf/priorities=0"),
    ("get/kshelf/entries=1000000", "get/kshelf/entries=1000"),
    ("set/kshelf/entries=1000000", "set/kshelf/entries=1000"),
]

MIN_GAIN_OF_TWO_CPUS = 1.7
MAX_BYTES_TOLERANCE = 15
MAX_BYTES = {
    "memory/kshelf/entries=1000000": 200,
    "memory/kshelf/key=36,value=224,entries=1000000": 394,
    "memory-empty/queue/entries=4000": 8192,
    "memory-empty/cache/entries=4000": 8192,
}


@dataclass(frozen=True)
class Verdict:
    subject: str
    target: str
    measured: str
    met: bool


def lead_verdicts(results: Results) -> list[Verdict]:
    verdicts = []
    for row, peer, factor in LEADS:
        kinds = [("in instructions", results.instructions, factor),
                 ("in time", results.time, min(factor, 1))]
        leads = [(kind, lead, floor) for kind, figures, floor in kinds
                 if (lead := ratio(figures, peer, row))]
        if leads:
            verdicts.append(Verdict(
                f"`{row}` ahead of `{peer}`", f"{factor:.3g}x",
                ", ".join(f"{lead:.2f}x {kind}" for kind, lead, _ in leads),
                all(lead >= floor for _, lead, floor in leads)))
    return verdicts


def scale_verdicts(results: Results) -> list[Verdict]:
    verdicts = [Verdict(f"`{large}` over a thousand entries", f"at most {MAX_GROWTH}x",
                        f"{growth:.2f}x in instructions", growth <= MAX_GROWTH)
                for large, small in GROWTHS
                if (growth := ratio(results.instructions, large, small))]
    if gain := ratio(results.time, "get/kshelf", "get/kshelf/cpus=2"):
        verdicts.append(Verdict("`get/kshelf/cpus=2` ahead of one CPU", f"{MIN_GAIN_OF_TWO_CPUS}x",
                                f"{gain:.2f}x in time", gain >= MIN_GAIN_OF_TWO_CPUS))
    return verdicts


def memory_verdicts(results: Results) -> list[Verdict]:
    verdicts = [Verdict(f"`{row}`", f"at most {MAX_BYTES[row]:,} bytes",
                        f"{figure.median:,.0f} bytes", figure.median <= MAX_BYTES[row])
                for row, figure in results.memory.items() if row in MAX_BYTES]
    for kind in ("queue", "cache"):
        shares = [figure.median for row, figure in results.memory.items()
                  if row.startswith(f"memory-full/{kind}")]
        if shares:
            verdicts.append(Verdict(
                f"`memory-full/{kind}`", f"within {MAX_BYTES_TOLERANCE}% of `max_bytes`",
                f"{min(shares):.0f}% to {max(shares):.0f}%",
                all(abs(share - 100) <= MAX_BYTES_TOLERANCE for share in shares)))
    return verdicts


def judge(results: Results) -> list[Verdict]:
    """The verdict on each target whose rows were measured."""
    return lead_verdicts(results) + scale_verdicts(results) + memory_verdicts(results)


def rival(row: str) -> str:
    """The row that puts the same load on kshelf as `row` does on a peer, if there is one."""
    load, peer, *settings = row.split("/")
    if peer in ("kshelf", "kernel", "command"):
        return ""
    return "/".join([load, "command" if peer == "redis-cli" else "kshelf", *settings])
