# SPDX-License-Identifier: GPL-2.0-or-later
"""The memory that a write picks for a disk that moves or for several, and what its plan says."""

import json
import os
import shlex
import unittest

from harness import CRYPTSETUP, run
from volume import CHEAP, PBKDF2, Volume, argon2

from system import UNDISTURBED, SystemCase

MIB = 1024


class PlanCase(SystemCase):
    def setUp(self):
        super().setUp()
        self.install_grub("2.12", opens=False)

    def plan(self, *options, command="upgrade", stdin=b"old\n", **expected):
        """Returns the results, and the plan as one line."""
        arguments = command, self.in_root, "--dry-run --format json", *options
        done = self.kdfcal(*arguments, stdin=stdin, **expected)
        return json.loads(done.stdout)["results"], " ".join(done.stderr.split())


class Portable(PlanCase):
    """The target is so long that only a limit stops the memory, on any machine."""

    def usb(self, cost):
        self.stick = Volume.format(self.dir / "usb", cost)
        return self.stick.path

    def planned(self, cost, *options):
        slower = "--target 15s --unlocker host", UNDISTURBED
        (result,), said = self.plan(self.usb(cost), *slower, *options)
        self.assertEqual((result["kdf"], result["action"]), ("argon2id", "dry-run"))
        return result["memory_kib"] // MIB, said

    def test_it_keeps_its_memory_and_gains_passes(self):
        self.kdfcal("upgrade", self.in_root, self.usb(argon2(9)), UNDISTURBED, stdin=b"old")
        _, memory_kib, passes, _ = self.stick.cost(0)
        self.assertEqual((memory_kib, passes > 4), (9 * MIB, True))
        self.assertTrue(self.stick.opens(b"old"))
        memory_mib, said = self.planned(argon2(32).replace("argon2id", "argon2i"))
        self.assertEqual(memory_mib, 32)
        self.assertRegex(said, "use --mem auto|if the disk never moves")
        self.assertNotIn("free memory", said)

    def test_pbkdf2_gets_256_mib_at_most(self):
        memory_mib, said = self.planned(PBKDF2)
        self.assertEqual(memory_mib, 256)
        self.assertIn("needs 272 MiB of free memory", said)

    def test_too_little_memory_rises_to_the_published_minimum(self):
        self.assertEqual(self.planned(CHEAP)[0], 9)

    def test_it_stays_ahead_of_a_larger_keyslot(self):
        path = self.usb(argon2(9))
        self.stick.add_key(b"other", argon2(96))
        salt = self.stick.slots()[0]["kdf"]["salt"]
        options = "upgrade --t-cost 9", self.in_root, path, UNDISTURBED
        said = self.kdfcal(*options, stdin=b"old").stderr
        self.assertNotIn("free memory", " ".join(said.split()))
        self.assertNotEqual(self.stick.slots()[0]["kdf"]["salt"], salt)
        limited = b'ulimit -d 70000 && exec "$@"', "sh", CRYPTSETUP, "open --test-passphrase -d -"
        self.assertEqual(run("sh", "-c", *limited, path, stdin=b"old").returncode, 0)

    def test_a_given_t_cost_raises_nothing_either(self):
        (result,), _ = self.plan(self.usb(argon2(16)), "--t-cost 9")
        self.assert_has(result, memory_kib=16 * MIB, t_cost=9)

    def test_what_decides_otherwise(self):
        policy = self.file("policy", "max-mem = 40M\n")
        for options, memory_mib in [
            ("--mem 20M", 20),
            ("--min-mem 30M", 30),
            ("--unlock-mem 100M", 50),
            (self.board(), 24),
            (f"--policy {policy}", 40),
        ]:
            self.assertEqual(self.planned(argon2(9), options)[0], memory_mib, options)

    def test_auto_and_a_boot_that_names_it_decide_too(self):
        self.format(argon2(9))
        for options in (self.volume.path,), (self.usb(argon2(9)), "--mem auto"):
            (result,), _ = self.plan(*options, UNDISTURBED)
            self.assertGreater(result["memory_kib"], 9 * MIB)

    def test_a_fix_follows_the_same_rule(self):
        for cost, options, memory in [
            (PBKDF2, "--no-measure", "--mem 256M --min-mem 9M"),
            (argon2(9).replace("argon2id", "argon2i"), "--no-measure", "--mem 9M"),
            (PBKDF2, "--no-measure --unlock-mem 1G", "--mem auto"),
            (argon2(9), "--target 30s", "--mem 9M --target 30s"),
        ]:
            (device,) = self.json("audit", self.usb(cost), options, status=8)["devices"]
            fix = device["findings"][-1]["fix"]
            self.assertTrue(fix.endswith(memory), fix)
        words = map(os.fsencode, shlex.split(fix)[1:])
        self.assertEqual(
            self.result(*words, "--dry-run", UNDISTURBED, stdin=b"old")["status"], "ok"
        )


