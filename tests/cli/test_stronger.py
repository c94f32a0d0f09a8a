# SPDX-License-Identifier: GPL-2.0-or-later
"""What memory buys: the likely rate, the stronger size and the grid. Profiles give the times."""

import json
import re
import unittest
from pathlib import Path

from harness import KDFCAL, SOURCE, needs
from volume import Volume

from system import SOUND, UNDISTURBED, SystemCase

MIB = 1024
ANSWER = "--mem 64M --target 20s"


class StrongerCase(SystemCase):
    def machine(self, ram_mib=16384, sizes_mib=(1, 100, 1024, 4096), serial=False):
        """The option for a profile on which a pass takes 0.5 ms for each MiB."""
        profile = json.loads((SOURCE / "tests/data/profile-schema-1.json").read_text())
        profile["machine"].update(cpus=2, memory_kib=ram_mib * MIB, memory_limit_kib=None)
        shapes = [{"threads": 2}]
        if serial:
            grub = {"impl": "libgcrypt", "serial": True, "slowdown": 1, "slowdown_source": "given"}
            shapes = [{"threads": 1}, {"threads": 1, **grub}]
        profile["models"] = [
            profile["models"][0]
            | shape
            | {"memory_kib": mib * MIB, "m_cost": mib * MIB, "fixed_ms": mib, "work_ms": mib / 2}
            for shape in shapes
            for mib in sizes_mib
        ]
        return f"--profile {self.file('machine.json', json.dumps(profile))}"


class Answers(StrongerCase):
    def stronger_mib(self, *options):
        stronger = self.result(*options)["stronger"]
        return stronger and stronger["memory_kib"] // MIB

    def test_the_named_option_gives_what_it_says(self):
        for cost in (ANSWER, "--mem 1G --target 20s", "--mem 64M --t-cost 200"):
            text = self.kdfcal(cost, self.machine()).stdout
            ((option, factor),) = re.findall(r"stronger +(--.*) is about ([\d.]+) times", text)
            first = self.result(cost, self.machine())
            target = "" if "--target" in option else "--target 20s"
            second = self.result(option, target, self.machine())
            self.assert_has(
                first["stronger"], memory_kib=second["memory_kib"], factor=float(factor)
            )
            gain = first["likely_guesses_per_s"] / second["likely_guesses_per_s"]
            self.assertAlmostEqual(gain / float(factor), 1, delta=0.1)
            self.assertAlmostEqual(second["predicted_ms"] / first["predicted_ms"], 1, delta=0.1)
            self.assertIsNone(second["stronger"])

    def test_it_fits_the_machine_the_wait_and_the_profile(self):
        # A 32-bit libcryptsetup stops just short of 4 GiB.
        is_32_bit = Path(KDFCAL).read_bytes()[4] == 1
        self.assertEqual(self.stronger_mib(ANSWER, self.machine()), 3584 if is_32_bit else 4096)
        self.assertEqual(self.stronger_mib(ANSWER, self.machine(ram_mib=2048)), 1024)
        self.assertEqual(self.stronger_mib(ANSWER, "--unlock-mem 1G", self.machine()), 512)
        self.assertEqual(self.stronger_mib(ANSWER, self.machine(sizes_mib=(64, 768))), 768)
        self.assertEqual(self.stronger_mib("--mem 64M --target 2s", self.machine()), 640)
        self.assertEqual(self.stronger_mib(ANSWER, "--slowdown 10", self.machine()), 640)
        self.assertIsNone(self.stronger_mib(ANSWER, self.machine(ram_mib=512)))
        self.assertNotIn("stronger", self.kdfcal(ANSWER, self.machine(ram_mib=512)).stdout)

    def test_it_takes_no_further_measuring(self):
        document = self.json("--mem 8M --target 1min")
        self.assertEqual([model["memory_kib"] for model in document["models"]], [8 * MIB])
        self.assertGreaterEqual(document["results"][0]["stronger"]["factor"], 2)

    def test_the_ceiling_stands_beside_the_likely_rate_only_where_they_differ(self):
        for cost, rate, likely, ceiling in [
            ("--mem 100M --t-cost 316", "9.2 guesses a second on an RTX 4090\n", 9.2, 9.2),
            ("--mem 1G --t-cost 32", "1.2 guesses a second on an RTX 4090 (at most 9 on", 1.2, 9),
        ]:
            self.assertIn(f" {rate}", self.kdfcal(cost, self.machine()).stdout)
            result = self.result(cost, self.machine())
            self.assert_has(result, likely_guesses_per_s=likely, estimated_guesses_per_s=ceiling)
            self.assertAlmostEqual(result["enough_bits"], 45.7, delta=0.15)

    def test_no_size_is_suggested_that_is_too_weak(self):
        for options, status in [("--target 10ms", 6), ("--target 2s --unlock-mem 20M", 3)]:
            done = self.kdfcal("--mem 128M", options, self.machine(), status=status)
            self.assertNotRegex(done.stderr, "would do|Ask for less")
        result = self.result("--mem 128M --target 60ms", self.machine(), status=6, says="would do")
        self.assertEqual(result["suggested_memory_kib"], 19 * MIB)


