# SPDX-License-Identifier: GPL-2.0-or-later
"""What the benchmarks ask of kdfcal and of cryptsetup, and the real unlocks that judge both."""

import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

ENVIRONMENT = os.environ | {"LC_ALL": "C", "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
UNREACHABLE = 6


@dataclass(frozen=True)
class Cell:
    memory_mib: int
    threads: int
    target_s: float

    def __str__(self) -> str:
        return f"{self.memory_mib} MiB, p={self.threads}, {self.target_s:g} s"


@dataclass(frozen=True)
class Answer:
    """kdfcal's cost, which is None if the target is out of reach, and the model behind it."""

    seconds: float
    t_cost: int | None
    disturbed: bool
    fixed_s: float
    pass_s: float
    range_s: tuple[float, float]

    def predict_s(self, t_cost: int) -> float:
        return self.fixed_s + self.pass_s * t_cost


@dataclass(frozen=True)
class CryptsetupAnswer:
    seconds: float
    t_cost: int
    memory_kib: int


def parse_cells(text: str) -> list[Cell]:
    """Reads MIB:THREADS:SECONDS,..."""
    fields = [cell.split(":") for cell in text.split(",") if cell]
    return [Cell(int(mib), int(threads), float(seconds)) for mib, threads, seconds in fields]


def timed(program: str, words: str, *paths: str) -> tuple[float, str]:
    command = [program, *words.split(), *paths]
    start = time.monotonic()
    done = subprocess.run(
        command, input="key", capture_output=True, text=True, check=False, env=ENVIRONMENT
    )
    if done.returncode not in (0, UNREACHABLE):
        raise SystemExit(f"{command}: {done.stderr}")
    return time.monotonic() - start, done.stdout


def other_work() -> None:
    """Another process touches 1 GiB and frees it, so that the next finds its memory as it may."""
    subprocess.run([sys.executable, "-c", "b'x' * (1 << 30)"], check=True)


def ask_kdfcal(kdfcal: str, cell: Cell) -> Answer:
    other_work()
    seconds, output = timed(
        kdfcal,
        f"--mem {cell.memory_mib}M --threads {cell.threads} --target {cell.target_s}s --format json",
    )
    document = json.loads(output)
    (result,), (model,) = document["results"], document["models"]
    fixed_s, pass_s = model["fixed_ms"] / 1000, model["work_ms"] / 1000
    range_s = (result["low_ms"] or 0) / 1000, (result["high_ms"] or 0) / 1000
    return Answer(seconds, result["t_cost"], result["disturbed"], fixed_s, pass_s, range_s)


def ask_cryptsetup(cell: Cell) -> CryptsetupAnswer:
    other_work()
    seconds, output = timed(
        "cryptsetup",
        f"benchmark --pbkdf argon2id --pbkdf-memory {cell.memory_mib * 1024} "
        f"--pbkdf-parallel {cell.threads} --iter-time {cell.target_s * 1000:.0f}",
    )
    ((t_cost, memory_kib),) = re.findall(r"(\d+) iterations, +(\d+) memory", output)
    return CryptsetupAnswer(seconds, int(t_cost), int(memory_kib))


@contextlib.contextmanager
def volume(cell: Cell, t_cost: int, memory_kib: int = 0) -> Iterator[str]:
    with tempfile.NamedTemporaryFile() as image:
        image.truncate(20 << 20)
        timed(
            "cryptsetup",
            f"luksFormat -q --key-file - --pbkdf argon2id --pbkdf-parallel {cell.threads} "
            f"--pbkdf-memory {memory_kib or cell.memory_mib * 1024} "
            f"--pbkdf-force-iterations {t_cost}",
            image.name,
        )
        yield image.name


def unlock_s(path: str) -> float:
    return timed("cryptsetup", "open --test-passphrase --key-file -", path)[0]


@contextlib.contextmanager
def busy_loops() -> Iterator[None]:
    """Two for each CPU."""
    count = 2 * len(os.sched_getaffinity(0))
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(count)]
    try:
        time.sleep(0.5)
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def summary(values: Sequence[float], form: str) -> str:
    if not values:
        return "-"
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def print_head(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")


def print_row(*columns: object) -> None:
    print("|", " | ".join(map(str, columns)), "|", flush=True)
