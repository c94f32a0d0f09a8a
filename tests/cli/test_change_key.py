# SPDX-License-Identifier: GPL-2.0-or-later
"""change-key: a new passphrase in the same keyslot."""

import json
import unittest

from harness import SOURCE, Terminal
from volume import CHEAP, PBKDF2

from system import BINARY_KEY, SystemCase

UNUSUAL = f"{CHEAP} --hash sha512 --keyslot-cipher aes-cbc-essiv:sha256 --keyslot-key-size 128"


class ChangeKey(SystemCase):
    def change(self, *options, **expected):
        return self.write(*options, command="change-key", **expected)

    def refuses(self, status, says, *options, stdin=b"old\nnew\n"):
        self.refused(status, says, *options, command="change-key", stdin=stdin)

    def test_all_but_the_key_stays(self):
        self.format(UNUSUAL)
        self.volume.add_key(b"other")
        self.volume.add_token("example", [0])
        self.volume.cryptsetup("config --key-slot 0 --priority prefer")
        before = self.volume.metadata()
        self.assert_has(self.change(), keyslot=0, action="written", path=str(self.volume.path))
        after = self.volume.metadata()
        for metadata in (before, after):
            del (
                metadata["keyslots"]["0"]["kdf"]["salt"],
                metadata["keyslots"]["0"]["area"]["offset"],
            )
            metadata["digests"]["0"]["keyslots"].sort()
        self.assertEqual(after, before)
        self.assertEqual([self.volume.opens(k) for k in (b"old", b"new", b"other")], [0, 1, 1])
        self.refuses(2, "may be done already")
        self.assertEqual(self.change("--key-slot 0", says="already")["action"], "unchanged")

    def test_only_the_parts_of_the_cost_that_are_named_change(self):
        self.format(CHEAP.replace("memory 64", "memory 9216"))
        self.change("--t-cost 5")
        self.assertEqual(self.volume.cost(0), ("argon2id", 9216, 5, 1))
        self.refuses(1, "weaker", "--t-cost 4", stdin=b"new\nnewer\n")

    def test_any_hash_of_pbkdf2_is_kept(self):
        self.format(f"{PBKDF2} --hash sha384")
        self.change()
        self.assertEqual(self.volume.cost(0), ("pbkdf2", "sha384", 1000))

    def test_an_empty_passphrase_needs_consent(self):
        self.refuses(1, "--allow-weak", stdin=b"old\n\n")
        self.change("--allow-weak --unlocker host", stdin=b"old\n\n", says="anybody can open it")
        self.volume.cryptsetup("open --test-passphrase", stdin=b"\n")

    def test_the_rest_of_the_first_line_is_not_the_new_passphrase(self):
        self.refuses(1, "fewer than 9 bytes", "--keyfile-size 9")
        self.change("--keyfile-size 3", stdin=b"old\r\nnew\n")
        self.assertTrue(self.volume.opens(b"new", 0))

    def test_a_wrong_passphrase(self):
        self.refuses(2, "opens no keyslot", stdin=b"wrong\nnew\n")
        self.volume.add_key(b"new", PBKDF2)
        self.refuses(2, "may be done already", stdin=b"typo\nnew\n")
        self.refuses(2, "final newline", "--key-file", self.file("key", "old\n"), stdin=b"old\n")

    def test_the_old_passphrase_does_not_live_on_unnoticed(self):
        self.volume.add_key(b"old", PBKDF2)
        self.refuses(1, "both keyslot 0 and keyslot 1")
        self.change("--key-slot 1", says="also opens keyslot 0")

    def test_keys_that_the_boot_needs(self):
        key = self.add_key_file()
        self.refuses(1, "/etc/keys/root.key", "--key-file", key, stdin=b"new\n")
        self.install_grub("2.06")
        self.refuses(1, "GRUB's prompt", "--new-keyfile", self.file("new", BINARY_KEY[::-1]))
        self.change()
        self.volume.add_token("clevis", [0])
        self.refuses(4, "clevis token", stdin=b"new\nnewer\n")

    def test_an_interrupted_change_comes_before_all_else(self):
        self.format(UNUSUAL)
        plan = json.loads((SOURCE / "tests/data/plan-version-2.json").read_text())
        plan["old"]["salt"] = self.volume.slots()[0]["kdf"]["salt"]
        self.volume.add_token(plan.pop("type"), plan.pop("keyslots"), **plan)
        for command in ("retune", "add-key"):
            self.refused(4, "interrupted change-key", "--mem 1M --t-cost 4", command=command)
        fixes = {f["fix"] for f in self.audit()["findings"] if f["id"] == "interrupted-write"}
        self.assertRegex(fixes.pop(), "^kdfcal change-key ")
        self.change()
        self.assertEqual((self.volume.opens(b"new"), self.volume.metadata()["tokens"]), (True, {}))

    def test_at_a_terminal(self):
        with Terminal("change-key", self.volume.path, self.in_root) as terminal:
            terminal.answer(b"old passphrase for", b"old\n")
            terminal.answer(b"new passphrase", b"s3cret\n")
            terminal.answer(b"Verify", b"s3cret\n")
            terminal.answer(b"[y/N]", b"y\n")
            self.assertEqual(terminal.finish(), 0)
            self.assertNotIn(b"s3cret", terminal.screen)
        self.assertTrue(self.volume.opens(b"s3cret", 0))


if __name__ == "__main__":
    unittest.main()
