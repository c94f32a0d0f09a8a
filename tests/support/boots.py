# SPDX-License-Identifier: GPL-2.0-or-later
"""A root volume with a passphrase and a key, and what kdfcal makes of the boot around it."""

import json
import random

from harness import KDFCAL, run
from volume import PBKDF2

from system import SOUND, UUID, SystemCase

KEY = random.Random(7).randbytes(64)
ROOT = f"root UUID={UUID}"
ABOUT_THE_BOOT = "exposed-key", "unchecked-image", "key-file"

# The audit's findings about the boot, and what the removal of keyslot 1 meets.
CLEAN = "", "removed"
DOUBT = "", "doubt"
REFUSED = "", "refusal"
EXPOSED = "exposed-key", "refusal"
UNREAD = "unchecked-image", "doubt"


class BootCase(SystemCase):
    """Keyslot 0 opens with "old", and keyslot 1 with KEY. /boot is plain and understood."""

    options = ""

    def setUp(self):
        super().setUp()
        self.format(SOUND.replace("12288", "10240"))
        self.add_key(KEY)
        self.install_grub("2.12", opens=False)
        self.put("etc/crypttab", f"{ROOT} none luks\n")

    def add_key(self, key):
        path = self.file("key", key)
        self.volume.cryptsetup("luksAddKey -q -d -", PBKDF2, after=path, stdin=b"old")

    def ask(self, *arguments):
        words = (
            *arguments,
            self.options,
            self.in_root,
            self.board(),
            "--format json",
            self.volume.path,
        )
        return json.loads(run(KDFCAL, *words, stdin=b"old").stdout)

    def verdict(self, number=1):
        (self.device,) = self.ask("audit")["devices"]
        self.facts = " ".join(self.device["boot_facts"])
        found = sorted(f["id"] for f in self.device["findings"] if f["id"] in ABOUT_THE_BOOT)
        self.error = self.ask(f"remove-key --dry-run -S {number}")["error"]
        outcomes = {None: "refusal", "--allow-unknown-boot": "doubt", "--unlocker": "question"}
        return " ".join(found), outcomes[self.error["option"]] if self.error else "removed"

    def check(self, expected, files, says="", number=1):
        """With those files, which are put back afterwards. None deletes one."""
        paths = {self.root / name: content for name, content in files.items()}
        before = {path: path.read_bytes() if path.exists() else None for path in paths}
        with self.subTest(str(files)[:300]):
            self.replace(paths)
            try:
                self.assertEqual(self.verdict(number), expected, (self.error, self.facts))
                self.assertIn(says, f"{self.device} {self.error}")
            finally:
                self.replace(before)

    def replace(self, contents):
        for path, content in contents.items():
            if content is None:
                path.unlink(missing_ok=True)
            else:
                self.put(path, content)
