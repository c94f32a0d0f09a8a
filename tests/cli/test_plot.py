# SPDX-License-Identifier: GPL-2.0-or-later
"""kdfcal-plot and the studies' runner."""

import importlib.util
import json
import re
import sys
import unittest

from harness import KDFCAL, SOURCE, Case, needs, needs_lab, run

HAS_MATPLOTLIB = importlib.util.find_spec("matplotlib") is not None


def first_lines(picture):
    """The coordinates of each line that has the first colour."""
    paths = re.findall(r'<path d="([^"]*)" clip-path[^>]*"fill: none;[^"]*#1f77b4', picture)
    return [
        list(zip(*[map(float, point) for point in re.findall(r"(\S+) (\S+) *$", path, re.M)]))
        for path in paths
    ]


@needs_lab
class Plot(Case):
    def plot(self, *arguments, status=0):
        output = self.dir / "out.svg"
        env = {"MPLCONFIGDIR": str(self.dir)}
        done = run(
            sys.executable, SOURCE / "contrib/kdfcal-plot", *arguments, "-o", output, env=env
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else output.read_text()

    @unittest.skipUnless(HAS_MATPLOTLIB, "needs matplotlib")
    def test_two_machines_share_a_figure_with_units_and_thresholds(self):
        text = self.kdfcal("sweep --mem 1M..4Mx2 --repeat 1 --format json").stdout
        files = [self.file("laptop.json", text), self.file("$board$.json", text.encode("utf-16"))]
        picture = self.plot(*files, "--target 20ms")
        for label in ["Memory (MiB)", "Time (ms)", "argon2id, laptop", "board", "0.02 s"]:
            self.assertIn(label, picture)
        self.assertIn("Peak memory (MiB)", self.plot(files[0], "--kind memory"))
        self.assertIn("Time by memory", picture)

    @unittest.skipUnless(HAS_MATPLOTLIB, "needs matplotlib")
    def test_the_samples_stand_apart_beside_a_long_target(self):
        profile = json.loads((SOURCE / "tests/data/profile-schema-1.json").read_text())
        profile["models"][0]["samples"] = [{"t_cost": t, "idle_ms": 100 + 100 * t} for t in (1, 6)]
        profile["results"][0].update(t_cost=1999, predicted_ms=200000, target_ms=200000)
        picture = self.plot(self.file("board.json", json.dumps(profile)))
        for label in ["by time cost", "8 MiB", "24 MiB", "chosen cost", "extrapolated"]:
            self.assertIn(label, picture)
        fitted, extrapolated = (xs[-1] - xs[0] for xs, _ in first_lines(picture))
        self.assertGreater(fitted, extrapolated / 4)

    @unittest.skipUnless(HAS_MATPLOTLIB, "needs matplotlib")
    def test_a_time_in_step_with_its_cost_or_doubling_with_it_is_straight(self):
        sweep = json.loads(run(KDFCAL, "sweep --mem 1M --repeat 1 --format json").stdout)
        (row,) = sweep["rows"]
        for points in [
            [("asked_memory_kib", mib << 10, mib) for mib in (1, 4, 16, 64)],
            [("t_cost", t_cost, t_cost) for t_cost in range(1, 100, 7)],
            [("t_cost", t_cost, 2**t_cost) for t_cost in range(4, 12)],
        ]:
            sweep["rows"] = [
                {**row, key: x, "mean_ms": ms, "min_ms": ms, "max_ms": ms} for key, x, ms in points
            ]
            xs, ys = first_lines(self.plot(self.file("sweep.json", json.dumps(sweep))))[0]
            slope = (ys[-1] - ys[0]) / (xs[-1] - xs[0])
            self.assertLess(max(abs(ys[0] + slope * (x - xs[0]) - y) for x, y in zip(xs, ys)), 0.1)

    @unittest.skipUnless(HAS_MATPLOTLIB, "needs matplotlib")
    def test_the_attackers_rate_has_a_line_for_each_target(self):
        old = SOURCE / "tests/data/profile-schema-1.json"
        grid = self.json("--target 2s,20s --profile", old)
        picture = self.plot(self.file("grid.json", json.dumps(grid)), "--kind attack")
        for label in ["argon2id, 2 s", "argon2id, 20 s", "at most", "Memory (MiB)"]:
            self.assertIn(label, picture)
        for result in grid["results"]:
            del result["likely_guesses_per_s"]
        said = self.plot(self.file("grid.json", json.dumps(grid)), "--kind attack", status=1)
        self.assertIn("an older kdfcal", said)

    @unittest.skipUnless(HAS_MATPLOTLIB, "needs matplotlib")
    def test_what_failed_was_verified_or_was_disturbed_shows(self):
        sweep = json.loads(run(KDFCAL, "sweep --mem 1M,2M,900G --repeat 1 --format json").stdout)
        sweep["rows"][0]["disturbed_runs"] = 1
        picture = self.plot(self.file("sweep.json", json.dumps(sweep)))
        for text in ["failed: argon2id in", "with disturbed runs", "time cost 4, threads"]:
            self.assertIn(text, picture)
        grid = json.loads(run(KDFCAL, "--mem 8M --target 1ms,300ms --format json").stdout)
        grid["results"][1].update(t_cost=40, measured_ms=300)
        grid["models"][0]["samples"][1]["warm"] = True
        picture = self.plot(self.file("grid.json", json.dumps(grid)))
        for text in ["8 MiB, 0.001 s, unreachable", "run at full length", "kept memory"]:
            self.assertIn(text, picture)

    def test_bad_files_are_named(self):
        for content, cause in [
            ("{", "cannot read"),
            ("[]", "not the output"),
            ('{"schema": 2}', "newer"),
        ]:
            self.assertRegex(
                self.plot(self.file("odd.json", content), status=1),
                f"odd.json.*{cause}|{cause}.*odd.json",
            )

    @needs("libargon2", "libgcrypt", "libxcrypt")
    def test_a_study_prints_its_table_and_saves_its_rows(self):
        done = run(sys.executable, SOURCE / "contrib/studies/run", "survey --out", self.dir)
        self.assertRegex(done.stdout, r"(?s)code_bytes.*argon2id.*bcrypt")
        rows = json.loads((self.dir / "survey.json").read_text())["rows"]
        self.assertEqual({row["status"] for row in rows}, {"ok"})


if __name__ == "__main__":
    unittest.main()
