# SPDX-License-Identifier: GPL-2.0-or-later
"""The attacker's rate, the passphrase that is enough, and the warning of one that is not."""

import csv
import os
import re
import shlex
import unittest

from harness import CRYPTSETUP, converts, needs, run
from volume import LUKS1, PBKDF2, Volume

from system import SOUND, SystemCase

COST = "--mem 12M --t-cost 4 --threads 1 --unlocker host"
EASY = "easy to guess"


def flat(text):
    return " ".join(text.split())


class Rates(SystemCase):
    def audit_with(self, **kdf):
        self.format(PBKDF2 if "hash" in kdf else SOUND)
        self.volume.edit(lambda metadata: metadata["keyslots"]["0"]["kdf"].update(kdf))
        return self.audit("--no-measure --ignore below-minimum --ignore weak-kdf", status=0)

    def test_every_kdf_of_luks_has_a_rate_and_what_is_enough_for_it(self):
        """The key has 32 bytes, which are two blocks of SHA-1."""
        for kdf, rate, bits, words in [
            ({"memory": 1048576, "time": 32}, 9, 45.7, 4),
            ({"memory": 1024, "time": 4}, 79000, 58.8, 5),
            ({"type": "argon2i", "memory": 65536, "time": 3}, 1700, 53.3, 5),
            ({"hash": "sha1"}, 10e6, 65.8, 6),
            ({"hash": "sha256"}, 8.9e6, 65.7, 6),
            ({"hash": "sha512"}, 3.1e6, 64.1, 5),
            ({"memory": 1023}, None, None, None),
        ]:
            device = self.audit_with(**kdf)
            self.assert_has(
                device, estimated_guesses_per_s=rate, enough_bits=bits, enough_words=words
            )

    def test_a_write_shows_the_rate_now_and_after(self):
        options = "--mem 64M --t-cost 4 --unlocker host --dry-run"
        says = "8.9 million -> 1,200 guesses a second on an RTX 4090 enough a passphrase of 5"
        result = self.write(options, "--threads 1", says=says)
        self.assert_has(result, estimated_guesses_per_s=1200, previous_guesses_per_s=8.9e6)
        self.assert_has(result, enough_bits=52.8, enough_words=5)

    def test_a_calibration_has_a_rate_or_the_reason_for_none(self):
        text = self.kdfcal("--kdf pbkdf2 --key-size 256 --t-cost 600000", self.board()).stdout
        self.assertIn("attacker 15,000 guesses a second", flat(text))
        self.assertIn("of 5 random words, or 10 random letters and digits", flat(text))
        text = self.kdfcal("--mem 64K --t-cost 4 --threads 1").stdout
        self.assertIn("below 1 MiB", text)
        self.assertNotIn("enough", text)

    def test_a_grid_a_write_and_an_audit_say_it_once(self):
        for arguments in [
            ("--mem 8M --target 1s,2s", self.board()),
            ("retune root", self.in_root, self.board(), COST),
            ("upgrade", self.in_root, self.board(), COST.replace("12M", "20M")),
            ("audit --system --no-measure", self.in_root),
        ]:
            done = self.kdfcal(*arguments, stdin=b"old")
            rows = re.findall(r"^  (attacker|guesses/s|enough) ", done.stderr + done.stdout, re.M)
            self.assertIn(rows, (["attacker", "enough"], ["guesses/s", "enough"]))

    def test_no_passphrase_is_called_enough_for_a_cost_below_the_minimum(self):
        for arguments, status in [
            (("--mem 1M --target 1s",), 0),
            (("audit --system --no-measure", self.in_root), 8),
        ]:
            text = self.kdfcal(*arguments, status=status).stdout
            self.assertEqual(re.findall("attacker|enough", text), ["attacker"])

    def test_the_new_keys_move_no_column_of_an_upgrade(self):
        options = "upgrade --dry-run --format csv", self.in_root, self.board(), COST
        columns = next(csv.reader(self.kdfcal(*options, stdin=b"old").stdout.splitlines()))
        last = ["random_key", "weak", "priority", "outside_policy", "enough_bits", "enough_words"]
        self.assertEqual(columns[-9:], [*last, "refusal", "likely_guesses_per_s", "stronger"])


