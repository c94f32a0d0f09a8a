#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Times --mem auto and upgrade against real unlocks by cryptsetup. It needs a quiet machine.

Usage: upgrade.py KDFCAL [ROUNDS]
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

KDFCAL = sys.argv[1]
ROUNDS = int(sys.argv[2]) if sys.argv[2:] else 5
CRYPTSETUP = shutil.which("cryptsetup") or "/usr/sbin/cryptsetup"
FORMAT = "luksFormat -q -d - --pbkdf pbkdf2 --pbkdf-force-iterations 1000 --offset 4096"
WRITE = "--unlocker host --allow-disturbed --format json"


def timed(program: str, words: str, *whole: Path | str) -> tuple[float, str]:
    command = [program, *words.split(), *map(str, whole)]
    start = time.monotonic()
    done = subprocess.run(command, input="key", capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command}: {done.stderr}")
    return time.monotonic() - start, done.stdout


def make_volumes(directory: Path, count: int) -> list[Path]:
    paths = [directory / f"disk{number}" for number in range(count)]
    for path in paths:
        with path.open("wb") as image:
            image.truncate(3 << 20)
        timed(CRYPTSETUP, FORMAT, path)
    return paths


def unlock_s(paths: Sequence[Path]) -> float:
    return sum(timed(CRYPTSETUP, "open --test-passphrase -d -", path)[0] for path in paths)


def is_unchanged(words: str, paths: Sequence[Path]) -> bool:
    results = json.loads(timed(KDFCAL, words, *paths)[1])["results"]
    return all(result["action"] == "unchanged" for result in results)


def spread(values: Sequence[float]) -> str:
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def answer_times() -> None:
    cases = [("--mem auto", 2), ("--mem auto", 3), ("--mem 4G --min-mem 64M", 3)]
    ratios: dict[tuple[str, int], list[float]] = {case: [] for case in cases}
    for _ in range(2 * ROUNDS):
        for memory, target in cases:
            ratios[memory, target].append(timed(KDFCAL, f"{memory} --target {target}s")[0] / target)
    for (memory, target), values in ratios.items():
        print(f"{memory} --target {target}s: answers in {spread(values)} targets", flush=True)


def real_waits(directory: Path, words: str, count: int, target_s: float) -> None:
    ratios, unchanged = [], 0
    for _ in range(ROUNDS):
        paths = make_volumes(directory, count)
        timed(KDFCAL, f"{words} {WRITE}", *paths)
        ratios.append(unlock_s(paths) / target_s)
        unchanged += is_unchanged(f"{words} {WRITE}", paths)
    print(f"{words}, {count} volumes: unlock {spread(ratios)} targets;", end=" ")
    print(f"second run unchanged in {unchanged} of {ROUNDS}", flush=True)


def peak_mib(words: str, paths: Sequence[Path]) -> tuple[float, float]:
    """A process of its own, so that the peak is that of this one run."""
    script = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    seconds, text = timed(sys.executable, "-c", script, KDFCAL, *words.split(), *paths)
    return seconds, int(text) / 1024


def scaling(directory: Path) -> None:
    for count in (10, 100):
        words = f"upgrade --mem 9M --t-cost 4 {WRITE}"
        seconds, mib = peak_mib(words, make_volumes(directory, count))
        print(f"{count} volumes at 9 MiB: {seconds:.1f} s, {mib:.0f} MiB at the peak", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        answer_times()
        real_waits(Path(name), "retune --mem auto --target 2s", 1, 2)
        real_waits(Path(name), "upgrade --total-target 8s", 6, 8)
        scaling(Path(name))


if __name__ == "__main__":
    main()
