# SPDX-License-Identifier: GPL-2.0-or-later
"""GRUB's rules and its times, with grub-fstest as the judge where it is installed."""

import json
import re
import shutil
import unittest

from harness import needs, run, slow
from volume import CHEAP, PBKDF2, Volume

from system import SOUND, UNDISTURBED, UUID, SystemCase

FSTEST = shutil.which("grub-fstest")
ARGON2 = "--mem 128K --t-cost 5 --allow-weak"
NO_FSTEST = {"PATH": "/nonexistent"}


class GrubCase(SystemCase):
    def setUp(self):
        super().setUp()
        self.install_grub("2.06")

    def grub_opens(self, passphrase):
        done = run(FSTEST, "-C", self.volume.path, "ls", stdin=passphrase + b"\n")
        return "(crypto0)" in done.stdout


@slow
class Writes(GrubCase):
    def test_only_the_unlocker_overrides_a_refusal(self):
        for options in [
            ARGON2,
            f"{ARGON2} --kdf argon2id",
            f"{ARGON2} --kdf argon2id --unlocker grub",
        ]:
            for command in ["retune", "add-key"]:
                self.refused(1, "GRUB 2.06 cannot open Argon2", options, command=command)
        self.write(ARGON2, "--unlocker host", says="overrides")

    def test_an_unknown_version_counts_as_an_old_one(self):
        shutil.rmtree(self.root / "boot/grub/i386-pc")
        self.refused(1, "is not known to open Argon2", ARGON2)

    def test_the_default_is_what_that_grub_opens(self):
        self.assertEqual(self.write("--t-cost 2000 --allow-weak")["kdf"], "pbkdf2-sha256")
        if self.can_check(FSTEST, "needs grub-fstest"):
            self.assertTrue(self.grub_opens(b"old") and not self.grub_opens(b"wrong"))
        self.install_grub("2.14")
        self.refused(3, "with some firmware, leaves 900 MiB", "--mem 1G --t-cost 4")
        self.assert_has(self.write("--t-cost 4 --dry-run"), kdf="argon2id", threads=1)

    def test_a_retune_keeps_a_hash_of_the_core_image(self):
        self.refused(1, "core image may lack sha512", "--kdf pbkdf2-sha512 --t-cost 300000")
        self.format(f"{PBKDF2} --hash sha512")
        self.write("--t-cost 2000 --allow-weak")
        self.assertEqual(self.volume.cost(0), ("pbkdf2", "sha512", 2000))
        self.format(PBKDF2)
        self.volume.cryptsetup("luksConvertKey -q --hash sha512", CHEAP, stdin=b"old\n")
        self.assertEqual(self.write("--t-cost 2000 --allow-weak")["kdf"], "pbkdf2-sha256")

    def test_argon2_does_not_keep_a_hash_that_grub_lacks(self):
        self.install_grub("2.14")
        self.volume.cryptsetup("luksConvertKey -q --hash blake2b-512", PBKDF2, stdin=b"old\n")
        self.write(ARGON2, says="so the keyslot gets another")
        self.assertEqual(self.volume.slots()[0]["af"]["hash"], "sha256")

    def test_the_priority_ignore_is_refused(self):
        self.refused(1, "GRUB skips the priority", "--t-cost 600000 --priority ignore")

    def test_a_key_that_cannot_be_typed_is_not_for_grub(self):
        options = ARGON2, "--priority prefer --key-file"
        self.refused(1, "cannot open Argon2", *options, self.add_key_file(key=b"typed"))
        key = self.add_key_file()
        self.write(*options, key, says="for Linux alone")
        if self.can_check(FSTEST, "needs grub-fstest"):
            self.assertTrue(self.grub_opens(b"old"))
        self.put("boot/grub/custom.cfg", "cryptomount -k (hd1)/key -u 1234")
        self.refused(1, "cannot open Argon2", ARGON2, "--key-file", key)

    def test_linux_has_to_open_it_too(self):
        self.volume.add_key(b"large", SOUND)
        options = "--t-cost 2000 --allow-weak --priority normal --unlock-mem 20M"
        self.refused(1, "which needs 12 MiB and ends the search", options)

    def test_grub_2_06_gives_up_at_an_unbound_keyslot(self):
        self.volume.cryptsetup("luksAddKey -q --unbound --key-size 256", PBKDF2, stdin=b"other\n")
        options = "--t-cost 2000 --allow-weak"
        self.refused(1, "after the unbound keyslot 1", options)
        self.install_grub("2.12")
        self.write(options)
        if self.can_check(FSTEST, "needs grub-fstest"):
            is_old = " 2.06" in run(FSTEST, "--version").stdout
            self.assertEqual(self.grub_opens(b"old"), not is_old)

    def test_luks1_is_not_to_be_converted_under_grub(self):
        layout = f"--type luks1 --uuid {UUID}"
        self.volume = Volume.format(self.root / "disk", PBKDF2, layout=layout, size=3 << 20)
        self.refused(4, "Do not just convert it", "--kdf argon2id")
        (fix,) = {finding["fix"] for finding in self.audit()["findings"]}
        self.assertRegex(fix, "^kdfcal retune ")


