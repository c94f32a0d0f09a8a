# SPDX-License-Identifier: GPL-2.0-or-later
"""Answers from saved JSON, and other descriptions of what will unlock."""

import json
import unittest

from harness import SOURCE, Case
from volume import Volume

BOARD = SOURCE / "tests/data/profile-schema-1.json"


class Profiles(Case):
    def changed(self, name="changed", **fields):
        document = json.loads(BOARD.read_text())
        for model in document["models"]:
            model.update(fields)
        return self.file(name, json.dumps(document))

    def test_a_schema_1_file_answers_any_target(self):
        result = self.result("--profile", BOARD, "--mem 8M --target 20s")
        self.assert_has(result, t_cost=199, predicted_ms=20000, threads=1, interpolated=False)
        result = self.result("--profile", BOARD, "--mem 16M --target 20.2s")
        self.assert_has(result, t_cost=80, interpolated=True, profile=str(BOARD))
        self.assertIn(
            "--pbkdf-memory=24576 ", self.kdfcal("--profile", BOARD, "--format args").stdout
        )

    def test_any_saved_result_is_a_profile(self):
        first = self.kdfcal("--mem 1M --target 300ms --allow-slower --format json").stdout
        for _ in range(2):
            again = self.kdfcal(
                "--profile", self.file("p", first), "--target 300ms --allow-slower --format json"
            ).stdout
            t_costs = [json.loads(text)["results"][0]["t_cost"] for text in (first, again)]
            self.assertEqual(*t_costs)
            first = again

    def test_a_disturbance_is_told_once_with_a_remedy_that_fits_a_profile(self):
        profile = self.changed(disturbed_by=["load", "steal", "spread"])
        done = self.kdfcal("--profile", profile, "--mem 8M,24M --target 10s,20s")
        self.assertEqual(done.stderr.count("less exact"), 1)
        self.assertIn("other programs were using the CPUs", done.stderr)
        self.assertIn("Make it again when the machine is idle", " ".join(done.stderr.split()))

    def test_the_slowest_decides_and_is_named(self):
        slow = self.changed(work_ms=200)
        options = ["--profile", BOARD, "--profile", slow, "--mem 8M,24M --target 20s"]
        self.assertEqual(
            [r["profile"] for r in self.json(*options)["results"]], [str(slow), str(BOARD)]
        )
        self.assertIn(str(slow), self.kdfcal(*options).stdout)

    def test_what_was_not_measured_is_refused_by_name(self):
        for options, cause in [
            ("--mem 64M", "did not measure argon2id, 64 MiB"),
            ("--mem 8M,4M", "did not measure argon2id, 4 MiB"),
            ("--threads 2", "2 threads"),
            ("--kdf pbkdf2", "did not measure pbkdf2-sha256"),
            ("--verify", "--verify cannot be used with --profile"),
            (f"--profile {self.changed(threads=4)}", "disagree on threads"),
        ]:
            self.kdfcal("--profile", BOARD, options, status=1, says=cause)
        self.kdfcal("--profile", BOARD, "--mem 512M --target 9s", status=3, says=BOARD.name)

    def test_files_as_people_save_them_read_the_same(self):
        document = {"comment": ["\u00e9"], **json.loads(BOARD.read_text())}
        for content in [
            "\ufeff" + BOARD.read_text().replace("\n", "\r\n"),
            # Up to 1.0.0, each result had this key.
            json.dumps({**document, "results": [{"lower_bound": False}]}),
            json.dumps(document, indent="\t", sort_keys=True),
            json.dumps(document, ensure_ascii=False).encode("utf-16"),
        ]:
            result = self.result("--profile", self.file("p", content), "--mem 8M --target 20s")
            self.assertEqual(result["t_cost"], 199)

    def test_bad_files_name_the_file_and_the_cause(self):
        text = BOARD.read_text()
        for content, cause in [
            ("", "is empty"),
            (text.encode("utf-16")[:-1], "is not valid UTF-16"),
            (f"{text}\0".encode("utf-16"), "is not a text file"),
            (text[:300], "is truncated"),
            ("kdf,impl\n", "is not JSON"),
            ("[1]", "is not the output of"),
            (text + text, "more text follows"),
            (text.replace('"schema": 1', '"schema": 2'), "newer kdfcal"),
            (text.replace('"work_ms": 100', '"work_ms": -1'), "'work_ms' of model 1"),
            (text.replace('"work_ms": 100', '"work_ms": NaN'), "'work_ms' of model 1"),
            ("[" * 100000, "levels deep"),
            (" " * (17 << 20), "larger than the limit of 16 MiB"),
        ]:
            done = self.kdfcal("--profile", self.file("odd.json", content), status=1, says=cause)
            self.assertIn("odd.json", done.stderr)

    def test_writes_and_audits_use_the_boards_times(self):
        volume = Volume.format(self.dir / "image")
        result = self.result(
            "retune", volume.path, "--profile", BOARD, "--mem 8M --target 1s", stdin=b"old"
        )
        self.assert_has(result, t_cost=9, predicted_ms=1000)
        result = self.result(
            "add-key", volume.path, "--profile", BOARD, "--target 2s", stdin=b"old\nnew"
        )
        self.assert_has(result, memory_kib=24576, predicted_ms=1900, cumulative_ms=2900)
        (device,) = self.json("audit", volume.path, "--profile", BOARD)["devices"]
        self.assertEqual([slot["cumulative_ms"] for slot in device["keyslots"]], [1000, 2900])

    def test_the_volumes_digest_counts_towards_the_target(self):
        volume = Volume.format(self.dir / "image", "--pbkdf pbkdf2 --iter-time 1")
        digest_ms = 0.005 * (volume.metadata()["digests"]["0"]["iterations"] - 1000)
        options = "--kdf argon2id --mem 8M --target 60s --dry-run"
        result = self.result("retune", volume.path, "--profile", BOARD, options, stdin=b"old")
        self.assertAlmostEqual(
            result["predicted_ms"], 100 + 100 * result["t_cost"] + digest_ms, delta=0.1
        )
        self.assertAlmostEqual(result["predicted_ms"], 60000, delta=50)


class Unlockers(Case):
    def test_slowdown_scales_the_times(self):
        result = self.result("--profile", BOARD, "--mem 8M --target 21s --slowdown 7")
        self.assert_has(result, t_cost=29, predicted_ms=21000)

    def test_unlock_mem_is_a_memory_limit(self):
        self.kdfcal("--mem 256M --target 9s --unlock-mem 256M", status=3, says="--unlock-mem 256M")
        result = self.result("--mem 1G --t-cost 4 --unlock-mem 36M --min-mem 1M")
        self.assert_has(result, memory_kib=19 * 1024, adjusted=["memory"])


if __name__ == "__main__":
    unittest.main()
