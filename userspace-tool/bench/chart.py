# SPDX-License-Identifier: GPL-2.0-only
"""The chart of the headline rows."""

from pathlib import Path

import matplotlib  # type: ignore
from matplotlib.figure import Figure  # type: ignore
from matplotlib.ticker import StrMethodFormatter  # type: ignore

from results import PEERS, Figures

PANELS = {"push+pop": "Push or pop", "job": "A job", "get": "Get", "set": "Set"}
OURS, THEIRS = "#1f6feb", "#8c959f"


def draw(instructions: Figures, path: Path) -> None:
    """Dots and not bars, since a bar's length means nothing on a logarithmic axis."""
    # Text stays text, and the same results give the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "kshelf", "font.size": 9})
    figure = Figure(figsize=(7.5, 3.2), layout="constrained")
    grid = figure.subplots(2, 2, sharex=True, height_ratios=(3, 5))
    for axes, (load, title) in zip(grid.flat, PANELS.items()):
        costs = dict(sorted(((name, instructions[row].median)
                             for peer, name in (PEERS | {"kshelf": "kshelf"}).items()
                             if (row := f"{load}/{peer}") in instructions),
                            key=lambda cost: cost[1]))
        axes.axvline(instructions["ioctl/empty"].median, color=THEIRS, linestyle=":", linewidth=1)
        for place, (name, cost) in enumerate(costs.items()):
            axes.plot(cost, place, "o", color=OURS if name == "kshelf" else THEIRS)
            axes.annotate(f"{cost:,.0f}", (cost, place), (6, 0), textcoords="offset points",
                          va="center")
        axes.set_title(title, loc="left", fontweight="bold", fontsize=9)
        axes.set_yticks(range(len(costs)), list(costs))
        axes.set(xscale="log", xlim=(100, 500_000), ylim=(len(costs) - 0.4, -0.6))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Instructions an operation, emulated; fewer is better. "
                     "The dotted line is an empty ioctl.", fontsize=9)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
