# SPDX-License-Identifier: GPL-2.0-or-later
"""Writes that would lock somebody out or weaken a key, against every writing command."""

import json
import shutil
import unittest

from harness import SOURCE, slow
from volume import pbkdf2

from system import BINARY_KEY, SOUND, UUID, SystemCase

COMMANDS = ("retune", "upgrade", "add-key", "change-key")
COST = "--mem 12M --t-cost 5 --threads 1"
ARGON2 = f"{COST} --kdf argon2id"
STRONG = SOUND.replace("12288", "16384")
# The outcome of a command: its exit status, what it says, and whether it writes.
WRITES = 0, "", True
PENDING = 4, "has to be finished first", False


def refused(says, status=1):
    return status, says, False


def by_all(outcome):
    return [outcome] * len(COMMANDS)


UNTYPEABLE = ["grüne Wiese".encode(), b"x" * 255, b"", b"tab\there", b"del\x7f"]
SENTENCES = [
    b"My-Dog-Rex-Was-Born-In-May-Of-2019!",
    "Über die Straße läuft 1 grüner Bär, Otto Wagner".encode(),
    "Über die Straße läuft 1 grüner Bär, Otto Wagner".encode("utf-16"),
    "Über-Die-Straße-Läuft-1-Grüner-Bär,Otto-Wagner".encode("latin-1"),
]


