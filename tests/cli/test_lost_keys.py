# SPDX-License-Identifier: GPL-2.0-or-later
"""Ways in which a write could lose or weaken a key, and still exit 0."""

import json
import os
import random
import re
import shlex
import signal
import unittest

from crashes import CrashCase
from harness import KDFCAL, process_stat, run, wait_until
from images import initramfs
from volume import PBKDF2, Volume, argon2, pbkdf2

from system import IMAGE, SOUND, UNDISTURBED, UUID

COST = "--mem 9M --t-cost 4 --threads 1"
FIRST, SECOND = (random.Random(seed).randbytes(64) for seed in (1, 2))
UNKNOWN = "--allow-unknown-boot"


class KeyCase(CrashCase):
    def add_file(self, name, key, options=PBKDF2):
        path = self.put(name, key)
        self.volume.cryptsetup("luksAddKey -q -d -", options, after=path, stdin=b"old")
        return path

    def keeps_key(self, says, *options, status=1, stdin=b"old\nnew\n"):
        self.refused(status, says, *options, command="change-key", stdin=stdin)


class Interrupted(KeyCase):
    def test_two_keys_of_the_boot_are_not_taken_for_one(self):
        first = self.add_file("first.key", FIRST)
        self.put("etc/crypttab", "root /disk /first.key\nagain /disk /second.key\n")
        self.kill_once(lambda: set(self.volume.slots()) == {0, 31}, "retune", COST, "-d", first)
        self.add_file("second.key", SECOND, argon2(9))
        self.kdfcal("upgrade", self.in_root, self.on_board, COST, stdin=b"old", status=8)
        self.assertTrue(self.volume.opens(FIRST) and self.volume.opens(SECOND, 1))

    def test_the_only_free_keyslot_of_luks1_is_a_spare(self):
        self.format_luks1(f"{PBKDF2} --key-slot 5")
        for number in (1, 2, 3, 4, 6, 7):
            self.volume.add_key(b"other", f"{PBKDF2} --key-slot {number}")
        self.put("etc/crypttab", "root /disk none key-slot=5\n")
        options = "--t-cost 2000 --allow-weak"
        self.kill_once(lambda: 5 not in self.volume.iterations(), "retune", options)
        self.assert_has(self.write(options), action="resumed", keyslot=5)
        self.assertTrue(self.volume.opens(b"old", 5) and 0 not in self.volume.iterations())

    def test_no_removal_makes_the_second_run_disown_its_spare(self):
        self.format_luks1()
        for number in (1, 2, 3, 4, 6, 7):
            self.volume.add_key(b"other", f"{PBKDF2} --key-slot {number}")
        options = "--t-cost 2000 --allow-weak"
        self.kill_once(lambda: 5 in self.volume.iterations(), "retune", options)
        self.refused(4, "has to be finished first", "-S 7", command="remove-key", stdin=b"other")
        image = self.volume.path.read_bytes()
        self.write("-S 1", command="remove-key", stdin=b"other")
        self.assert_has(self.write(options), action="resumed")
        self.assertNotIn(5, self.volume.iterations())
        self.volume.path.write_bytes(image)
        self.volume.cryptsetup("luksKillSlot -d -", after="7", stdin=b"old")
        self.write(options, says="It names keyslot 5 as its spare")

    def test_a_mistyped_old_key_does_not_get_past_the_guard(self):
        self.volume.add_key(b"other", PBKDF2)
        options = UNKNOWN, "--new-keyfile", self.file("new", FIRST)
        self.kill_once(self.is_spare_recorded, "change-key", *options)
        self.write("-S 1", command="remove-key")
        for old in b"old\n", b"typo\n":
            self.keeps_key("cannot be typed", *options, stdin=old)

    def is_spare_recorded(self):
        return any(token["spare"]["salt"] for token in self.volume.metadata()["tokens"].values())

    def test_an_error_under_key_slot_warns_against_a_reboot(self):
        self.format_luks1()
        self.put("etc/crypttab", "root /disk none key-slot=0\n")
        image, arguments = self.volume.path.read_bytes(), (self.volume.path, self.in_root)
        for at in range(1, 200):
            self.volume.path.write_bytes(image)
            env = self.faulty("error", at)
            done = run(KDFCAL, "change-key", *arguments, stdin=b"old\nnew\n", env=env)
            if 0 not in self.volume.iterations():
                break
        self.assertIn("Do not reboot before that", " ".join(done.stderr.split()))

    def test_another_change_to_the_same_key_does_not_finish_the_first(self):
        self.volume.add_key(b"other", PBKDF2)
        for _ in self.crashes("change-key", stdin=b"old\nnew\n"):
            if 31 in self.volume.slots():
                self.keeps_key("has to be finished first", status=4, stdin=b"other\nnew\n")

    def test_two_crashes_at_different_costs_keep_the_priority(self):
        self.volume.cryptsetup("config --key-slot 0 --priority prefer")
        first, second = (f"--kdf pbkdf2 --t-cost {n}000 --allow-weak" for n in (3, 2))
        self.kill_once(
            lambda: 0 in self.volume.slots() and self.volume.cost(0)[2] == 3000, "retune", first
        )
        self.kill_once(
            lambda: '"t_cost": 2000' in json.dumps(self.volume.metadata()), "retune", second
        )
        self.write(second)
        self.assertEqual(self.volume.slots()[0].get("priority"), 2)

    def test_an_older_backup_is_not_taken_for_that_of_a_removal(self):
        for key in (b"removed", b"forgotten"):
            self.volume.add_key(key, PBKDF2)
        backup = self.dir / "backup"
        self.write("-S 1 --header-backup-file", backup, command="remove-key")
        options = "-S 2 --header-backup-file", backup
        self.refused(1, "never overwritten", *options, command="remove-key")


