#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Counts the cases in meson's JSON logs, prints each skip, and fails on one that CI could avoid."""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections import Counter
from pathlib import Path

# No package supplies these.
MACHINE_LACKS = "needs (root|two CPUs|the kernel's keyrings|a (user and a )?mount namespace)"
TAP_CASE = re.compile(r"^(not )?ok \d+ - (.*?)(?: # SKIP (.*))?$", re.MULTILINE)


def is_inherent(reasons: str, allowed: list[str]) -> bool:
    return all(re.search("|".join(allowed), reason) for reason in reasons.split("; "))


def count_cases(name: str, tap: str, allowed: list[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for match in TAP_CASE.finditer(tap):
        has_failed, case, reasons = match.groups()
        if has_failed:
            counts["failed"] += 1
        elif reasons is None:
            counts["passed"] += 1
        elif is_inherent(reasons, allowed):
            print(f"skipped: {name} {case}: {reasons}")
            counts["skipped"] += 1
        else:
            print(f"FAILED, since CI must not skip it: {name} {case}: {reasons}")
            counts["failed"] += 1
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+", type=Path)
    parser.add_argument(
        "--allow", nargs="+", default=[], help="patterns for the skips that this build explains"
    )
    parser.add_argument(
        "--expect", nargs="+", default=[], help="tests that must have run; meson ignores a typo"
    )
    options = parser.parse_args()

    totals: Counter[str] = Counter()
    missing = set(options.expect)
    for line in [line for log in options.logs for line in log.read_text().splitlines()]:
        test = json.loads(line)
        name = test["name"].split()[-1].rpartition(":")[2]
        missing.discard(name)
        counts = count_cases(name, test["stdout"], [MACHINE_LACKS, *options.allow])
        if not counts or (test["result"] not in ("OK", "SKIP") and not counts["failed"]):
            print(f"FAILED: {name} did not report all of its cases")
            counts["failed"] += 1
        totals += counts
    for name in sorted(missing):
        print(f"FAILED: there is no test {name}")
        totals["failed"] += 1
    print(f"{totals['passed']} passed, {totals['failed']} failed, {totals['skipped']} skipped")
    return int(totals["failed"] > 0 or totals["passed"] == 0)


if __name__ == "__main__":
    sys.exit(main())