class Rising(PlanCase):
    def test_every_plan_says_what_an_unlock_needs_if_that_rises(self):
        self.format(argon2(12))
        for command in "upgrade", "retune", "add-key", "change-key":
            for memory_mib in 12, 20:
                options = self.volume.path, self.board(), f"--mem {memory_mib}M --t-cost 12"
                _, said = self.plan(*options, command=command, stdin=b"old\nnew\n")
                self.assertEqual("needs 36 MiB of free memory" in said, memory_mib == 20, command)
                self.assertEqual("free memory" in said, memory_mib == 20, command)

    def test_a_place_behind_a_larger_keyslot_counts(self):
        self.format(argon2(12))
        self.volume.add_key(b"other", argon2(20))
        options = self.volume.path, self.board(), "--mem 12M --t-cost 5 --priority"
        self.assertIn("needs 36 MiB", self.plan(*options, "normal", command="retune")[1])
        self.assertNotIn("free memory", self.plan(*options, "prefer", command="retune")[1])


class TooLarge(PlanCase):
    def check_lowered(self, *options):
        options = "upgrade", self.in_root, self.board(), "--unlock-mem 40M", *options
        document = self.json(*options, stdin=b"old", status=8, says="--allow-weak")
        self.assert_has(document["error"], id="findings", option="--allow-weak")
        self.kdfcal(*options, "--allow-weak", stdin=b"old")
        self.assertEqual({self.volume.cost(n)[1] for n in self.volume.slots()}, {20 * MIB})

    def test_an_upgrade_names_what_lowers_it(self):
        self.format(argon2(32))
        self.check_lowered()

    def test_also_for_a_key_of_the_boots(self):
        self.format(argon2(20))
        self.add_key_file(argon2(32))
        self.check_lowered()


class SeveralVolumes(PlanCase):
    """The library of another root may be one that opens them all at once."""

    def setUp(self):
        super().setUp()
        self.put("etc/crypttab", "root /disk\nhome /home\nsrv /srv\nusb /usb none noauto\n")
        for name in "home", "srv", "usb":
            Volume.format(self.root / name, PBKDF2)
        self.options = self.board(), "--unlock-mem 60M --unlocker host"

    def test_they_fit_together(self):
        results, said = self.plan(*self.options, "--target 9s")
        self.assertEqual([result["memory_kib"] // MIB for result in results], [10, 10, 10, 24])
        self.assertIn("may open its 3 volumes at once", said)

    def test_so_does_the_default_of_a_retune(self):
        (result,), said = self.plan(self.volume.path, *self.options, command="retune")
        self.assertEqual(result["memory_kib"], 10 * MIB)
        self.assertIn("using 10 MiB, a share of half of the RAM", said)


class TooLong(PlanCase):
    def test_no_write_takes_more_than_an_hour(self):
        before = self.volume.path.read_bytes()
        for command in "upgrade", "retune", "add-key", "change-key":
            for options in (self.board(),), ("--mem 64M --verify",):
                arguments = command, self.in_root, self.volume.path, "--kdf argon2id", *options
                document = self.json(*arguments, "--t-cost 6000000", stdin=b"old\nnew\n", status=1)
                self.assert_has(document["error"], id="refused", option="--target")
        self.refused(1, "the limit is 60 min", self.board(), "--kdf pbkdf2 --t-cost 2000000000")
        self.assertTrue(self.volume.path.read_bytes() == before)

    def test_an_hour_itself_will_do(self):
        for cost in "--target 60min --round up", "--t-cost 30000":
            self.plan(self.volume.path, self.board(), "--mem 8M", cost, command="retune")


if __name__ == "__main__":
    unittest.main()
