#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0-only
"""Shares each row's instructions out among functions, by the ticks that profile.c noted."""

import argparse
import re
import subprocess
from bisect import bisect_right
from collections import Counter, defaultdict
from pathlib import Path

LEAST_SHARE = 0.003
# An object, and an address in it as addr2line takes one.
Place = tuple[str, str]


def output_of(*command: str | Path, given: str = "") -> str:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True,
                          check=True).stdout


class Kernel:
    def __init__(self, kallsyms: Path, module: Path) -> None:
        self.symbols = sorted((int(address, 16), name, "[kshelf]" in owner) for
                              address, _, name, *owner in
                              map(str.split, kallsyms.read_text().splitlines()))
        self.offsets = {words[-1]: int(words[0], 16) for words in
                        map(str.split, output_of("objdump", "-tj.text", module).splitlines())
                        if ".text" in words}

    def place(self, address: int) -> Place:
        index = bisect_right(self.symbols, address, key=lambda symbol: symbol[0]) - 1
        start, name, ours = self.symbols[index]
        if ours and name in self.offsets:
            return "kshelf.ko", f"{self.offsets[name] + address - start:x}"
        return "kernel", name


def functions_in(binary: Path, addresses: list[str]) -> dict[Place, str]:
    """Looks through inlining, to the innermost function that is not from a system header."""
    text = output_of("addr2line", "-afij.text" if binary.suffix == ".ko" else "-afi", "-e", binary,
                     given="\n".join(addresses))
    names = {}
    for address, answer in zip(addresses, re.split(r"^0x\w+\n", text, flags=re.MULTILINE)[1:]):
        frames = re.findall(r"(.*)\n(.*)\n", answer)
        ours = [name for name, source in frames if re.search("/module/|/userspace-tool/", source)]
        names[binary.name, address] = ours[0] if ours else frames[-1][0]
    return names


def read_ticks(path: Path, kernel: Kernel) -> dict[tuple[str, float], Counter[Place]]:
    rows: dict[tuple[str, float], Counter[Place]] = defaultdict(Counter)
    for kind, name, number in map(str.split, path.read_text().splitlines()):
        if kind == "row":
            ticks = rows[name, float(number)]
        else:
            ticks[kernel.place(int(number, 16)) if name == "kernel" else (name, number)] += 1
    return rows


def print_profile(row: str, cost: float, ticks: Counter[Place], binaries: list[Path]) -> None:
    names = {place: place[1] for place in ticks if place[0] == "kernel"}
    for binary in binaries:
        names |= functions_in(binary, [address for name, address in ticks if name == binary.name])
    objects: dict[str, Counter[str]] = defaultdict(Counter)
    for place, count in ticks.items():
        objects[place[0]][names.get(place, "")] += count

    total = ticks.total()
    print(f"\n{row}: {cost:,.0f} instructions, from {total:,} ticks")
    for name, functions in sorted(objects.items(), key=lambda item: -item[1].total()):
        print(f"{cost * functions.total() / total:11,.1f}  {name}")
        for function, count in functions.most_common():
            if function and count >= LEAST_SHARE * total:
                print(f"{cost * count / total:19,.1f}  {function}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a directory with ticks and kallsyms")
    parser.add_argument("module", type=Path, help="the kshelf.ko that was loaded")
    parser.add_argument("program", type=Path, help="kshelf-bench")
    arguments = parser.parse_args()
    kernel = Kernel(arguments.results / "kallsyms", arguments.module)
    for (row, cost), ticks in read_ticks(arguments.results / "ticks", kernel).items():
        print_profile(row, cost, ticks, [arguments.module, arguments.program])


if __name__ == "__main__":
    main()