@slow
class Audits(GrubCase):
    def test_grub_passes_over_what_it_cannot_open(self):
        self.format(SOUND)
        self.volume.add_key(b"other", PBKDF2)
        self.volume.cryptsetup("config --key-slot 1 --priority prefer")
        self.volume.edit(lambda m: m["keyslots"]["0"]["kdf"].update(memory=1048576))
        self.volume.edit(lambda m: m["keyslots"]["1"]["kdf"].update(iterations=700000))
        for options in [[self.in_root], ["--unlocker grub"]]:
            (device,) = self.json("audit", self.volume.path, *options, status=8)["devices"]
            large, typed = device["keyslots"]
            self.assertEqual((large["keyslot"], large["opens"], typed["opens"]), (0, False, True))
            self.assertEqual(typed["cumulative_ms"], typed["predicted_ms"])
            found = [(f["id"], f["keyslot"], f["fix"]) for f in device["findings"]]
            self.assertEqual(found, [("grub-argon2", 0, None), ("too-large", 0, None)])

    def test_a_key_files_keyslot_does_not_stand_in_for_the_passphrases(self):
        for key, crypttab, options in [
            (b"ab" * 32, "luks", ""),
            (b"\0", "key-slot=1", "--no-measure"),
        ]:
            self.format(SOUND)
            self.add_key_file(key=key, crypttab=crypttab)
            self.assertIn(("grub-cannot-open", None), self.findings(options))

    def test_sha3_needs_2_14(self):
        self.format(f"{PBKDF2} --hash sha3-512")
        self.assertLessEqual({("grub-hash", 0), ("grub-cannot-open", None)}, self.findings())
        self.refused(1, "lacks the hash sha3-512", "--t-cost 600000")
        self.install_grub("2.14")
        self.assertEqual(self.findings("--no-measure"), {("below-minimum", 0), ("weak-kdf", 0)})

    @unittest.skipUnless(FSTEST, "needs grub-fstest")
    def test_the_rules_agree_with_grubs_own_code(self):
        (version,) = re.findall(r" (2\.\d\d)", run(FSTEST, "--version").stdout)
        self.install_grub(version)
        hashes = "sha1 sha224 sha384 sha512 ripemd160 sha3-256 sha3-512 sm3 blake2b-512 sha512-256"
        for options in [CHEAP, *(f"{PBKDF2} --hash {name}" for name in hashes.split())]:
            with self.subTest(options):
                self.format(options)
                (slot,) = self.audit("--no-measure")["keyslots"]
                self.assertEqual(slot["opens"], self.grub_opens(b"old"))


@slow
class Times(GrubCase):
    def calibrate(self, *options, **expected):
        document = self.json("--unlocker grub", self.in_root, *options, **expected)
        (result,), (model,) = document["results"], document["models"]
        in_library_ms = model["fixed_ms"] + model["work_ms"] * result["t_cost"]
        self.assertAlmostEqual(result["predicted_ms"] / in_library_ms / result["slowdown"], 1, 4)
        return result

    def test_without_grub_fstest_there_is_an_estimate_with_a_range(self):
        result = self.calibrate("--target 5s", env=NO_FSTEST, says="an estimate for GRUB 2.06")
        self.assert_has(result, slowdown_source="estimated", threads=1)
        self.assertGreater(result["slowdown"], 3)
        self.assertGreater(result["high_ms"] / result["low_ms"], 2)

    @unittest.skipUnless(FSTEST, "needs grub-fstest")
    def test_grub_fstest_is_timed_for_its_own_generation(self):
        (version,) = re.findall(r" (2\.\d\d)", run(FSTEST, "--version").stdout)
        for installed, source in [
            (version, "measured"),
            ("2.14" if version < "2.14" else "2.06", "estimated"),
        ]:
            self.install_grub(installed)
            result = self.calibrate("--t-cost 9000")
            self.assert_has(result, slowdown_source=source, grub_version=installed)

    def test_a_grub_fstest_that_opens_nothing_is_not_believed(self):
        self.file("grub-fstest", "#!/bin/sh\necho 'grub-fstest (GRUB) 2.06'\n").chmod(0o755)
        result = self.calibrate("--t-cost 9000", env={"PATH": str(self.dir)}, says="cannot time")
        self.assertEqual(result["slowdown_source"], "estimated")

    @needs("libgcrypt")
    def test_slowdown_applies_to_libgcrypts_time(self):
        result = self.calibrate("--target 1s --slowdown 7")
        self.assert_has(result, impl="libgcrypt", slowdown=7, slowdown_source="given")

    def test_a_profile_keeps_its_factor(self):
        for options in ["--slowdown 20", "--unlocker grub --slowdown 20", "--unlocker grub"]:
            cell = "--kdf pbkdf2 --target 3s", self.in_root
            document = self.json(*cell, options)
            profile = self.file("profile.json", json.dumps(document))
            again = *cell, "--profile", profile
            for repeated in {options, options.replace("--slowdown 20", "")}:
                t_cost = self.result(*again, repeated)["t_cost"]
                self.assertAlmostEqual(t_cost / document["results"][0]["t_cost"], 1, 3)

    def test_a_default_target_gives_way_to_the_minimum(self):
        options = "--unlocker grub --slowdown 1000 --dry-run", UNDISTURBED
        result = self.write(*options, says="at the published minimum")
        self.assert_has(result, t_cost=600000, adjusted=["time"], status="ok")
        # On a slow machine a retune would find the least cost there already, and change nothing.
        self.refused(1, "below the published minimum", *options, "--target 2s", command="add-key")


if __name__ == "__main__":
    unittest.main()
