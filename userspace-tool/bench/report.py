#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0-only
"""Prints every row of a run's results."""

import argparse
from pathlib import Path

from results import Figures, Results, read_results
from tables import lead, losses_table, median, table


def spread(figures: Figures, row: str) -> str:
    figure = figures.get(row)
    if not figure or figure.least == figure.greatest:
        return ""
    return f"{figure.least:,.0f} to {figure.greatest:,.0f}"


def speed_table(results: Results) -> str:
    return table(
        ["Row", "Instructions", "kshelf's lead", "Emulated ns", "kshelf's lead", "Spread"],
        [[row, median(results.instructions, row), lead(results.instructions, row),
          median(results.time, row), lead(results.time, row), spread(results.time, row)]
         for row in results.time | results.instructions])


def memory_table(results: Results) -> str:
    return table(["Row", "Measured", "kshelf's lead"],
                 [[row, f"{figure.median:,.0f} {figure.unit}", lead(results.memory, row)]
                  for row, figure in results.memory.items()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path,
                        help="a directory with instructions.txt, time.txt or memory.txt")
    directory = parser.parse_args().results
    results = read_results(directory)
    tables = [text for make in (speed_table, memory_table, losses_table) if (text := make(results))]
    if not tables:
        raise SystemExit(f"{directory} holds no results")
    print("\n".join(tables), end="")


if __name__ == "__main__":
    main()
