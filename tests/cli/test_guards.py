# SPDX-License-Identifier: GPL-2.0-or-later
"""What stands between a command and the disk: the questions, the table and the honest causes."""

import json
import os
import unittest

from harness import SOURCE, Case, Terminal, needs, wait_until
from volume import CHEAP, PBKDF2, Volume

COST = "--mem 128K --t-cost 5 --threads 1 --allow-weak"
BOARD = SOURCE / "tests/data/profile-schema-1.json"
SLOW = CHEAP.replace("memory 64", "memory 32768")


class GuardCase(Case):
    def setUp(self):
        super().setUp()
        self.volume = Volume.format(self.dir / "image")

    def write(self, *options, command="retune", stdin=b"old\nnew\n", **expected):
        return self.result(command, self.volume.path, *options, stdin=stdin, **expected)

    def refused(self, status, says, *options, command="retune"):
        before = self.volume.path.read_bytes()
        done = self.kdfcal(
            command, self.volume.path, *options, stdin=b"old\nnew\n", status=status, says=says
        )
        self.assertEqual(self.volume.path.read_bytes(), before)
        return done.stderr

    def at_terminal(self, options, *dialogue):
        with Terminal("retune", self.volume.path, options) as terminal:
            for prompt, keys in [(b"Enter passphrase for", b"old\n"), *dialogue]:
                terminal.answer(prompt, keys)
            return terminal.finish(), terminal.screen.decode()


class Boot(GuardCase):
    def test_another_pbkdf2_keyslot_does_not_answer_for_grub(self):
        self.volume = Volume.format(self.dir / "image", PBKDF2)
        self.volume.add_key(b"key file", PBKDF2)
        self.refused(1, "add --unlocker host", COST, "--priority prefer")
        self.write(COST, "--priority prefer --unlocker host", says="This assumes that GRUB")

    def test_a_terminal_is_asked_about_grub(self):
        self.volume = Volume.format(self.dir / "image", PBKDF2)
        status, screen = self.at_terminal(COST, (b"? [y/n]", b"Y\n"))
        self.assertEqual((status, self.volume.cost(0)[0]), (1, "pbkdf2"), screen)
        dialogue = [(b"Does GRUB open", b"\n"), (b"yes or no", b" No \n"), (b"[y/N]", b"y\n")]
        self.assertEqual(self.at_terminal(COST, *dialogue)[0], 0)
        self.assertEqual(self.volume.cost(0)[0], "argon2id")

    @needs("libgcrypt")
    def test_a_yes_to_grub_keeps_pbkdf2(self):
        self.volume = Volume.format(self.dir / "image", PBKDF2)
        options = "--target 300ms --allow-weak --allow-disturbed --allow-slower"
        status, screen = self.at_terminal(options, (b"[y/n]", b"yes\n"), (b"[y/N]", b"y\n"))
        self.assertEqual((status, self.volume.cost(0)[0]), (0, "pbkdf2"), screen)
        self.assertIn("opened by GRUB", screen)

    @needs("libgcrypt")
    def test_the_default_memory_shrinks_for_grub(self):
        options = "--unlocker grub --kdf argon2id --t-cost 4 --dry-run"
        result = self.write(options, says="instead of the default 1 GiB")
        self.assertLessEqual(result["memory_kib"], 900 * 1024)
        self.refused(3, "does not fit", options, "--mem 1G")

    def test_no_keyslot_goes_behind_one_that_does_not_fit(self):
        self.volume.add_key(b"large", SLOW)
        options = [COST, "--unlock-mem 32M"]
        self.refused(1, "Use --priority prefer", *options, "--priority normal")
        self.refused(1, "Use --priority prefer", *options, command="add-key")
        status, _ = self.at_terminal(" ".join(options), (b"'prefer'? [y/n]", b"n\n"))
        self.assertEqual(status, 1)
        self.write(*options, "--priority prefer")

    def test_a_terminal_is_asked_about_the_order(self):
        for answer, priority in [(b"y\n", 2), (b"n\n", None)]:
            self.volume = Volume.format(self.dir / "image")
            self.volume.add_key(b"slow", SLOW)
            status, screen = self.at_terminal(COST, (b"[y/n]", answer), (b"[y/N]", b"y\n"))
            self.assertEqual((status, self.volume.slots()[0].get("priority")), (0, priority))
            self.assertRegex(screen, r"keyslot +key +cost +wait")
            self.assertRegex(screen, r"1 +not given +stays +argon2id, 32 MiB,")


class Words(GuardCase):
    def test_unchanged_means_that_no_byte_changed(self):
        self.write(COST)
        before = self.volume.path.read_bytes()
        self.assert_has(self.write(COST, "--priority normal"), action="unchanged")
        self.assert_has(self.write(COST, "--priority prefer --dry-run"), action="dry-run")
        self.assertEqual(self.volume.path.read_bytes(), before)

    def test_a_size_that_the_search_chose_is_kept_on_a_day_with_another_speed(self):
        actions = []
        for factor in (1, 1.2, 0.85, 1.1, 2.5):
            document = json.loads(BOARD.read_text())
            for model in document["models"]:
                model["work_ms"] /= factor
                model["fixed_ms"] /= factor
            profile = self.file("profile", json.dumps(document))
            options = "--mem 24M --min-mem 8M --target 900ms --allow-weak --profile"
            result = self.write(options, profile)
            actions.append(result["action"])
            self.assertEqual(self.volume.cost(0)[1:3], (result["memory_kib"], result["t_cost"]))
        self.assertEqual(actions, ["written", "unchanged", "unchanged", "unchanged", "written"])

    def test_add_key_says_when_the_volume_becomes_weaker(self):
        self.volume = Volume.format(self.dir / "image", SLOW)
        self.write(COST, command="add-key", says="volume becomes weaker: the new keyslot costs")
        self.write(COST, command="add-key", stdin=b"old\n\n", says="new passphrase is empty")
        done = self.kdfcal("add-key", self.volume.path, COST, stdin=b"old\nthird\n")
        self.assertNotIn("becomes weaker", done.stderr)

    def test_a_cipher_that_the_machine_lacks_is_no_full_area(self):
        self.volume.edit(lambda m: m["segments"]["0"].update(encryption="khazad-xts-plain64"))
        said = self.refused(4, "cipher khazad-xts-plain64", COST, command="add-key")
        self.assertNotRegex(said, "full|remove-key")
        self.write(COST)

    def test_each_lack_of_room_has_its_own_words(self):
        self.volume.add_token("filler", [], text="x" * 11000)
        self.refused(4, "the metadata area is full", COST)
        self.volume = Volume.format(self.dir / "image")
        self.volume.edit(
            lambda m: m.update(tokens={n: {"type": "t", "keyslots": []} for n in range(32)})
        )
        self.refused(4, "all tokens are in use", COST)

    def test_echo_stays_off_between_the_passphrases(self):
        self.volume = Volume.format(self.dir / "image", SLOW)
        with Terminal("add-key", self.volume.path, COST) as terminal:

            def is_asked_again():
                self.assertFalse(terminal.echoes())
                return b"Verify passphrase" in terminal.read()

            terminal.answer(b"Enter passphrase for", b"old\n")
            os.write(terminal.master, b"typed ahead\n")
            wait_until(is_asked_again)
            os.write(terminal.master, b"typed ahead\n")
            terminal.expect(b"[y/N]")
            self.assertTrue(terminal.echoes())
            self.assertNotIn(b"typed ahead", terminal.screen)


if __name__ == "__main__":
    unittest.main()