class Derivations(KeyCase):
    def test_luks1_keeps_a_key_that_cryptsetup_adds_meanwhile(self):
        key, new, statuses = self.file("key", "old"), self.file("new", "new"), set()
        for command in ("retune", f"add-key --new-keyfile {new}"):
            arguments = command, "--t-cost 2000 --allow-weak -q -d", key, self.volume.path
            for at in range(1, 6 if command == "retune" else 4):
                self.format_luks1()
                self.volume.add_key(b"other", PBKDF2)
                env = {**os.environ, **self.faulty("stop-deriving", at)}
                process = self.start(*arguments, self.in_root, env=env)
                wait_until(lambda pid=process.pid: process_stat(pid)[0] == "T")
                self.volume.add_key(b"theirs", PBKDF2, existing=b"other")
                process.send_signal(signal.SIGCONT)
                statuses.add(process.wait())
                self.assertTrue(self.volume.opens(b"theirs") and self.volume.opens(b"old"), at)
        self.assertEqual(statuses - {0}, {5})

    def test_the_keyslot_of_key_slot_opens_during_every_derivation(self):
        self.put("etc/crypttab", "root /disk none key-slot=0\n")
        commands = "retune", "change-key", f"upgrade {self.on_board}"
        for make, cost in ((self.format, COST), (self.format_luks1, "--t-cost 2000 --allow-weak")):
            for command in commands:
                make(PBKDF2)
                faults = self.crashes(command, cost, kind="kill-deriving", stdin=b"old\nnew\n")
                opens = [any(self.volume.opens(k, 0) for k in (b"old", b"new")) for _ in faults]
                self.assertTrue(len(opens) >= 5 and all(opens), (command, opens))

    def test_without_room_for_that_it_is_refused(self):
        self.put("etc/crypttab", "root /disk none key-slot=0\n")
        for _ in range(4):
            self.volume.add_key(b"other", PBKDF2)
        self.refused(4, "key-slot=0", COST)
        self.put("etc/crypttab", "root /disk none\n")
        self.write(COST, "--priority normal")


