#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0-only
"""Writes a full run's figures into the manual, between each <!-- bench: NAME --> and its end."""

import argparse
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from chart import draw
from results import PEERS, Figures, Results, peer_of, read_results, rival
from tables import lead, losses_table, median, table

# What a row is called, and kshelf's row. A third names the row whose peers are its own too.
Lines = list[tuple[str, ...]]

PUSH = ("Push or pop", "push+pop/kshelf")
PUSH_BATCH = ("Push or pop, 64 a call", "push+pop/kshelf/batch=64", "push+pop/kshelf")
JOB = ("A job: push, reserve and ack", "job/kshelf")
GET = ("Get", "get/kshelf")
SET = ("Set", "set/kshelf")
PYTHON_GET = ("Get, from Python", "python-get/kshelf")

README: Lines = [PUSH, PUSH_BATCH, JOB, GET, SET, PYTHON_GET]
LIBRARY: Lines = [
    PUSH,
    ("Push or pop, in bursts of 20,000", "push+pop/kshelf/entries=0,burst=20000"),
    PUSH_BATCH,
    JOB,
    GET,
    ("Get, by ioctl alone", "get/ioctl", "get/kshelf"),
    ("Get, of a million keys by Zipf's law, 5% sets", "get/kshelf/entries=1000000,zipf=1,sets=5"),
    ("Get, of a million keys read evenly", "get/kshelf/entries=1000000"),
    SET,
    ("Set, 64 a call", "set/kshelf/batch=64"),
    ("Set that evicts", "evict/kshelf"),
]
OTHERS: Lines = [
    PYTHON_GET,
    ("Set, from Python", "python-set/kshelf"),
    ("Push and pop, from Python", "python-push+pop/kshelf"),
    ("A job that runs `true`, by `queue work`", "work/command/entries=200"),
    ("A line of `queue push --lines`", "push-lines/command/entries=200000"),
    ("A key of `dump`", "dump/command/entries=30000"),
    ("A key of `restore`", "restore/command/entries=30000"),
]
PACKETS: Lines = [
    ("A packet that passes", "packet/kshelf/pass"),
    ("A packet from a banned source", "packet/kshelf/banned"),
    ("A packet from a new source, which evicts", "packet/kshelf/new"),
]
MEMORY: Lines = [
    ("16-byte keys, 64-byte values", "memory/kshelf/entries=1000000"),
    ("36-byte keys, 224-byte values", "memory/kshelf/key=36,value=224,entries=1000000"),
]


def best_peer(figures: Figures, ours: list[str]) -> str:
    rows = [row for row in figures if rival(row) in ours and peer_of(row) in PEERS]
    if ours[0] not in figures or not rows:
        raise SystemExit(f"{ours[0]} or its peers were not measured; run: make bench")
    return min(rows, key=lambda row: figures[row].median)


def comparison(figures: Figures, ours: list[str]) -> list[str]:
    peer = best_peer(figures, ours)
    return [median(figures, ours[0]), PEERS[peer_of(peer)], median(figures, peer),
            lead(figures, peer, ours[0])]


def speed_table(lines: Lines, results: Results) -> str:
    """The lead in time is over whichever peer is fastest by that measure."""
    return table(
        ["Operation", "kshelf", "Best peer", "Its cost", "Lead", "In emulated time"],
        [[title, *comparison(results.instructions, ours), comparison(results.time, ours)[-1]]
         for title, *ours in lines], words=(0, 2))


def readme_table(results: Results) -> str:
    return table(["Operation", "kshelf", "Best peer", "Its cost", "Lead"],
                 [[title, *comparison(results.instructions, ours)] for title, *ours in README],
                 words=(0, 2))


def memory_table(results: Results) -> str:
    return table(["Bytes an item", "kshelf", "Best peer", "Its cost", "Lead"],
                 [[title, *comparison(results.memory, ours)] for title, *ours in MEMORY],
                 words=(0, 2))


TABLES: dict[str, Callable[[Results], str]] = {
    "readme": readme_table,
    "library": partial(speed_table, LIBRARY),
    "others": partial(speed_table, OTHERS),
    "packets": partial(speed_table, PACKETS),
    "memory": memory_table,
    "losses": losses_table,
}


def filled(page: Path, results: Results) -> str:
    def fill(match: re.Match[str]) -> str:
        if match[1] == "floor":
            body = median(results.instructions, "ioctl/empty")
        else:
            body = "\n\n" + (TABLES[match[1]](results) or "None.\n") + "\n"
        return f"<!-- bench: {match[1]} -->{body}<!-- end -->"

    text, found = re.subn(r"<!-- bench: (\w+) -->.*?<!-- end -->", fill, page.read_text(),
                          flags=re.DOTALL)
    if not found:
        raise SystemExit(f"{page} has no <!-- bench: NAME --> to fill")
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the directory of a full run")
    parser.add_argument("chart", type=Path)
    parser.add_argument("pages", type=Path, nargs="+")
    arguments = parser.parse_args()
    results = read_results(arguments.results)
    texts = {page: filled(page, results) for page in arguments.pages}
    draw(results.instructions, arguments.chart)
    for page, text in texts.items():
        page.write_text(text)


if __name__ == "__main__":
    main()
