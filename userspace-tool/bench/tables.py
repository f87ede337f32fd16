# SPDX-License-Identifier: GPL-2.0-only
"""Tables in Markdown that also read well as text."""

from results import PEERS, Figures, Results, peer_of, ratio, rival


def table(head: list[str], rows: list[list[str]], words: tuple[int, ...] = (0,)) -> str:
    """The columns in `words` are flush left, and the others hold numbers."""
    if not rows:
        return ""
    widths = [max(map(len, column)) for column in zip(head, *rows)]
    right = [index not in words for index in range(len(head))]
    rule = ["-" * (width - 1) + (":" if flush else "-") for width, flush in zip(widths, right)]
    return "".join(
        "| " + " | ".join(cell.rjust(width) if flush else cell.ljust(width)
                          for cell, width, flush in zip(cells, widths, right)) + " |\n"
        for cells in [head, rule, *rows])


def median(figures: Figures, row: str) -> str:
    return f"{figures[row].median:,.0f}" if row in figures else ""


def lead(figures: Figures, row: str, ours: str = "") -> str:
    """How many times as much a peer's row costs as kshelf's."""
    factor = ratio(figures, row, ours or rival(row))
    return f"{factor:,.{2 if factor < 10 else 1}f}x" if factor else ""


def losses_table(results: Results) -> str:
    kinds = (results.instructions, results.time, results.memory)
    return table(
        ["The peer's row", "kshelf's lead in instructions", "In emulated time", "In memory"],
        [[f"`{row}`", *(lead(figures, row) for figures in kinds)]
         for row in results.time | results.instructions | results.memory
         if peer_of(row) in PEERS
         and any((ratio(figures, row, rival(row)) or 1) < 1 for figures in kinds)])
