# SPDX-License-Identifier: GPL-2.0-or-later
"""Writes to LUKS1 in place."""

import shutil
import unittest

from faulty import overwritten
from harness import SOURCE, run
from volume import LUKS1, PBKDF2, Volume, pbkdf2

from system import UNDISTURBED, UUID, SystemCase

COST = "--t-cost 2000 --allow-weak"


class Luks1(SystemCase):
    def format(self, options):
        layout = f"--type luks1 -s 256 --uuid {UUID}"
        self.volume = Volume.format(self.root / "disk", options, layout=layout, size=3 << 20)

    def test_a_retune_changes_the_iterations_and_nothing_else(self):
        self.volume.add_key(b"other", PBKDF2)
        before = self.volume.path.read_bytes()
        result = self.write(self.board(), "--target 200ms --allow-weak")
        self.assert_has(result, kdf="pbkdf2-sha256", t_cost=24000, keyslot=0, action="written")
        self.assertEqual(self.volume.iterations(), {0: 24000, 1: 1000})
        self.assertTrue(self.volume.opens(b"old", 0) and self.volume.opens(b"other", 1))
        after = self.volume.path.read_bytes()
        for start, end in [(0, 208), (256, 4096), (2 << 20, 3 << 20)]:
            self.assertTrue(after[start:end] == before[start:end])
        self.assertEqual(self.write("--t-cost 24000")["action"], "unchanged")

    def test_the_hash_is_the_headers(self):
        for name in ("sha1", "sha512", "sha384"):
            self.format(f"{PBKDF2} --hash {name}")
            result = self.write("--target 50ms --allow-weak", UNDISTURBED)
            self.assertEqual(result["kdf"], f"pbkdf2-{name}")
            self.write("--kdf pbkdf2", COST, command="add-key")
            self.assertTrue(self.volume.opens(b"old", 0) and self.volume.opens(b"new", 1))
        self.refused(4, "all its keyslots use pbkdf2-sha384", "--kdf pbkdf2-sha256")

    def test_what_only_luks2_has(self):
        self.refused(4, "kdfcal upgrade", "--mem 1G")
        self.refused(4, "no priority", COST, "--priority prefer")
        self.refused(4, "only the keyslots 0 to 7", COST, "--new-key-slot 8", command="add-key")
        self.refused(4, "no token 0", COST, "--token-id 0", command="add-key")

    def test_fewer_iterations_need_consent(self):
        self.format(pbkdf2(700000))
        self.refused(1, "more guesses a second", "--t-cost 600000")

    def test_eight_keyslots_leave_no_spare(self):
        for number in range(6):
            self.volume.add_key(b"key %d" % number, PBKDF2)
        self.write(COST)
        self.volume.add_key(b"last", PBKDF2)
        self.refused(4, "all 8 keyslots are in use", "--t-cost 3000 --allow-weak")

    def test_a_backup_and_a_detached_header(self):
        header, data = self.dir / "header", self.file("data", bytes(1 << 20))
        Volume(data).cryptsetup(
            "luksFormat -q -d -", LUKS1, PBKDF2, "--header", header, stdin=b"old"
        )
        backup = self.dir / "backup"
        self.kdfcal(
            "retune", data, "--header", header, COST, "--header-backup-file", backup, stdin=b"old"
        )
        self.assertEqual([Volume(p).iterations() for p in (backup, header)], [{0: 1000}, {0: 2000}])
        self.assertEqual(data.read_bytes(), bytes(1 << 20))

    def test_a_stored_record_is_found_and_cleared(self):
        record = (SOURCE / "tests/data/luks1-record.txt").read_bytes().rstrip(b"\n")
        image = self.volume.path.read_bytes()
        for text, is_found in [(record[:-1], False), (record, True)]:
            self.volume.path.write_bytes(overwritten(image, [(2560, text)]))
            self.assertEqual(("interrupted-write", 0) in self.findings("--no-measure"), is_found)
        self.write(COST, says="journal in the LUKS1 header is about other keyslots")
        self.assertEqual(self.volume.path.read_bytes()[1024:4096], bytes(3072))

    @unittest.skipUnless(shutil.which("grub-fstest"), "needs grub-fstest")
    def test_grub_opens_what_was_timed_for_it(self):
        self.install_grub("2.06")
        result = self.write("--target 300ms --allow-weak", UNDISTURBED)
        self.assertGreater(result["slowdown"], 1)
        self.write(command="change-key")
        for key, opens in [(b"new\n", True), (b"old\n", False)]:
            listed = run("grub-fstest", "-C", self.volume.path, "ls", stdin=key).stdout
            self.assertEqual("(crypto0)" in listed, opens)


if __name__ == "__main__":
    unittest.main()
