# SPDX-License-Identifier: GPL-2.0-or-later
"""Calibration on small real costs. No test depends on how fast or quiet the machine is."""

import csv
import io
import os
import shutil
import unittest
from pathlib import Path

from harness import MUSL, SOURCE, Case, address_limit, run
from volume import Volume

QUICK = "--mem 1M --target 300ms --allow-disturbed --allow-slower"


class Results(Case):
    def test_cryptsetup_formats_and_opens_with_our_args(self):
        args = self.kdfcal("--mem 1536K --target 300ms --threads 1 --allow-disturbed --format args")
        volume = Volume.format(self.dir / "image", args.stdout)
        t_cost = int(args.stdout.split("iterations=")[1].split()[0])
        self.assertEqual(volume.cost(0), ("argon2id", 1536, t_cost, 1))
        self.assertTrue(volume.opens(b"old"))

    def test_every_keyslot_kdf_gives_args_that_cryptsetup_takes(self):
        for options, cost in [
            ("--kdf argon2i --mem 64K --threads 1 --t-cost 7", ("argon2i", 64, 7, 1)),
            ("--kdf pbkdf2-sha256 --t-cost 1234", ("pbkdf2", "sha256", 1234)),
            ("--kdf pbkdf2-sha512 --t-cost 1234 --key-size 256", ("pbkdf2", "sha512", 1234)),
        ]:
            args = self.kdfcal(options, "--max-time 5s --format args").stdout
            self.assertEqual(Volume.format(self.dir / "image", args).cost(0), cost)

    def test_targets_at_one_size_share_a_model(self):
        document = self.json("--mem 64K,1M --target 1ms,400ms")
        self.assert_has(document, schema=1)
        self.assertEqual([model["memory_kib"] for model in document["models"]], [64, 1024])
        unreachable, reached = document["results"][2:]
        self.assert_has(unreachable, status="unreachable", t_cost=None, min_t_cost=4)
        self.assert_has(reached, memory_kib=1024, adjusted=[], below_minimum=True, keyslot=None)
        self.assertLessEqual(reached["below"]["predicted_ms"], 400)
        self.assertEqual(reached["above"]["t_cost"], reached["below"]["t_cost"] + 1)
        self.assertTrue(reached["low_ms"] < reached["predicted_ms"] < reached["high_ms"])

    def test_text_says_what_the_unlock_needs_and_what_is_weak(self):
        done = self.kdfcal(QUICK, "--verbose", says="below the published minimum")
        self.assertIn("17 MiB of free memory", done.stdout)
        self.assertIn("--pbkdf-memory=1024 ", done.stdout)
        self.assertIn("sample: argon2id, 1 MiB", done.stderr)
        self.assertNotIn("\r", done.stderr)

    def test_csv_and_env_have_the_json_keys(self):
        keys = list(self.result(QUICK))
        (row,) = csv.DictReader(io.StringIO(self.kdfcal(QUICK, "--format csv").stdout))
        self.assertEqual(list(row), keys)
        variables = self.kdfcal("--mem 1M --t-cost 9 --format env").stdout
        script = self.file("script", variables + 'echo "$KDFCAL_T_COST $KDFCAL_MEMORY_KIB"')
        self.assertEqual(run("sh", "-e", script).stdout, "9 1024\n")

    def test_verify_measures_the_chosen_cost(self):
        # With a target, two misses would leave no measured time. The unit tests have those.
        self.assertGreater(self.result("--mem 1M --t-cost 50 --verify")["measured_ms"], 0)
        self.assertIsNone(self.result("--mem 1M --t-cost 50")["measured_ms"])

    def german_locale(self):
        """The environment for a locale that is known to write decimals with a comma."""
        german = {"LOCPATH": str(self.dir), "LC_ALL": "de_DE"}
        # glibc leaks its copy of LOCPATH.
        german["ASAN_OPTIONS"] = "detect_leaks=0"
        if shutil.which("localedef"):
            run("localedef", "-i de_DE -f ISO-8859-1", self.dir / "de_DE")
        if run("env", "printf %.1f 1", env=german).stdout != "1,0":
            self.skipTest("needs localedef and the locales' sources")
        return german

    def test_the_locale_changes_nothing(self):
        options = ["--profile", SOURCE / "tests/data/profile-schema-1.json", "--mem 8.5m"]
        german = self.german_locale()
        for more in ["--target 2.5s", "--target .75s --format json"]:
            plain = self.kdfcal(*options, more, env={"LC_ALL": "C"}).stdout
            self.assertRegex(plain, r"\d\.\d")
            self.assertEqual(self.kdfcal(*options, more, env=german).stdout, plain)

    def test_default_threads_follow_affinity(self):
        cpu = {min(os.sched_getaffinity(0))}
        result = self.result(QUICK, preexec_fn=lambda: os.sched_setaffinity(0, cpu))
        self.assert_has(result, threads=1)
        machine = self.json("list", preexec_fn=lambda: os.sched_setaffinity(0, cpu))["machine"]
        if self.can_check(Path("/sys/devices").exists(), "needs /sys"):
            self.assert_has(machine, cpus=os.cpu_count(), usable_cpus=1)

    @unittest.skipIf(os.cpu_count() < 2, "needs two CPUs")
    @unittest.skipIf(MUSL, "with musl, libcryptsetup lowers the threads to the affinity mask")
    def test_an_affinity_mask_that_starves_threads_is_disturbance(self):
        cpu = {min(os.sched_getaffinity(0))}
        options = "--mem 16M --target 300ms --threads 2 --allow-slower"
        result = self.result(options, preexec_fn=lambda: os.sched_setaffinity(0, cpu))
        self.assertTrue(result["disturbed"])
        self.assertIn("affinity", result["disturbed_by"])

    def test_the_line_runs_through_one_pass_and_a_longer_cost(self):
        document = self.json("--mem 16M --target 2s --allow-slower")
        costs = [sample["t_cost"] for sample in document["models"][0]["samples"]]
        self.assertEqual(min(costs), 1)
        self.assertGreater(max(costs), 1)
        self.assertEqual(document["models"][0]["min_t_cost"], 4)

    def test_no_keyslot_cost_is_as_short_as_a_short_run(self):
        self.kdfcal("--mem 1M --t-cost 1 --verify --format args", status=1, says="4")