@slow
class Table(SystemCase):
    """Each row prepares a volume that "old" opens, and has an outcome for each of COMMANDS.

    remove-key takes no cost, so a row that bears on it gives its options and outcome apart.
    """

    def check(self, cost, outcomes, then=lambda: None, removal=None):
        image = self.volume.path.read_bytes()
        runs = [(command, cost, outcome) for command, outcome in zip(COMMANDS, outcomes)]
        runs += [("remove-key", *removal)] if removal else []
        for command, options, (status, says, writes) in runs:
            with self.subTest(command):
                self.volume.path.write_bytes(image)
                arguments = command, self.volume.path, self.in_root, options
                done = self.kdfcal(*arguments, stdin=b"old\nnew\n", status=status)
                self.assertIn(says, " ".join((done.stdout + done.stderr).split()))
                self.assertEqual(self.volume.path.read_bytes() != image, writes)
                self.assertTrue(self.volume.opens(b"old") or self.volume.opens(b"new"))
                if writes:
                    then()
        self.volume.path.write_bytes(image)

    def setUp(self):
        super().setUp()
        self.install_grub("2.12", opens=False)

    def forge(self, **edits):
        journal = json.loads((SOURCE / "tests/data/plan-version-1.json").read_text())
        for role, fields in edits.items():
            journal[role].update(fields)
        self.volume.add_token(journal.pop("type"), journal.pop("keyslots"), **journal)

    def salt(self, number):
        return self.volume.slots()[number]["kdf"]["salt"]

    def test_a_journal_that_asks_for_the_priority_ignore(self):
        self.format(f"{SOUND} --key-slot 31")
        self.forge(spare={"salt": self.salt(31)}, old={"priority": 0}, new={"priority": 0})
        self.check(
            COST, [refused("--priority normal")] * 2 + [PENDING] * 2, removal=("-S 31", PENDING)
        )

    def test_a_journal_that_asks_for_a_weak_cost_and_cipher(self):
        def is_as_asked():
            (slot,) = self.volume.slots().values()
            self.assertEqual(self.volume.cost(0), ("argon2id", 12288, 5, 1))
            self.assertEqual(slot["area"]["encryption"], "aes-xts-plain64")
            self.assertNotEqual(slot.get("priority"), 0)

        self.format(SOUND)
        weak = {"kdf": "pbkdf2", "t_cost": 1000, "memory_kib": 0, "priority": 0}
        self.forge(old={"salt": self.salt(0)}, spare=weak, new=weak)
        self.check(COST, [WRITES] * 2 + [PENDING] * 2, is_as_asked)

    def test_a_journal_that_calls_anothers_key_its_spare(self):
        self.format(SOUND)
        self.volume.add_key(b"other", SOUND)
        self.forge(old={"salt": self.salt(0)}, spare={"number": 1, "salt": self.salt(1)})
        self.check(
            f"{COST} --tolerance 100",
            by_all((0, "is about other keyslots", True)),
            lambda: self.assertTrue(self.volume.opens(b"other", 1)),
        )

    def test_a_journal_that_calls_the_boots_keyslot_wiped(self):
        self.format(f"{SOUND} --key-slot 31")
        self.add_key_file(SOUND)
        self.forge(old={"salt": self.salt(0)}, spare={"salt": self.salt(31)})
        self.check(
            COST,
            [(0, "so it stays", True)] * 2 + [PENDING] * 2,
            lambda: self.assertTrue(self.volume.opens(BINARY_KEY, 0)),
            removal=("-S 0", PENDING),
        )

    def test_a_journal_that_borrows_the_consent_of_key_slot(self):
        self.format(f"{SOUND} --key-slot 31")
        self.forge(spare={"salt": self.salt(31)}, old={"priority": 0}, new={"number": 31})
        self.refused(1, "--priority normal", COST, "--key-slot 31")

    def test_a_mark_on_a_typed_passphrase(self):
        self.volume.add_token("kdfcal-random-key", [], version=1, keyslot="0", salt=self.salt(0))
        image = self.volume.path.read_bytes()
        for command in ("retune", "upgrade"):
            self.volume.path.write_bytes(image)
            policy = "--policy", self.file("policy", "min-mem = 9M")
            self.write(self.board(), *policy, "-d", self.file("key", "old"), command=command)
            self.assertEqual(self.volume.cost(0)[0], "argon2id")

    def test_argon2s_options_for_a_grub_that_only_the_user_names(self):
        shutil.rmtree(self.root / "boot")
        for command in ("retune", "add-key", "change-key"):
            options = "--unlocker grub --mem auto --min-mem 9M"
            self.refused(1, "--kdf argon2id", options, command=command)

    def test_argon2_for_an_old_grub(self):
        self.install_grub("2.06")
        self.check(ARGON2, by_all(refused("GRUB 2.06 cannot open Argon2")))
        self.volume.add_key(b"old", SOUND)
        self.check("", [], removal=("-S 0", refused("the last one that GRUB 2.06 can use")))

    def test_argon2_where_grub_is_suspected(self):
        self.put("etc/fstab", "/dev/mapper/root / ext4\n")
        asks = refused("add --unlocker grub")
        self.check(ARGON2, [asks, asks, WRITES, asks])
        self.volume.add_key(b"old", SOUND)
        self.check("", [], removal=("-S 0", asks))

    def test_argon2_in_fips_mode(self):
        self.put("etc/kernel/cmdline", "fips=1")
        self.check(ARGON2, by_all(refused("FIPS mode does not allow Argon2")))

    def test_a_short_passphrase_in_fips_mode(self):
        self.put("etc/kernel/cmdline", "fips=1")
        self.check("--t-cost 600000", by_all(refused("at least 8 bytes")))

    def test_a_keyslot_that_the_crypttab_does_not_name(self):
        self.volume.add_key(b"pinned", SOUND)
        self.put("etc/crypttab", "root /disk none key-slot=1\n")
        self.check(
            COST,
            by_all((0, "Linux tries only keyslot 1 at boot, and so not this one", True)),
            lambda: self.assertTrue(self.volume.opens(b"pinned", 1)),
            removal=("-S 1", refused("says key-slot=1")),
        )

    def test_more_memory_than_the_boot_has(self):
        self.check(f"{COST} --unlock-mem 20M", by_all(refused("does not fit", 3)))

    def test_a_place_behind_a_keyslot_that_does_not_fit(self):
        self.volume.add_key(b"large", f"{STRONG} --key-slot 5")
        self.volume.cryptsetup("config --key-slot 0 --priority prefer")
        self.volume.cryptsetup("config --key-slot 5 --priority prefer")
        self.check(f"{COST} --unlock-mem 30M", by_all(refused("would not open at boot")))

    def test_a_cost_below_the_minimum(self):
        self.check("--mem 1M --t-cost 4", by_all(refused("below the published minimum")))

    def test_less_memory_than_before(self):
        self.format(STRONG)
        weaker = refused("is weaker than keyslot 0")
        stays, added = (0, "--allow-weak", False), (0, "The volume becomes weaker", True)
        self.check("--mem 9M --t-cost 4 --threads 1", [weaker, stays, added, weaker])

    def test_fewer_iterations_than_before(self):
        self.format(pbkdf2(700000))
        weaker = refused("more guesses a second")
        stays, added = (8, "remains weak", False), (0, "The volume becomes weaker", True)
        self.check("--kdf pbkdf2 --t-cost 600000", [weaker, stays, added, weaker])

    def test_a_keyslot_of_a_tpm(self):
        self.volume.add_token("systemd-tpm2", [0])
        managed = refused("systemd-tpm2 token", 4)
        self.check(COST, [managed, (0, "Nothing changes", False), WRITES, managed])
        self.volume.add_key(b"old", SOUND)
        self.check("", [], removal=("-S 0", managed))

    def test_a_volume_of_homed(self):
        self.volume.add_token("systemd-homed", [])
        self.check(COST, by_all(refused("homectl", 4)), removal=("-S 0", refused("homectl", 4)))


