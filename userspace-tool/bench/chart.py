# SPDX-License-Identifier: GPL-2.0-only
"""The chart of the headline rows."""

from pathlib import Path

import matplotlib  # type: ignore
from matplotlib.figure import Figure  # type: ignore
from matplotlib.ticker import StrMethodFormatter  # type: ignore

from results import Figures

# A title, and what its rows start and end with.
PANELS = [
    ("push or pop, one a call", "push+pop", ""),
    ("push or pop, 64 a call", "push+pop", "/batch=64"),
    ("get, one a call", "get", ""),
    ("get, 64 a call", "get", "/batch=64"),
    ("set, one a call", "set", ""),
    ("set, 64 a call", "set", "/batch=64"),
    ("a job: push, reserve and ack", "job", ""),
    ("a job, 64 a call", "job-piped", "/batch=64"),
]
PEERS = {
    "kshelf": "kshelf", "mq": "POSIX mq", "bpf": "BPF LRU hash", "lmdb": "LMDB",
    "memcached": "memcached", "beanstalkd": "beanstalkd", "redis": "Redis", "redis-list": "Redis",
}
OURS, THEIRS = "#1f6feb", "#8c959f"


def draw(instructions: Figures, path: Path) -> None:
    """Dots and not bars, since a bar's length means nothing on a logarithmic axis."""
    # Text stays text, and the same results give the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "kshelf", "font.size": 9})
    figure = Figure(figsize=(9, 6.5), layout="constrained")
    figure.suptitle("Instructions an operation, in an emulated machine (fewer is better)")
    grid = figure.subplots(len(PANELS) // 2, 2, sharex=True)
    for axes, (title, load, settings) in zip(grid.flat, PANELS):
        costs = {name: instructions[row].median for peer, name in PEERS.items()
                 if (row := f"{load}/{peer}{settings}") in instructions}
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
    figure.supxlabel("The scale is logarithmic. The dotted line is an empty ioctl.", fontsize=9)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
