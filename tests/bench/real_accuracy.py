#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Ask kdfcal and `cryptsetup benchmark` for the same target, and judge both by real unlocks.

The tools take turns, and the one that begins changes with each round. After each answer,
cryptsetup formats a volume with that cost and unlocks it. The error is that unlock's distance
from the target. Nothing else should run on the machine meanwhile.
"""

import argparse
import math
import statistics
import sys
from dataclasses import dataclass

from contestants import (
    Cell,
    ask_cryptsetup,
    ask_kdfcal,
    parse_cells,
    print_head,
    print_row,
    unlock_s,
    volume,
)

CRYPTSETUP = "cryptsetup"


@dataclass(frozen=True)
class Outcome:
    answer_s: float
    excess: float  # of the unlock over the target, as a fraction
    is_in_range: bool | None


def take_turn(tool: str, cell: Cell) -> Outcome:
    if tool == CRYPTSETUP:
        theirs = ask_cryptsetup(cell)
        with volume(cell, theirs.t_cost, theirs.memory_kib) as path:
            return Outcome(theirs.seconds, unlock_s(path) / cell.target_s - 1, None)
    ours = ask_kdfcal(tool, cell)
    if ours.t_cost is None:
        raise SystemExit(f"{cell} is out of reach here")
    with volume(cell, ours.t_cost) as path:
        real_s = unlock_s(path)
    low_s, high_s = ours.range_s
    return Outcome(ours.seconds, real_s / cell.target_s - 1, low_s <= real_s <= high_s)


def measure(tools: list[str], cell: Cell, rounds: int) -> dict[str, list[Outcome]]:
    outcomes: dict[str, list[Outcome]] = {tool: [] for tool in tools}
    for number in range(rounds):
        first = number % len(tools)
        for tool in tools[first:] + tools[:first]:
            outcomes[tool].append(take_turn(tool, cell))
            print(f"{cell}, {tool}: {outcomes[tool][-1].excess:+.1%}", file=sys.stderr)
    return outcomes


def median_with_interval(values: list[float], form: str) -> str:
    """The interval holds the true median at least 95 times in 100, whatever the distribution."""
    ordered, count, cut = sorted(values), len(values), 0
    while sum(math.comb(count, below) for below in range(cut + 2)) / 2**count <= 0.025:
        cut += 1
    low, high = 100 * ordered[cut], 100 * ordered[-1 - cut]
    return f"{100 * statistics.median(values):{form}} ({low:{form}} to {high:{form}})"


def print_outcomes(cell: Cell, tool: str, own: list[Outcome], theirs: list[Outcome]) -> None:
    gaps = [abs(one.excess) - abs(other.excess) for one, other in zip(own, theirs, strict=True)]
    inside = f"{sum(bool(outcome.is_in_range) for outcome in own)} of {len(own)}"
    print_row(
        cell,
        tool,
        f"{statistics.median(outcome.answer_s for outcome in own):.1f} s",
        median_with_interval([outcome.excess for outcome in own], "+.1f"),
        median_with_interval([abs(outcome.excess) for outcome in own], ".1f"),
        *(("", "") if tool == CRYPTSETUP else (median_with_interval(gaps, "+.1f"), inside)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kdfcal", default="build/src/kdfcal")
    parser.add_argument("--beside", nargs="*", default=[], help="other builds, to take turns too")
    parser.add_argument("--rounds", default=20, type=int)
    parser.add_argument(
        "--cells",
        default="1:2:1,100:2:1,1024:2:20",
        type=parse_cells,
        help="MIB:THREADS:SECONDS,...",
    )
    options = parser.parse_args()
    if options.rounds < 6:
        parser.error("a 95% interval takes at least 6 rounds")
    titles = "Answers in", "Bias, %", "Error, %", "Less cryptsetup's", "In the range"
    print_head("Cell", "Tool", *titles)
    for cell in options.cells:
        outcomes = measure([options.kdfcal, *options.beside, CRYPTSETUP], cell, options.rounds)
        for tool, own in outcomes.items():
            print_outcomes(cell, tool, own, outcomes[CRYPTSETUP])


if __name__ == "__main__":
    main()
