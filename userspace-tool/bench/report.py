#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0-only
"""Prints a run's results and its verdicts as tables, or writes them into the manual."""

import argparse
import re
from pathlib import Path

from results import Figures, Results, ratio, read_results, rival


def table(head: list[str], rows: list[list[str]], numeric: bool = True) -> str:
    """Markdown that also reads well as text. A numeric table is right-aligned past column one."""
    if not rows:
        return ""
    widths = [max(map(len, column)) for column in zip(head, *rows)]
    right = [numeric and index > 0 for index in range(len(head))]
    rule = ["-" * (width - 1) + (":" if flush else "-") for width, flush in zip(widths, right)]
    return "".join(
        "| " + " | ".join(cell.rjust(width) if flush else cell.ljust(width)
                          for cell, width, flush in zip(cells, widths, right)) + " |\n"
        for cells in [head, rule, *rows])


def median(figures: Figures, row: str) -> str:
    return f"{figures[row].median:,.0f}" if row in figures else ""


def spread(figures: Figures, row: str) -> str:
    figure = figures.get(row)
    if not figure or figure.least == figure.greatest:
        return ""
    return f"{figure.least:,.0f} to {figure.greatest:,.0f}"


def lead(figures: Figures, row: str) -> str:
    factor = ratio(figures, row, rival(row))
    return f"{factor:.2f}x" if factor else ""


def speed_rows(results: Results) -> list[str]:
    return list(results.time | results.instructions)


def speed_table(results: Results) -> str:
    return table(
        ["row", "instructions", "kshelf's lead", "emulated ns", "spread"],
        [[f"`{row}`", median(results.instructions, row), lead(results.instructions, row),
          median(results.time, row), spread(results.time, row)] for row in speed_rows(results)])


def memory_table(results: Results) -> str:
    return table(["row", "measured", "kshelf's lead"],
                 [[f"`{row}`", f"{figure.median:,.0f} {figure.unit}", lead(results.memory, row)]
                  for row, figure in results.memory.items()])


def losses_table(results: Results) -> str:
    kinds = (results.instructions, results.time, results.memory)
    return table(
        ["the peer's row", "kshelf's lead in instructions", "in emulated time", "in memory"],
        [[f"`{row}`", *(lead(figures, row) for figures in kinds)]
         for row in [*speed_rows(results), *results.memory]
         if any((ratio(figures, row, rival(row)) or 1) < 1 for figures in kinds)])


TABLES = {"speed": speed_table, "memory": memory_table, "losses": losses_table}


def update_page(page: Path, results: Results) -> None:
    """Replaces what stands between <!-- NAME --> and <!-- end --> for each table."""
    from chart import draw  # matplotlib takes seconds to load, and only this needs it

    text = page.read_text()
    for name, make_table in TABLES.items():
        body = make_table(results) or "None.\n"
        text, found = re.subn(f"<!-- {name} -->\n.*?<!-- end -->",
                              f"<!-- {name} -->\n\n{body}\n<!-- end -->", text, flags=re.DOTALL)
        if found != 1:
            raise SystemExit(f"{page} needs one <!-- {name} --> and its <!-- end -->")
    draw(results.instructions, page.with_suffix(".svg"))
    page.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path,
                        help="a directory with instructions.txt, time.txt or memory.txt")
    parser.add_argument("--update", type=Path, metavar="PAGE",
                        help="rewrite this page's tables, and the chart beside it")
    arguments = parser.parse_args()
    results = read_results(arguments.results)
    if arguments.update:
        if not (results.instructions and results.time and results.memory):
            raise SystemExit(f"{arguments.results} holds no full run; make one with: make bench")
        update_page(arguments.update, results)
    elif tables := [text for make_table in TABLES.values() if (text := make_table(results))]:
        print("\n".join(tables).replace("`", " "), end="")
    else:
        raise SystemExit(f"{arguments.results} holds no results")


if __name__ == "__main__":
    main()