class GivingWay(Case):
    def test_an_unreachable_target_fails_in_each_formats_way(self):
        printed = {"text": "", "args": "--kdfcal-failed\n", "env": "false\n"}
        for name, expected in printed.items():
            done = self.kdfcal(
                "--mem 32M --target 1ms --format", name, status=6, says="(4 passes) takes"
            )
            self.assertEqual(done.stdout, expected)
        result = self.result("--mem 32M --target 1ms", status=6, says="--allow-slower")
        self.assert_has(result, status="unreachable", t_cost=None, memory_kib=32768)

    def test_memory_then_time_give_way_when_allowed(self):
        result = self.result(
            "--mem 32M --target 1ms --min-mem 8M --allow-slower", says="using 8 MiB"
        )
        self.assert_has(result, status="ok", asked_memory_kib=32768, memory_kib=8192, t_cost=4)
        self.assert_has(result, adjusted=["memory", "time"])

    def test_an_rlimit_is_named_before_anything_is_allocated(self):
        limit = address_limit(200)
        document = self.json("--mem 1G --target 1s", status=3, says="RLIMIT_AS", preexec_fn=limit)
        self.assert_has(document["results"][0], status="no-memory")
        self.assertEqual(document["models"], [])

    def test_a_default_memory_shrinks_to_fit(self):
        options = "--format args --allow-disturbed --threads 1"
        done = self.kdfcal(
            options, says="instead of the default 1 GiB", preexec_fn=address_limit(200)
        )
        self.assertTrue(65536 <= int(done.stdout.split("memory=")[1].split()[0]) < 204800)

    def test_the_library_never_lowers_threads_silently(self):
        done = run(os.environ["KDFCAL"], "--mem 1M --t-cost 4 --threads 4 --format args")
        if done.returncode == 0:
            self.assertEqual(Volume.format(self.dir / "image", done.stdout).cost(0)[3], 4)
        else:
            self.assertIn("would lower 4 threads", done.stderr)


class WrongUse(Case):
    def test_each_mistake_is_named(self):
        for options, cause in [
            ("--mem 1024", "1024K or 1024M"),
            ("--target 1,5s", "1.5s"),
            ("--mem -1G", "negative"),
            ("--mem 5G", "takes 32 KiB to"),
            ("--mem 16K", "takes 32 KiB to"),
            ("--t-cost 3", "time cost of 4 to"),
            ("--threads 5", "1 to 4 threads"),
            ("--threads 0", "between 1 and"),
            ("--key-size 100", "multiple of 8"),
            ("--key-size 104", "256, 384 or 512"),
            ("--tolerance 0", "zero"),
            ("--round sideways", "nearest, down and up"),
            ("--targ 1s", "write --target"),
            ("--pbkdf-memory 1024", "use --mem"),
            ("--iter-time 2000", "use --target"),
            ("--mem 1M --mem 2M", "twice"),
            ("--t-cost 4 --target 1s", "give one"),
            ("--kdf pbkdf2 --mem 1M", "no memory cost"),
            ("--kdf md5", "unknown KDF"),
            ("--mem 1M,2M", "not a list"),
            ("--mem 1M --min-mem 2M", "more than"),
            ("--verify=yes", "takes no value"),
            ("calibrat", "unknown command"),
        ]:
            with self.subTest(options):
                done = self.kdfcal(options, "--format args", status=1, says=cause)
                self.assertEqual(done.stdout, "--kdfcal-failed\n")

    def test_arguments_cannot_drive_the_terminal(self):
        self.assertNotIn("\x1b", self.kdfcal("--mem", b"\x1b[2J", status=1).stderr)

    def test_help_and_version_go_to_stdout(self):
        self.assertIn("--target TIME", self.kdfcal("--help").stdout)
        self.assertRegex(self.kdfcal("--version").stdout, r"^kdfcal \d+\.\d+")

    def test_calibrate_and_help_are_commands_too(self):
        self.assert_has(self.result("calibrate --mem 1M --t-cost 5"), memory_kib=1024, t_cost=5)
        self.kdfcal("calibrate disk", status=1, says="unexpected argument 'disk'")
        for command in ["", "calibrate", "retune"]:
            self.assertEqual(
                self.kdfcal("help", command).stdout, self.kdfcal(command, "--help").stdout
            )
        self.assertIn("Usage: kdfcal retune", self.kdfcal("help retune").stdout)
        self.kdfcal("help retuen", status=1, says="unknown command 'retuen'")


if __name__ == "__main__":
    unittest.main()