class Grid(StrongerCase):
    def test_it_shows_what_each_size_buys_and_ends_with_one_command(self):
        profile = self.machine(sizes_mib=(1, 100, 1024))
        done = self.kdfcal(profile)
        self.assertEqual(done.stderr, "")
        remarks = re.findall(
            r"^ .* [MG]iB .*?(too \w+|[\d.]+x as strong as 100 MiB)?\b(?: memory|:.*)?$",
            done.stdout,
            re.M,
        )
        self.assertEqual(
            remarks, ["too little", "", "too slow", "too little", "", "6.8x as strong as 100 MiB"]
        )
        command = done.stdout.split("seconds:\n")[1].replace("\\\n", "").split()
        self.assertEqual(command[0], "kdfcal")
        self.assert_has(self.result(*command[1:]), status="ok", target_ms=2000, stronger=None)

    def test_a_size_that_does_not_fit_is_explained_before_that_command(self):
        done = self.kdfcal(self.machine(sizes_mib=(1, 100, 1024)), "--unlock-mem 512M")
        self.assertEqual((done.stderr, done.stdout.count("1 GiB does not fit")), ("", 1))
        self.assertIn("--unlock-mem 512M", done.stdout.split("seconds:\n")[1])


class Writes(StrongerCase):
    def setUp(self):
        super().setUp()
        if self.json("list")["machine"]["memory_limit_kib"] < 2048 * MIB:
            self.skipTest("needs 2 GiB of free memory, since a write suggests only what fits here")

    def stronger_mib(self, *options, **expected):
        stronger = self.write(ANSWER, "--dry-run", *options, **expected)["stronger"]
        return stronger and stronger["memory_kib"] // MIB

    def test_it_stays_within_kdump_and_a_policy(self):
        self.format(SOUND)
        profile = self.machine(ram_mib=2048)
        self.assertEqual(self.stronger_mib(profile, says="in the same wait"), 1024)
        policy = self.file("policy", "max-mem = 256M\ntarget = 20s\nmin-mem = 64M\n")
        result = self.write("--policy", policy, "--dry-run", profile)
        self.assert_has(result, memory_kib=256 * MIB, stronger=None)
        self.put("etc/crypttab", "root /disk none luks,initramfs\n")
        self.put("etc/kernel/cmdline", "crashkernel=1G\n")
        self.assertEqual(self.stronger_mib(profile), 512)

    def test_a_refused_change_names_none(self):
        options = "--dry-run --threads 2", self.machine(ram_mib=2048)
        self.assertIsNone(self.write(ANSWER, *options, command="upgrade", status=1)["stronger"])

    @needs("libgcrypt")
    def test_it_stays_within_grub(self):
        self.install_grub("2.14")
        self.assertEqual(self.stronger_mib("--threads 1", self.machine(serial=True)), 768)

    def test_an_upgrade_says_what_a_disk_that_may_move_gives_up(self):
        stick = Volume.format(self.dir / "stick", SOUND)
        options = "upgrade --dry-run --target 1min --format json", UNDISTURBED, stick.path
        done = self.kdfcal(*options, stdin=b"old", says="if the disk never moves")
        (result,) = json.loads(done.stdout)["results"]
        self.assertEqual(result["memory_kib"], 12 * MIB)
        self.assertGreaterEqual(result["stronger"]["factor"], 2)


if __name__ == "__main__":
    unittest.main()