class EasyToGuess(SystemCase):
    def warnings_for(self, key, command="retune", cost=COST):
        """The status is 0 whatever the key, and stdout tells nothing of it."""
        self.volume = Volume.format(self.root / "disk", PBKDF2, key)
        options = cost, "--format json --key-file", self.file("key", key)
        new = b"Vq7-orbit-Kx2-meadow-Tz9"
        done = self.kdfcal(command, self.volume.path, *options, stdin=new)
        self.assertNotIn(EASY, done.stdout)
        self.assertNotIn("is strong", flat(done.stderr))
        return flat(done.stderr).count(EASY)

    def test_each_command_warns_of_a_key_that_it_holds(self):
        for command in ("retune", "upgrade", "add-key"):
            self.assertEqual(self.warnings_for(b"1234", command), 1)
            self.assertEqual(self.warnings_for(b"Lp4-canyon-Wd8-thistle-Rj3", command), 0)

    def test_a_change_warns_of_the_new_passphrase_alone(self):
        self.assertEqual(self.warnings_for(b"1234", "change-key"), 0)
        self.volume = Volume.format(self.root / "disk", SOUND)
        for command in ("add-key", "change-key"):
            done = self.kdfcal(
                command, self.volume.path, COST, stdin=b"old\n" + command[:4].encode()
            )
            number = int(command == "add-key")
            self.assertRegex(
                flat(done.stderr), f"new passphrase of keyslot {number} of [^:]* {EASY}"
            )

    def test_it_depends_on_the_cost(self):
        """Six characters have 39 bits at most."""
        cheap = "--kdf pbkdf2 --t-cost 1000 --allow-weak"
        self.assertEqual(self.warnings_for(b"q#7Z~k", cost=cheap), 1)
        self.assertEqual(self.warnings_for(b"q#7Z~k", cost=COST.replace("12M", "64M")), 0)

    @needs("libzxcvbn")
    def test_a_long_passphrase_can_be_easy_too(self):
        for key in (b"Passwort123", b"Summer2024!\n", b"a" * 64):
            self.assertEqual(self.warnings_for(key), 1, key)

    def test_other_bytes_are_no_reason_to_warn(self):
        for key in (b"1\0" + os.urandom(30), bytes(range(128, 192)), os.urandom(8 << 20)[1:]):
            self.assertEqual(self.warnings_for(key), 0)


class AfterAnUpgrade(SystemCase):
    def upgrade(self, *options):
        return self.kdfcal("upgrade", *options, self.board(), COST, stdin=b"old").stdout

    def test_the_weak_keyslots_copies_are_named_once(self):
        paths = self.volume.path, Volume.format(self.dir / "second", PBKDF2).path
        self.assertEqual(flat(self.upgrade(*paths)).count("'cryptsetup reencrypt'"), 1)
        self.assertNotIn("reencrypt", self.upgrade(*paths))

    @converts
    def test_the_printed_command_restores_the_header(self):
        for volume in (self.volume, Volume.format(self.dir / "one", PBKDF2, layout=LUKS1)):
            before = volume.cryptsetup("luksDump")
            text = self.upgrade(volume.path, "--header-backup-dir", self.dir / "my backups")
            self.assertIn("argon2id", volume.cryptsetup("luksDump"))
            (command,) = re.findall(r"cryptsetup (luksHeaderRestore (?:.*\\\n)*.*)", text)
            words = map(os.fsencode, shlex.split(command.replace("\\\n", "")))
            self.assertEqual(run(CRYPTSETUP, "-q", *words).returncode, 0)
            self.assertEqual(volume.cryptsetup("luksDump"), before)
            self.assertTrue(volume.opens(b"old"))


if __name__ == "__main__":
    unittest.main()
