# SPDX-License-Identifier: GPL-2.0-or-later
"""The fixes that audit prints, pasted into a shell at a terminal, one after another."""

import os
import re
import unittest
from pathlib import Path

from harness import CRYPTSETUP, KDFCAL, Terminal, slow, wait_until
from volume import CHEAP, PBKDF2, Volume

from system import SOUND, SystemCase

QUESTION = re.compile(rb"(passphrase[^\n]*: |\[y/[nN]\] |capital letters\): )\Z")
POLICY = "--mem 20M --no-measure"


@slow
class Fixes(SystemCase):
    def answer(self, screen, keys):
        """A careful owner: no GRUB here, and the order stays."""
        line = screen.rpartition(b"\n")[2]
        if b"passphrase" in line:
            number = re.search(rb"--key-slot (\d+)", screen)
            typed = keys.get(int(number[1]) if number else 0, b"old")
            return typed if b"passphrase for" in line else b"new"
        return b"n" if b"[y/n]" in line else b"y" if b"[y/N]" in line else b"YES"

    def paste(self, fix, keys):
        """A busy test machine must not stop a retune."""
        kdfcal = f'kdfcal() {{ "{KDFCAL}" "$@" --allow-disturbed --no-progress; }}'
        script = f'cd "$1"; {kdfcal}; printf "%s\\n" "$0"; eval "$0"'
        path = f"{Path(CRYPTSETUP).parent}:{os.environ['PATH']}"
        arguments = "-c", script.encode(), fix.encode(), self.dir
        with Terminal(*arguments, program="sh", env={"PATH": path}) as terminal:
            answered = 0

            def asks():
                return len(terminal.read()) > answered and QUESTION.search(terminal.screen)

            while wait_until(lambda: asks() or terminal.process.poll() is not None) is not True:
                if b"passphrase" in terminal.screen.rpartition(b"\n")[2]:
                    wait_until(lambda: not terminal.echoes())
                answered = len(terminal.screen)
                os.write(terminal.master, self.answer(terminal.screen, keys) + b"\n")
                wait_until(lambda seen=answered: b"\n" in terminal.read()[seen:])
            self.assertEqual(terminal.finish(), 0, terminal.screen.decode())

    def mend(self, *options, keys=None, may_lower=False, remain=()):
        """Pastes what the text shows, and returns it."""
        text = self.kdfcal("audit --system", self.in_root, *options, status=8).stdout
        fixes = re.findall(r"^    ((?:kdfcal|cryptsetup) (?:.*\\\n)*.*)", text, re.MULTILINE)
        self.assertEqual(len(fixes), len(set(fixes)), text)
        for fix in fixes:
            self.assertNotRegex(fix, "(?s)^kdfcal .* --(kdf|unlocker|batch-mode|priority)")
            self.assertTrue(may_lower or "--allow-weak" not in fix, fix)
            self.paste(fix, keys or {})
        device = self.audit(*options, "--ignore waits-behind", status=8 if remain else 0)
        self.assertEqual({finding["id"] for finding in device["findings"]}, set(remain))
        return [re.sub(r"\\\n *", "", fix) for fix in fixes]

    def test_luks1_is_backed_up_and_converted_once(self):
        self.volume = Volume.format(self.root / "disk", PBKDF2, layout="--type luks1", size=3 << 20)
        self.volume.add_key(b"other", PBKDF2)
        self.assertEqual(len(self.mend(POLICY, keys={1: b"other"})), 3)
        (backup,) = self.dir.glob("luks1-*.header")
        self.assertTrue(Volume(backup).opens(b"other") and self.volume.opens(b"other"))

    def test_the_header_is_repaired_and_the_blocker_lowered_first(self):
        self.format(CHEAP)
        self.volume.add_key(b"large", SOUND.replace("12288", "65536"))
        with self.volume.path.open("r+b") as image:
            image.write(bytes(4096))
        fixes = self.mend(POLICY, "--unlock-mem 60M", keys={1: b"large"}, may_lower=True)
        self.assertRegex("\n".join(fixes), r"repair.*\n.*--key-slot 1.*weak\n.*--key-slot 0.*20M$")

    def test_a_token_is_preferred_and_nothing_is_weakened_for_it(self):
        self.format(SOUND)
        self.volume.add_key(b"random", PBKDF2)
        self.volume.add_token("clevis", [1])
        self.volume.edit(lambda m: m["keyslots"]["0"].update(priority=2))
        self.volume.edit(lambda m: m["keyslots"]["0"]["kdf"].update(time=2000))
        self.mend("--no-measure")
        self.audit("--no-measure", status=0)

    def test_under_grub_each_key_gets_what_its_unlocker_opens(self):
        self.install_grub("2.06")
        self.add_key_file(crypttab="luks,keyfile-size=64")
        self.mend("--unlock-mem 100M --ignore waits-behind")
        self.assertEqual([self.volume.cost(n)[0] for n in (0, 1)], ["pbkdf2", "argon2id"])

    def test_a_hash_that_grub_lacks_is_replaced(self):
        self.install_grub("2.06")
        self.volume.cryptsetup("luksConvertKey -q --hash sha3-512", PBKDF2, stdin=b"old\n")
        self.assertEqual(len(self.mend("--no-measure")), 1)
        kdf, name, iterations = self.volume.cost(0)
        self.assertEqual((kdf, name, iterations >= 600000), ("pbkdf2", "sha256", True))

    def test_grub_gets_a_keyslot_and_the_strong_one_stays(self):
        self.install_grub("2.06")
        self.format(SOUND)
        self.mend("--no-measure", remain=["grub-argon2"])
        self.assertEqual([self.volume.cost(n)[0] for n in (0, 1)], ["argon2id", "pbkdf2"])

    def test_a_long_keyslot_keeps_its_work(self):
        self.format(SOUND.replace("argon2id", "argon2i").replace("iterations 4", "iterations 600"))
        self.mend(POLICY)
        kdf, memory_kib, t_cost, _ = self.volume.cost(0)
        self.assertEqual((kdf, memory_kib, t_cost >= 361), ("argon2id", 20480, True))

    def test_a_fix_that_raises_the_memory_says_so(self):
        self.format(SOUND)
        (finding,) = self.audit("--target 59min")["findings"]
        self.assertIn("raises its memory from 12 MiB", finding["message"])


if __name__ == "__main__":
    unittest.main()