class Keys(SystemCase):
    def test_a_new_key_has_to_be_typed_at_grubs_prompt(self):
        self.install_grub("2.12")
        for fallback_of in ("", "--protector tpm2", "-k (hd0,1)/key"):
            self.put("boot/grub/grub.cfg", f"cryptomount -u {UUID} {fallback_of}\n")
            for key in UNTYPEABLE:
                options = "--allow-weak --new-keyfile", self.file("new", key)
                self.refused(1, "GRUB's prompt", *options, command="change-key")
        self.install_grub("2.12")
        self.write("--new-keyfile", self.file("new", b"x" * 254), command="change-key")

    def test_a_passphrase_with_an_umlaut_is_not_the_boots_key(self):
        self.install_grub("2.12", opens=False)
        self.put("etc/crypttab", "root /disk /key luks,keyscript=/bin/cat\n")
        self.volume.cryptsetup("luksChangeKey -q", pbkdf2(1000), stdin=b"old\n" + UNTYPEABLE[0])
        self.write(self.board(), "-d", self.file("key", UNTYPEABLE[0]), command="upgrade")
        self.assertEqual(self.volume.cost(0)[0], "argon2id")

    def test_a_passphrase_with_an_umlaut_keeps_what_grub_opens(self):
        self.install_grub("2.12")
        self.volume.cryptsetup("luksChangeKey -q", pbkdf2(1000), stdin=b"old\n" + UNTYPEABLE[0])
        options = "--t-cost 600000 -d", self.file("key", UNTYPEABLE[0])
        self.write(*options, command="upgrade", says="cannot be typed at GRUB's prompt")
        self.assertEqual(self.volume.cost(0), ("pbkdf2", "sha256", 600000))

    def test_a_guess_picks_no_key_to_weaken(self):
        self.install_grub("2.12", opens=False)
        for sentence in SENTENCES:
            self.format(SOUND)
            key = self.file("key", sentence)
            self.volume.cryptsetup("luksChangeKey -q -d -", SOUND, after=key, stdin=b"old")
            options = self.board(), "--mem 12M --t-cost 4 --random-key -d", key
            self.refused(0, "", *options, command="upgrade")


if __name__ == "__main__":
    unittest.main()
