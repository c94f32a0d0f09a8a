#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Run kdfcal and `cryptsetup benchmark` in alternation and judge both by real unlocks.

For each cell and round, each tool answers, and a volume formatted with its answer is opened
by cryptsetup. The error is that unlock's distance from the target. Then both answer again
beside busy loops. Nothing else should run on the machine meanwhile.
"""

import argparse
import contextlib
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

THREADS = min(len(os.sched_getaffinity(0)), 4)


@dataclass(frozen=True)
class Cell:
    memory_mib: int
    target_s: int

    def __str__(self) -> str:
        return f"{self.memory_mib} MiB, {self.target_s} s"


@dataclass
class Answer:
    seconds: float
    t_cost: int | None
    memory_kib: int
    disturbed: bool = False
    error: float | None = None


def timed(command: str, stdin: str = "") -> tuple[float, str]:
    start = time.monotonic()
    done = subprocess.run(command.split(), input=stdin, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 6):
        raise SystemExit(f"{command}: {done.stderr}")
    return time.monotonic() - start, done.stdout


def ask(tool: str, kdfcal: str, cell: Cell) -> Answer:
    if tool == "kdfcal":
        seconds, output = timed(
            f"{kdfcal} --mem {cell.memory_mib}M --target {cell.target_s}s "
            f"--threads {THREADS} --format json"
        )
        (result,) = json.loads(output)["results"]
        return Answer(seconds, result["t_cost"], result["memory_kib"], result["disturbed"])
    seconds, output = timed(
        f"cryptsetup benchmark --pbkdf argon2id --pbkdf-memory {cell.memory_mib * 1024} "
        f"--pbkdf-parallel {THREADS} --iter-time {cell.target_s * 1000}"
    )
    t_cost, memory_kib = re.findall(r"(\d+) iterations, +(\d+) memory", output)[0]
    return Answer(seconds, int(t_cost), int(memory_kib))


def unlock_seconds(answer: Answer) -> float:
    with tempfile.NamedTemporaryFile() as image:
        image.truncate(20 << 20)
        timed(
            f"cryptsetup luksFormat -q --key-file - --pbkdf argon2id --pbkdf-parallel {THREADS} "
            f"--pbkdf-memory {answer.memory_kib} --pbkdf-force-iterations {answer.t_cost} "
            f"{image.name}",
            "benchmark",
        )
        return timed(f"cryptsetup open --test-passphrase --key-file - {image.name}", "benchmark")[0]


@contextlib.contextmanager
def busy_loops() -> Iterator[None]:
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(2 * THREADS)]
    try:
        time.sleep(0.5)
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def tools_in_turn(round_number: int) -> list[str]:
    return ["kdfcal", "cryptsetup"][:: -1 if round_number % 2 else 1]


def summary(values: list[float], form: str) -> str:
    if not values:
        return "-"
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def measure_quiet(kdfcal: str, cells: list[Cell], rounds: int) -> None:
    answers: dict[tuple[Cell, str], list[Answer]] = defaultdict(list)
    grid_seconds = []
    for number in range(rounds):
        for cell in cells:
            for tool in tools_in_turn(number):
                answer = ask(tool, kdfcal, cell)
                if answer.t_cost:
                    answer.error = abs(unlock_seconds(answer) / cell.target_s - 1)
                answers[cell, tool].append(answer)
        grid_seconds.append(timed(f"{kdfcal} --threads {THREADS}")[0])
    print("| Cell | Tool | Answer, s | t_cost | MiB | Error |\n|---|---|---|---|---|---|")
    for (cell, tool), found in answers.items():
        columns = [
            summary([a.seconds for a in found], ".1f"),
            summary([a.t_cost for a in found if a.t_cost], ".0f"),
            f"{statistics.median(a.memory_kib for a in found) / 1024:.0f}",
            summary([a.error for a in found if a.error is not None], ".1%"),
        ]
        print(f"| {cell} | {tool} | {' | '.join(columns)} |")
    for tool in tools_in_turn(0):
        mine = [answers[cell, tool] for cell in cells]
        errors = [a.error for found in mine for a in found if a.error is not None]
        total = sum(statistics.median(a.seconds for a in found) for found in mine)
        print(f"\n{tool}: {total:.1f} s for the cells one by one; error {summary(errors, '.1%')}")
    print(f"\nkdfcal's default grid: {summary(grid_seconds, '.1f')} s\n", flush=True)


def measure_loaded(kdfcal: str, cells: list[Cell], rounds: int) -> None:
    print("| Cell | Tool | Memory times passes, loaded / quiet | Warned |\n|---|---|---|---|")
    for cell in cells:
        ratios: dict[str, list[float]] = defaultdict(list)
        warned: dict[str, int] = defaultdict(int)
        for number in range(rounds):
            for tool in tools_in_turn(number):
                quiet = ask(tool, kdfcal, cell)
                with busy_loops():
                    loaded = ask(tool, kdfcal, cell)
                warned[tool] += loaded.disturbed
                if quiet.t_cost and loaded.t_cost:
                    work = loaded.t_cost * loaded.memory_kib
                    ratios[tool].append(work / (quiet.t_cost * quiet.memory_kib))
        for tool, found in ratios.items():
            row = f"| {cell} | {tool} | {summary(found, '.2f')} | {warned[tool]} of {rounds} |"
            print(row, flush=True)


def parse_cells(text: str) -> list[Cell]:
    return [Cell(*map(int, cell.split(":"))) for cell in text.split(",") if cell]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kdfcal", default="build/src/kdfcal", type=Path)
    parser.add_argument("--rounds", default=3, type=int)
    parser.add_argument(
        "--quiet",
        default="1:1,1:20,100:1,100:20,1024:1,1024:20",
        type=parse_cells,
        help="cells to judge on the quiet machine, as MIB:SECONDS,...",
    )
    parser.add_argument(
        "--loaded", default="1:2,100:2,1024:10", type=parse_cells, help="cells to ask under load"
    )
    options = parser.parse_args()
    os.environ.update(LC_ALL="C", PATH=os.environ["PATH"] + ":/usr/sbin:/sbin")
    kdfcal = str(options.kdfcal.absolute())
    if options.quiet:
        measure_quiet(kdfcal, options.quiet, options.rounds)
    if options.loaded:
        measure_loaded(kdfcal, options.loaded, options.rounds)


if __name__ == "__main__":
    main()
