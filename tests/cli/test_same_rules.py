# SPDX-License-Identifier: GPL-2.0-or-later
"""Two ways to the same end leave the same keys, and meet the same refusals."""

import base64
import itertools
import random
import unittest

from crashes import CrashCase
from harness import CRYPTSETUP, KDFCAL, run, slow
from images import initramfs
from volume import PBKDF2, argon2, pbkdf2

from system import IMAGE, UUID

FIRST, SECOND = (random.Random(seed).randbytes(64) for seed in (1, 2))
NEW_KEYS = {
    "passphrase": b"sleek otter mango dusk",
    "umlaut": "grüne Wiese".encode(),
    "newline": b"new\n",
    "base64": base64.b64encode(SECOND[:48]),
    "binary": SECOND,
}
TYPED = "passphrase", "umlaut"
GRUB = f"cryptomount -u {UUID}"
CHEAPEST = "--kdf pbkdf2 --t-cost 1000 --allow-weak"
# A root that asks for its passphrase, and what differs from that. /old holds the old key.
USUAL = {
    "etc/crypttab": "root /disk none\n",
    "etc/fstab": "/dev/mapper/root / ext4\n/dev/sda1 /boot ext4\n",
    "boot/grub/grub.cfg": "insmod ext2\n",
    IMAGE: initramfs(),
}
BOOTS = {
    "no boot": {"etc/crypttab": ""},
    "a prompt": {},
    "the old key in a file": {"etc/crypttab": "root /disk /old\n"},
    "another key in an image": {
        "etc/crypttab": "root /disk /first\n",
        IMAGE: initramfs({"etc/crypttab": "root /disk /first\n", "first": FIRST}),
    },
    "a stick": {"etc/crypttab": "root /disk /k:LABEL=stick\n"},
    "a keyscript": {"etc/crypttab": "root /disk none keyscript=/bin/fetch\n"},
    "a damaged image": {IMAGE: initramfs()[:200]},
    "GRUB": {"boot/grub/grub.cfg": GRUB, "etc/fstab": "/dev/mapper/root / ext4\n"},
    "GRUB's key": {
        "boot/grub/grub.cfg": f"{GRUB} -k (hd0,1)/k",
        "etc/fstab": "/dev/mapper/root / ext4\n",
    },
    "perhaps GRUB": {"etc/fstab": "/dev/mapper/root / ext4\n"},
}


@slow
class Resuming(CrashCase):
    def compare(self, cost, planned):
        """The boot has two keys. That of keyslot 1 is retuned, and the other added after the kill."""
        first, second = self.put("first", FIRST), self.put("second", SECOND)
        self.volume.cryptsetup("luksAddKey -q -d -", PBKDF2, after=first, stdin=b"old")
        self.put("etc/crypttab", "root /disk /first\nagain /disk /second\n")
        numbers, retune = set(), f"retune --priority normal {self.on_board}"
        for at in self.crashes(retune, cost, "-d", first):
            adding = "luksAddKey -q -d -", planned, self.volume.path, second
            self.assertEqual(run(CRYPTSETUP, *adding, stdin=b"old").returncode, 0)
            numbers.add(self.volume.opens(SECOND, 1))
            image = self.volume.path.read_bytes()
            for command in (retune, f"upgrade {self.on_board}"):
                self.volume.path.write_bytes(image)
                done = run(KDFCAL, command, self.volume.path, self.in_root, cost, "-d", first)
                self.assertIn(done.returncode, (0, 8), done.stderr)
                opening = [self.volume.opens(key) for key in (b"old", FIRST, SECOND)]
                self.assertEqual(opening, [True] * 3, (at, command))
                self.assertEqual(self.findings("--no-measure") & {("interrupted-write", 1)}, set())
        self.assertEqual(numbers, {False, True})

    def test_luks2(self):
        self.compare("--mem 9M --t-cost 4 --threads 1", argon2(9))

    def test_luks1(self):
        self.format_luks1()
        self.compare("--t-cost 2000 --allow-weak", pbkdf2(2000))


@slow
class Ending(CrashCase):
    def is_refused(self, image, *arguments):
        self.volume.path.write_bytes(image)
        done = run(KDFCAL, *arguments, self.volume.path, self.in_root)
        self.assertIn(done.returncode, (0, 1), done.stderr)
        return done.returncode == 1

    def compare(self, new, is_typed):
        """Returns each pair of outcomes that it has seen."""
        keys, seen = ("-d", self.put("old", "old"), "--new-keyfile", new), set()
        before = self.volume.path.read_bytes()
        self.assertFalse(self.is_refused(before, "add-key", CHEAPEST, *keys))
        added = self.volume.path.read_bytes()
        for boot, files in BOOTS.items():
            for name, content in {**USUAL, **files}.items():
                self.put(name, content)
            for consent in ("", "--allow-unknown-boot"):
                changed = self.is_refused(before, "change-key", consent, *keys)
                removed = self.is_refused(added, "remove-key -S 0", consent, "-d", new)
                # change-key sees that its old key is typed, and so is not in that image.
                is_exception = boot == "a damaged image" and is_typed and not consent
                self.assertEqual(changed, removed and not is_exception, (boot, consent))
                seen.add((changed, removed))
                if not removed:
                    break
        return seen

    def test_change_key_is_refused_wherever_add_key_and_remove_key_are(self):
        first, seen = self.put("first", FIRST), set()
        for has_other, (kind, key) in itertools.product((False, True), NEW_KEYS.items()):
            self.format(PBKDF2)
            if has_other:
                self.volume.cryptsetup("luksAddKey -q -d -", PBKDF2, after=first, stdin=b"old")
            with self.subTest(has_other=has_other, new=kind):
                seen |= self.compare(self.file("new", key), kind in TYPED)
        self.assertEqual(seen, {(False, False), (True, True), (False, True)})


if __name__ == "__main__":
    unittest.main()