class WaysIn(KeyCase):
    def test_the_only_passphrase_does_not_become_what_no_prompt_takes(self):
        for key in (FIRST, b"new\n", b"new\r\n"):
            for options in ("", UNKNOWN):
                self.keeps_key("prompt", options, "--new-keyfile", self.file("new", key))
        self.keeps_key("prompt", stdin=b"old\nnew\r\n")
        self.put("etc/crypttab", "")
        self.write("--new-keyfile", self.file("new", FIRST), command="change-key")
        self.assertTrue(self.volume.opens(FIRST, 0))

    def test_a_line_that_no_keyboard_gives_is_a_doubt(self):
        short = bytes.fromhex("9f41c3e0a7882bd1e49a55b0c7f1803d")
        for key in (short, b"\xef\xbb\xbfnew", b"ne\x7fw", b"a\tb c"):
            self.keeps_key(UNKNOWN, "--allow-weak --new-keyfile", self.file("new", key))
        self.write(UNKNOWN, command="change-key", stdin=b"old\na\tb c\n")
        self.put(IMAGE, initramfs({"etc/vconsole.conf": "KEYMAP=de\n"}))
        self.write(command="change-key", stdin=b"a\tb c\n" + "grüne Wiese ".encode() * 25)

    def test_a_key_in_an_image_has_to_be_this_volumes_and_in_every_image(self):
        key = self.add_file("first.key", FIRST)
        self.volume.add_key(b"third", PBKDF2)
        self.put(IMAGE, initramfs({"first.key": FIRST}))
        self.refused(1, UNKNOWN, "-S 0 -d", key, command="remove-key")
        self.put("etc/crypttab", "root /disk /first.key\n")
        other = self.put("boot/initrd.img-2", initramfs())
        self.refused(1, UNKNOWN, "-S 0 -d", key, command="remove-key")
        other.write_bytes(initramfs({"first.key": FIRST}))
        self.write("-S 0 -d", key, command="remove-key")

    def test_a_key_file_inside_the_volume_is_no_way_in(self):
        key = self.add_file("crypto_keyfile.bin", FIRST)
        self.volume.add_key(b"third", PBKDF2)
        self.put("etc/crypttab", "")
        self.put("etc/kernel/cmdline", "cryptdevice=/disk:root")
        self.put(IMAGE, initramfs())
        self.refused(1, UNKNOWN, "-S 0 -d", key, command="remove-key")
        self.put(IMAGE, initramfs({"crypto_keyfile.bin": FIRST}))
        self.write("-S 0 -d", key, command="remove-key")

    def test_nor_is_one_inside_a_volume_that_is_opened_later(self):
        key = self.add_file("home/key", FIRST)
        self.volume.add_key(b"third", PBKDF2)
        (self.root / "etc/link").symlink_to("../home/key")
        self.put("etc/fstab", "/dev/sda2 / ext4\n/dev/mapper/home /home ext4\n")
        options = "--unlocker host -S 0 -d", key
        for path in ("/home/key", "/etc/link"):
            self.put("etc/crypttab", f"home /disk {path}\n")
            self.refused(1, UNKNOWN, *options, command="remove-key")
        self.put("etc/fstab", "/dev/sda2 / ext4\n/dev/mapper/home /srv ext4\n")
        self.write(*options, command="remove-key")

    def test_a_key_that_cannot_be_seen_is_a_doubt_for_both_commands(self):
        self.volume.add_key(b"other", PBKDF2)
        image = self.volume.path.read_bytes()
        for name, text in [
            ("etc/crypttab", "root /disk /k:LABEL=stick\n"),
            ("etc/crypttab", "root /disk none keyscript=/bin/fetch\n"),
            ("etc/kernel/cmdline", f"rd.luks.uuid={UUID} rd.luks.key=/k:/"),
            ("boot/grub/grub.cfg", f"cryptomount -u {UUID} -k (hd0,1)/k\n"),
            ("boot/grub/grub.cfg", f"cryptomount -u {UUID} -p $secret\n"),
        ]:
            self.put("etc/crypttab", "root /disk none\n")
            self.put("etc/kernel/cmdline", "")
            self.install_grub("2.12", opens="grub" in name)
            self.put(name, text)
            for command, options in (("change-key", ""), ("remove-key", "-S 1")):
                with self.subTest(text=text, command=command):
                    self.volume.path.write_bytes(image)
                    arguments = command, self.volume.path, self.in_root, options
                    error = self.json(*arguments, stdin=b"old\nnew\n", status=1)["error"]
                    self.assert_has(error, id="refused", option=UNKNOWN)
                    self.assertTrue(self.volume.path.read_bytes() == image)
                    self.write(options, UNKNOWN, command=command, says="cannot see")

    def test_a_prompt_is_no_way_in_where_the_boot_does_not_ask(self):
        self.volume.add_key(b"other", PBKDF2)
        image = self.volume.path.read_bytes()
        for option in ("headless", "headless=true"):
            self.put("etc/crypttab", f"root /disk none {option}\n")
            self.keeps_key("headless")
            self.refused(1, "headless", "-S 1", command="remove-key")
        self.write(UNKNOWN, command="change-key", says="headless")
        self.volume.path.write_bytes(image)
        self.put("etc/crypttab", "root /disk none headless=no\n")
        self.write("-S 1", command="remove-key")

    def test_such_a_boot_needs_no_passphrase_beside_its_token_but_a_rescue_does(self):
        self.volume.add_key(FIRST.hex().encode(), PBKDF2)
        self.volume.add_token("clevis", [1])
        self.put("etc/crypttab", "root /disk none headless\n")
        self.keeps_key("cannot be typed", "--new-keyfile", self.file("new", SECOND))
        self.write(command="change-key")

    def test_an_initramfs_may_have_its_own_copy_of_a_header(self):
        self.volume.add_key(b"other", PBKDF2)
        self.put("data", bytes(1 << 20))
        self.put("etc/crypttab", "root /data none header=/disk\n")
        self.keeps_key("its own copy of the header")
        self.refused(1, "its own copy of the header", "-S 1", command="remove-key")
        self.write(UNKNOWN, command="change-key", says="rebuild it afterwards")
        self.put("etc/crypttab", "home /data none header=/disk\n")
        self.write("--unlocker host", command="change-key", stdin=b"new\nnewer\n")

    def test_a_piped_line_is_no_key_file_even_where_no_boot_opens_the_volume(self):
        self.put("etc/crypttab", "")
        self.keeps_key("carriage return", stdin=b"old\nnew\r\n")
        self.write("--new-keyfile", self.file("new", b"new\r"), command="change-key")

    def test_what_an_editor_hides_in_a_new_key_is_named(self):
        self.keeps_key("byte-order mark", "--new-keyfile", self.file("new", b"\xef\xbb\xbfnew"))

    def test_two_keys_may_open_one_keyslot(self):
        self.volume.add_key(b"other", PBKDF2)
        self.volume.add_key(b"third", PBKDF2)
        # HMAC pads its key with zeros.
        self.put("etc/keys/root.key", b"old\0")
        self.put("etc/crypttab", "root /disk /etc/keys/root.key\n")
        self.write("-S 1", UNKNOWN, command="remove-key")
        self.assertFalse(self.volume.opens(b"other"))

    def test_a_token_that_stays_is_said_to_have_the_old_key(self):
        self.volume.add_token("luks2-keyring", [0], key_description="disk")
        done = self.kdfcal("retune", self.volume.path, self.in_root, COST, stdin=b"old\n")
        self.assertNotIn("luks2-keyring", done.stderr)
        self.write(command="change-key", says="its luks2-keyring token, but the key that this")

    def test_the_option_lifts_no_refusal_that_rests_on_knowledge(self):
        key = self.add_key_file()
        self.keeps_key("/etc/keys/root.key", UNKNOWN, "-d", key, stdin=b"new\n")
        self.refused(1, "/etc/keys/root.key", UNKNOWN, "-S 1", command="remove-key")

    def test_a_boot_that_is_not_understood_does_not_hold_a_typed_key(self):
        key = self.add_file("some file", FIRST)
        self.put(IMAGE, initramfs(program="bin/unknown"))
        self.keeps_key(UNKNOWN, "-d", key, "--random-key --new-keyfile", self.file("new", SECOND))
        self.write(command="change-key")


