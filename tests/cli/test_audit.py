# SPDX-License-Identifier: GPL-2.0-or-later
"""audit on volumes that the real cryptsetup made."""

import csv
import io
import json
import os
import re
import shlex
import struct
import unittest

from harness import CRYPTSETUP, KDFCAL, Case, address_limit, run
from volume import CHEAP, OFFLINE, PBKDF2, Volume

SOUND = CHEAP.replace("memory 64", "memory 12288")


class Audit(Case):
    def setUp(self):
        super().setUp()
        self.volume = Volume.format(self.dir / "it's a disk", SOUND)

    def audit(self, *options, status=8):
        (device,) = self.json("audit", self.volume.path, *options, status=status)["devices"]
        return device

    def findings(self, *options):
        return [(f["id"], f["keyslot"]) for f in self.audit("--no-measure", *options)["findings"]]

    def test_keyslots_come_in_the_order_tried_with_their_waits(self):
        for number in (5, 2, 3):
            self.volume.add_key(b"other", f"{SOUND} --key-slot {number}")
        self.volume.cryptsetup("config --key-slot 2 --priority prefer")
        self.volume.cryptsetup("config --key-slot 0 --priority ignore")
        document = self.json("audit --ignore waits-behind", self.volume.path, self.volume.path)
        device = document["devices"][0]
        slots, each = device["keyslots"], device["keyslots"][0]["predicted_ms"]
        self.assertEqual([slot["keyslot"] for slot in slots], [2, 5, 3, 0])
        self.assertEqual([round(slot["cumulative_ms"] / each) for slot in slots], [1, 2, 3, 1])
        self.assertEqual(device["wrong_passphrase_ms"], slots[2]["cumulative_ms"])
        self.assertAlmostEqual(document["total_max_ms"] / each, 6, places=2)
        self.assertEqual(len(document["models"]), 1)

    def test_weak_keyslots_are_found_and_random_keys_are_not(self):
        self.volume.add_key(b"tpm", PBKDF2)
        self.volume.add_token("systemd-tpm2", [1])
        self.audit("--no-measure", status=0)
        self.volume.add_key(b"person", PBKDF2)
        self.volume.add_token("luks2-keyring", [2], key_description="disk")
        self.volume.add_key(b"older", SOUND.replace("argon2id", "argon2i"))
        self.assertEqual(self.findings(), [("below-minimum", 2), ("weak-kdf", 2), ("weak-kdf", 3)])
        self.assertEqual(
            self.findings("--ignore below-minimum --ignore weak-kdf:3"), [("weak-kdf", 2)]
        )
        self.assert_has(
            self.audit("--no-measure"), weakest_keyslot=2, estimated_guesses_per_s=8900000
        )
        self.kdfcal("audit --ignore weak", self.volume.path, status=1, says="no such finding")

    def test_a_large_keyslot_blocks_and_delays_the_later_ones(self):
        self.volume.add_key(b"other", SOUND)
        self.volume.edit(lambda m: m["keyslots"]["0"]["kdf"].update(memory=262144))
        self.assertEqual(self.findings("--unlock-mem 256M"), [("too-large", 0), ("blocked", 1)])
        (finding,) = self.audit("--no-measure")["findings"]
        self.assert_has(finding, id="waits-behind", keyslot=1)
        self.assertEqual(
            run(CRYPTSETUP, *map(os.fsencode, shlex.split(finding["fix"])[1:])).returncode, 0
        )
        self.assert_has(self.audit("--no-measure", status=0), weakest_keyslot=1)

    def test_drift_from_a_policy_is_found_and_its_fix_mends_it(self):
        (finding,) = self.audit("--mem 10M --no-measure")["findings"]
        self.assert_has(finding, id="policy-memory")
        fix = [*map(os.fsencode, shlex.split(finding["fix"])[1:]), "--t-cost 5"]
        self.assertEqual(run(KDFCAL, *fix, stdin=b"old").returncode, 0)
        self.assertEqual(
            [f["id"] for f in self.audit("--mem 10M --target 59min")["findings"]], ["policy-time"]
        )

    def test_the_attack_rate_scales_with_memory_traffic(self):
        self.volume.edit(lambda m: m["keyslots"]["0"]["kdf"].update(memory=524288, time=11))
        self.assert_has(
            self.audit("--no-measure", status=0), estimated_guesses_per_s=53, gpu="RTX 4090"
        )

    def test_a_volume_has_the_highest_likely_rate_of_its_keyslots(self):
        """Keyslot 0 has the higher ceiling, but only 23 guesses at it fit the card."""
        self.volume.add_key(b"other", SOUND)
        self.volume.edit(lambda m: m["keyslots"]["0"]["kdf"].update(memory=1048576))
        self.volume.edit(lambda m: m["keyslots"]["1"]["kdf"].update(memory=65536, time=64))
        device = self.audit("--no-measure --ignore too-large --ignore blocked", status=0)
        self.assert_has(
            device, weakest_keyslot=0, estimated_guesses_per_s=77, likely_guesses_per_s=71
        )

    def test_verify_runs_each_keyslot_that_fits_and_needs_no_passphrase(self):
        for number in (1, 2, 3):
            self.volume.add_key(b"other", f"{SOUND} --key-slot {number}")
        self.volume.edit(lambda m: m["keyslots"]["1"]["kdf"].update(memory=262144))
        self.volume.edit(lambda m: m["keyslots"]["3"]["kdf"].update(time=2**32 - 1))
        before = self.volume.path.read_bytes()
        done = self.kdfcal(
            "audit --verify --progress-json --format json --ignore waits-behind",
            self.volume.path,
            preexec_fn=address_limit(128),
        )
        (device,) = json.loads(done.stdout)["devices"]
        was_run = [slot["measured_ms"] is not None for slot in device["keyslots"]]
        self.assertEqual((was_run, device["error"]), ([True, False, True, False], None))
        self.assertEqual(re.findall(r"running keyslot (\d)", done.stderr), ["0", "2"])
        self.assertRegex(done.stderr, "(?s)keyslot 1 of .* not run: it needs.*3 .* limit is 60 min")
        self.assertEqual(self.volume.path.read_bytes(), before)
        self.assertIsNone(self.audit("--no-measure")["keyslots"][0]["measured_ms"])

    def test_verify_shows_the_time_beside_the_prediction(self):
        old = Volume.format(self.dir / "one", PBKDF2, layout="--type luks1", size=3 << 20)
        text = self.kdfcal("audit --verify", self.volume.path, old.path, status=8).stdout
        rows = re.findall(r"predicted +measured\n  0 .* m?s +[\d.]+ m?s\n", text)
        self.assertEqual(len(rows), 2, text)
        for option in ("--no-measure", "--slowdown 2", "--format prometheus"):
            self.kdfcal("audit --verify", option, self.volume.path, status=1, says="--verify")

    def test_absurd_costs_and_hostile_text_do_no_harm(self):
        def spoil(metadata):
            most = 2**32 - 1
            metadata["keyslots"]["0"]["kdf"].update(memory=most, time=most, cpus=most)
            metadata["digests"]["0"]["iterations"] = most
            metadata["tokens"]["0"] = {"type": "\x1b[2J\x9b", "keyslots": ["0"]}

        self.volume.edit(spoil)
        done = self.kdfcal("audit", self.volume.path, status=8)
        self.assertIn("too-large", done.stdout)
        self.assertNotRegex(done.stdout + done.stderr, "[\x1b\x9b]")

    def test_luks1_backups_and_damaged_headers_are_read_and_never_written(self):
        old = Volume.format(self.dir / "one", PBKDF2, layout="--type luks1", size=3 << 20)
        self.volume.cryptsetup("luksHeaderBackup --header-backup-file", self.dir / "backup")
        with self.volume.path.open("r+b") as image:
            image.write(bytes(4096))
        paths = [old.path, self.dir / "backup", self.volume.path]
        before = [path.read_bytes() for path in paths]
        devices = self.json("audit", *paths, status=8)["devices"]
        self.assertEqual([device["luks_version"] for device in devices], [1, 2, 2])
        self.assertIn("cryptsetup convert", devices[0]["findings"][0]["fix"])
        self.assertEqual([path.read_bytes() for path in paths], before)

    def only_finding(self, kind):
        (finding,) = self.audit("--no-measure")["findings"]
        self.assert_has(finding, id=kind, keyslot=None)
        return finding["fix"]

    def run_fix(self, fix):
        done = run(CRYPTSETUP, *map(os.fsencode, shlex.split(fix)[1:]), stdin=b"old\n")
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_an_erased_volume_is_a_finding(self):
        self.volume.cryptsetup("erase -q")
        self.assertIsNone(self.only_finding("no-keyslot"))
        self.assertIn(
            "no-keyslot", self.kdfcal("audit --format csv", self.volume.path, status=8).stdout
        )

    def test_an_unfinished_reencryption_is_a_finding(self):
        self.volume = Volume.format(self.dir / "large", SOUND, layout="", size=20 << 20)
        self.volume.cryptsetup("reencrypt --init-only --key-file -", OFFLINE, SOUND, stdin=b"old")
        fix = self.only_finding("reencrypting")
        if os.geteuid() != 0:
            self.skipTest("the fix needs root, for the reencryption lock")
        if not OFFLINE:
            self.skipTest("the fix needs cryptsetup 2.5, to resume on an image without a terminal")
        self.run_fix(f"{fix} {OFFLINE}")
        self.audit("--no-measure", status=0)

    def test_damage_to_either_header_copy_is_a_finding(self):
        for offset, damage in [(0, bytes(4096)), (5000, b"x"), (16384, bytes(8)), (22000, b"x")]:
            with self.volume.path.open("r+b") as image:
                image.seek(offset)
                image.write(damage)
            self.run_fix(self.only_finding("damaged-header"))
            self.audit("--no-measure", status=0)

    def test_a_header_under_another_format_is_not_to_be_repaired(self):
        # A swap signature, as mkswap writes it for 4 KiB pages.
        swap = bytes(1024) + struct.pack("<II", 1, 511)
        with self.volume.path.open("r+b") as image:
            image.write(swap.ljust(4086, b"\0") + b"SWAPSPACE2")
        before = self.volume.path.read_bytes()
        self.assertIsNone(self.only_finding("overwritten"))
        self.kdfcal("retune", self.volume.path, stdin=b"old", status=4, says="also holds swap")
        self.assertEqual(self.volume.path.read_bytes(), before)

    def test_one_bad_device_does_not_stop_the_others(self):
        paths = [self.file("empty", ""), self.dir / "missing", self.volume.path]
        done = self.kdfcal("audit --no-measure --format csv", *paths, status=4, says="not a LUKS")
        rows = list(csv.DictReader(io.StringIO(done.stdout)))
        self.assertEqual(
            [(bool(r["error"]), r["kdf"]) for r in rows],
            [(True, ""), (True, ""), (False, "argon2id")],
        )


if __name__ == "__main__":
    unittest.main()
