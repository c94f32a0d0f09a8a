# SPDX-License-Identifier: GPL-2.0-or-later
"""sweep and compare."""

import csv
import io
import json
import signal
import unittest

from harness import SANITIZED, SOURCE, Case, needs, needs_lab

ONCE = "sweep --repeat 1 --threads 1"


@needs_lab
class Sweep(Case):
    def rows(self, *options, **expected):
        return self.json(*options, **expected)["rows"]

    def test_every_combination_is_a_row(self):
        options = "sweep --kdf argon2id,pbkdf2 --threads 1 --mem 8M..16Mx2 --t-cost 3,4 --repeat 2"
        rows = self.rows(options, says="6 points")
        points = [(row["memory_kib"], row["t_cost"], row["status"]) for row in rows[:4]]
        self.assertEqual(
            points, [(8192, 3, "failed"), (8192, 4, "ok"), (16384, 3, "failed"), (16384, 4, "ok")]
        )
        self.assertIn("time cost of 4 to", rows[0]["reason"])
        row = rows[3]
        self.assertTrue(row["min_ms"] <= row["mean_ms"] <= row["max_ms"] and row["runs"] == 2)
        self.assertAlmostEqual(row["mib_per_s"] * row["mean_ms"], 16000, delta=1)
        if self.can_check(not SANITIZED, "the sanitizer has memory of its own"):
            self.assertAlmostEqual(row["peak_memory_kib"], 16384, delta=3000)

    @needs("libargon2")
    def test_lengths_reach_the_library(self):
        rows = self.rows(ONCE, "--impl libargon2 --mem 64K --salt-length 7,8 --output-length 3,300")
        self.assertEqual([row["status"] for row in rows], ["failed", "failed", "failed", "ok"])
        self.assertIn("Salt is too short", rows[1]["reason"])

    def test_the_cutoff_skips_only_costlier_points(self):
        rows = self.rows(ONCE, "--mem 64K --t-cost 4000000000,4,4000000001 --cutoff 2s")
        self.assertEqual([row["status"] for row in rows], ["cutoff", "ok", "skipped"])

    def test_jobs_are_counted_and_must_fit_together(self):
        fits, too_many = self.rows(
            "sweep --mem 8M --threads 1 --jobs 2,20 --duration 200ms --unlock-mem 64M"
        )
        self.assertTrue(fits["runs"] >= 2 and fits["hashes_per_s"] > 1000 / fits["max_ms"])
        self.assert_has(too_many, status="no-memory", hashes_per_s=None)

    def test_an_absurd_product_is_refused(self):
        self.kdfcal(
            "sweep --t-cost 1..99999 --salt-length 1..4000", status=1, says="limit is 100000"
        )

    def test_an_interrupt_leaves_valid_output(self):
        for name in ("json", "csv"):
            process = self.start(ONCE, "--mem 64K --t-cost 4,5,4000000000 --format", name)
            output = b""
            while output.count(b"argon2id") < 2:
                output += process.stdout.read1()
            process.send_signal(signal.SIGTERM)
            text = (output + process.stdout.read()).decode()
            rows = json.loads(text)["rows"] if name == "json" else csv.DictReader(io.StringIO(text))
            self.assertEqual([str(row["t_cost"]) for row in rows], ["4", "5"])


@needs_lab
class Compare(Case):
    def saved_sweep(self, name, times):
        rows = [
            {"kdf": kdf, "impl": impl, "memory_kib": None, "t_cost": t_cost, "mean_ms": ms}
            for (kdf, impl, t_cost), ms in times.items()
        ]
        return self.file(
            name, json.dumps({"schema": 1, "machine": {"cpu": "\x1b[2J"}, "rows": rows})
        )

    def test_machines_side_by_side(self):
        old = self.saved_sweep(
            "old", {("bcrypt", "x", 12): 400, ("bcrypt", "x", 13): 800, ("scrypt", "x", 1): 90}
        )
        new = self.saved_sweep(
            "new", {("bcrypt", "x", 12): 200, ("bcrypt", "x", 13): 100, ("scrypt", "x", 1): 90}
        )
        document = self.json("compare --target 0.5s", old, new)
        self.assertEqual([cell["speed"] for cell in document["cells"]], [1, 1, 1, 2, 8, 1])
        self.assertEqual(
            [(k["kdf"], k["speed"]) for k in document["kdfs"]], [("bcrypt", 4), ("scrypt", 1)]
        )
        self.assertEqual(
            [t["t_cost"] for t in document["thresholds"] if t["kdf"] == "bcrypt"], [12, 13]
        )
        text = self.kdfcal("compare", old, new).stdout
        self.assertRegex(text, r"t=13 +800 ms \(1.00x\) +100 ms \(8.00x\)")
        self.assertNotIn("\x1b", text)

    def test_implementations_in_one_file(self):
        both = self.saved_sweep("both", {("scrypt", "a", 1): 90, ("scrypt", "b", 1): 30})
        (summary,) = self.json("compare", both)["kdfs"]
        self.assert_has(summary, source=f"{both}:b", speed=3)

    def test_calibrations_compare_by_their_models(self):
        board = SOURCE / "tests/data/profile-schema-1.json"
        faster = self.file(
            "faster", board.read_text().replace('100, "work_ms": 100', '50, "work_ms": 50')
        )
        document = self.json("compare --target 1s", board, faster)
        self.assertEqual([cell["speed"] for cell in document["cells"]], [1, 2])
        self.assertEqual([best["t_cost"] for best in document["thresholds"]], [9, 19])

    def test_a_file_without_measurements_is_named(self):
        self.kdfcal(
            "compare", self.saved_sweep("bare", {}), status=1, says="bare: it has no measured"
        )


if __name__ == "__main__":
    unittest.main()