class Order(KeyCase):
    def test_under_grub_the_plan_names_the_command_that_restores_it(self):
        for version, old, other, new in [
            ("2.12", pbkdf2(400000), pbkdf2(400000), "--kdf pbkdf2 --t-cost 200000"),
            ("2.14", argon2(16), argon2(16), "--kdf argon2id --mem 8M --t-cost 5 --threads 1"),
        ]:
            self.format(old)
            self.add_key_file(other)
            self.install_grub(version)
            before = self.volume.cost(1)
            self.refused(1, "how to restore the order", new, "--allow-weak")
            options = new, "--allow-weak --priority normal"
            done = self.kdfcal("retune", self.volume.path, self.in_root, *options, stdin=b"old\n")
            self.assertEqual(list(self.volume.metadata()["keyslots"]), ["1", "0"])
            (command,) = re.findall(r"^ +kdfcal ((?:.*\\\n)*.*)", done.stderr, re.MULTILINE)
            self.kdfcal(*(word.encode() for word in shlex.split(command.replace("\\\n", ""))))
            self.assertEqual(list(self.volume.metadata()["keyslots"]), ["0", "1"])
            self.assertEqual(self.volume.cost(1), (*before[:2], before[2] + 1, *before[3:]))


class Disturbed(KeyCase):
    """The keyslot takes far longer than is asked for, by a profile that was disturbed or not."""

    def compare(self, *arguments, status):
        profile = json.loads((self.dir / "board.json").read_text())
        for causes, is_offered in ([], True), (["spread"], True), (["load"], False):
            for model in profile["models"]:
                model["disturbed_by"] = causes
            self.file("board.json", json.dumps(profile))
            options = self.volume.path, self.in_root, self.on_board
            done = self.kdfcal(*arguments, *options, stdin=b"old\n", status=status)
            said = done.stdout + done.stderr
            self.assertEqual(("--allow-weak" in said), is_offered, (arguments, said))
            self.assertTrue(is_offered or "disturb" in said, said)

    def test_no_advice_to_weaken_rests_on_it(self):
        self.format(argon2(8).replace("iterations 4", "iterations 100"))
        policy = "--policy", self.file("policy", "max-wait = 3s\nmax-mem = 8M\n")
        self.compare("audit --mem 8M --target 2s", status=8)
        self.compare("audit", *policy, status=8)
        self.compare("retune --mem 8M --threads 1 --target 2s", status=0)
        self.compare("retune", *policy, status=1)
        self.compare("upgrade --mem 8M --threads 1 --target 2s", status=0)
        self.compare("upgrade", *policy, status=8)


class Strength(KeyCase):
    def test_a_new_key_gets_no_weaker_keyslot_than_it_has(self):
        self.format(argon2(16))
        self.volume.add_key(b"guest", PBKDF2)
        says = "which has the new key too"
        self.keeps_key(says, stdin=b"guest\nold\n")
        for stdin in b"old\nold\n", b"guest\nold\n":
            self.refused(1, says, COST, "--priority prefer", command="add-key", stdin=stdin)
        self.write("--allow-weak", command="change-key", stdin=b"guest\nold\n")
        self.write(COST, "--priority prefer", command="add-key", stdin=b"old\nnew\n")

    def rate(self):
        device = self.json("audit --no-measure --fail-on error", self.volume.path)["devices"][0]
        return device["estimated_guesses_per_s"]

    def test_more_guesses_a_second_are_weaker_whatever_the_kdf(self):
        self.format(pbkdf2(4000000))
        self.refused(1, "more guesses a second", COST)
        self.format(f"{pbkdf2(600000)} --hash sha512")
        self.refused(1, "more guesses a second", "--kdf pbkdf2-sha256 --t-cost 600000")

    def test_a_default_cost_grows_and_one_that_was_asked_for_leaves_the_keyslot(self):
        self.format(pbkdf2(5000000))
        image, before = self.volume.path.read_bytes(), self.rate()
        self.refused(8, "", self.on_board, "--mem 8M --target 1s", command="upgrade")
        for command in ("retune", "upgrade"):
            self.volume.path.write_bytes(image)
            self.write(self.on_board, "--mem 8M --slowdown 2", UNDISTURBED, command=command)
            self.assertEqual(self.volume.cost(0)[:2], ("argon2id", 8192))
            self.assertLessEqual(self.rate(), before)

    def test_an_upgrade_takes_no_text_as_random(self):
        self.format(SOUND)
        self.add_key_file(SOUND, b"Tr4vel-Notes:Oslo/Bergen+Narvik_2019!")
        self.kdfcal("upgrade --random-key", self.in_root, self.on_board, stdin=b"old")
        self.assertEqual(self.volume.cost(1), ("argon2id", 12288, 4, 1))

    def test_text_does_not_inherit_the_cost_of_a_binary_key(self):
        for key in (FIRST, b"\x07" + FIRST[:15]):
            self.volume = Volume.format(self.root / "disk", PBKDF2, key)
            text = b"Tr4vel-Notes:Oslo/Bergen+Narvik_2019!"
            self.keeps_key("below the published", UNKNOWN, "-d", self.file("key", key), stdin=text)

    def test_a_key_that_anybody_has_needs_consent(self):
        for command in ("add-key", "change-key"):
            self.format(SOUND)
            for name, key in (("empty", ""), ("boot/unlock", "new"), ("boot/x.key", "newer")):
                options = "--mem 12M --t-cost 4 --threads 1 --new-keyfile", self.put(name, key)
                self.refused(1, "--allow-weak", *options, command=command)
            self.write(*options, "--allow-weak", command=command, says="lies in the clear")
            (self.root / "boot/x.key").unlink()
        self.refused(1, "--allow-weak", COST, command="add-key", stdin=b"newer\n\n")

    def test_naming_the_kdf_changes_no_other_part(self):
        self.format(SOUND.replace("argon2id", "argon2i"))
        self.write("--kdf argon2id --t-cost 5", command="change-key")
        self.assertEqual(self.volume.cost(0), ("argon2id", 12288, 5, 1))
        self.volume = Volume.format(self.root / "disk", f"{PBKDF2} --hash sha512")
        self.write("--kdf pbkdf2", command="change-key")
        self.assertEqual(self.volume.cost(0), ("pbkdf2", "sha512", 1000))


if __name__ == "__main__":
    unittest.main()
