# SPDX-License-Identifier: GPL-2.0-or-later
"""remove-key: what it removes, what it refuses, and where its command is printed."""

import base64
import os
import random
import re
import shlex
import unittest

from harness import KDFCAL, Terminal, run
from images import initramfs
from volume import LUKS1, PBKDF2, Volume

from system import BINARY_KEY, IMAGE, SOUND, UUID, SystemCase

PROMPT = "would not open the volume at a passphrase prompt"


class RemovalCase(SystemCase):
    """Keyslot 0 is sound and opens with "old". Keyslot 1 is weak, and its passphrase forgotten."""

    def setUp(self):
        super().setUp()
        self.install_grub("2.12", opens=False)
        self.format(SOUND)
        self.volume.add_key(b"forgotten", PBKDF2)

    def remove(self, number, *options, **expected):
        return self.write(f"--key-slot {number}", *options, command="remove-key", **expected)

    def keeps(self, number, status, says, *options, stdin=b"old\n"):
        self.refused(status, says, f"-S {number}", *options, command="remove-key", stdin=stdin)

    def at_terminal(self, number, *options):
        terminal = Terminal("remove-key", self.volume.path, self.in_root, f"-S {number}", *options)
        self.addCleanup(terminal.__exit__)
        return terminal


class Removal(RemovalCase):
    def test_it_removes_only_that_keyslot_and_a_second_run_has_nothing_to_do(self):
        kept = self.volume.slots()[0]
        self.assert_has(self.remove(1), action="removed", keyslot=1, path=str(self.volume.path))
        self.assertEqual(self.volume.slots(), {0: kept})
        self.assertTrue(self.volume.opens(b"old") and not self.volume.opens(b"forgotten"))
        self.keeps(1, 0, "", stdin=b"")
        text = self.kdfcal("remove-key -S 1", self.volume.path).stdout
        self.assertIn("nothing to do", " ".join(text.split()))

    def test_luks1(self):
        self.volume = Volume.format(self.root / "disk", PBKDF2, layout=LUKS1)
        self.volume.add_key(b"forgotten", PBKDF2)
        self.keeps(8, 4, "only the keyslots 0 to 7")
        self.remove(1)
        self.assertEqual(self.volume.iterations(), {0: 1000})
        self.assertTrue(self.volume.opens(b"old"))

    def test_a_terminal_sees_now_and_after_and_is_asked(self):
        for answer, status, left in [(b"\n", 1, [0, 1]), (b"y\n", 0, [0])]:
            terminal = self.at_terminal(1)
            terminal.answer(b"remaining passphrase", b"old\n")
            terminal.answer(b"[y/N]", answer)
            self.assertEqual(terminal.finish(), status)
            self.assertRegex(terminal.screen, rb"(?s)0 +yours +stays.*1 +not given +goes")
            self.assertEqual(list(self.volume.slots()), left)

    def test_a_dry_run_and_a_backup(self):
        self.keeps(1, 0, "1 not given goes", "--dry-run --format json")
        self.remove(1, "--header-backup-file", self.dir / "backup")
        self.assertTrue(Volume(self.dir / "backup").opens(b"forgotten"))

    def test_the_mark_of_a_random_key_goes_with_it(self):
        key = self.file("key", os.urandom(64))
        self.write("--random-key --new-keyfile", key, command="add-key")
        self.remove(2)
        self.assertEqual(self.volume.metadata()["tokens"], {})

    def test_a_damaged_copy_is_repaired_and_no_removal_is_claimed(self):
        with self.volume.path.open("r+b") as image:
            image.seek(20480)
            image.write(bytes(4096))
        self.assert_has(self.remove(7), action="written")
        self.assert_has(self.remove(7), action="unchanged")

    def test_a_weak_keyslot_that_stays_is_named(self):
        self.remove(0, stdin=b"forgotten", says="Keyslot 1 stays, and is weak")

    def test_an_unbound_keyslot_can_go_but_authorises_nothing(self):
        self.volume.cryptsetup("luksAddKey -q --unbound -s 256", PBKDF2, stdin=b"unbound")
        self.keeps(1, 2, "opens none", stdin=b"unbound")
        self.remove(2, says="not the volume's")
        self.assertEqual(list(self.volume.slots()), [0, 1])


class Refusals(RemovalCase):
    def test_it_needs_a_number_and_the_key_of_another_keyslot(self):
        self.refused(1, "needs --key-slot", command="remove-key")
        self.keeps(1, 1, "--mem does not apply", "--mem 1G")
        self.keeps(1, 2, "opens none of the keyslots that would remain", stdin=b"wrong")
        self.keeps(1, 2, "the very one that would be removed", stdin=b"forgotten")

    def test_a_backup_whose_keys_are_damaged(self):
        image = bytearray(self.volume.path.read_bytes()[: 1 << 20])
        image[32768:36864] = bytes(4096)
        self.keeps(1, 1, "never overwritten", "--header-backup-file", self.file("backup", image))

    def test_the_last_keyslot(self):
        self.remove(1)
        self.keeps(0, 4, "no keyslot would be left")

    def test_the_last_that_the_boot_tries(self):
        self.volume.cryptsetup("config --key-slot 0 --priority ignore")
        self.keeps(1, 1, "the last one that the initramfs can use")

    def test_the_last_that_fits_in_memory(self):
        self.volume.cryptsetup("config --key-slot 1 --priority prefer")
        self.keeps(1, 1, "the last one", "--unlock-mem 20M")

    def test_the_last_that_grub_opens_whatever_an_option_says(self):
        self.install_grub("2.12")
        for options in ("", "--unlocker host"):
            self.keeps(1, 1, "the last one that GRUB 2.12 can use", options)
        self.install_grub("2.14")
        self.remove(1)

    def test_an_unknown_grub_is_asked_about(self):
        self.put("etc/fstab", "/dev/mapper/root / ext4\n")
        self.keeps(1, 1, "add --unlocker host")
        self.keeps(1, 1, "the last one that GRUB", "--unlocker grub")
        terminal = self.at_terminal(1)
        terminal.answer(b"remaining passphrase", b"old\n")
        terminal.answer(b"[y/n]", b"y\n")
        self.assertEqual(terminal.finish(), 1)
        self.remove(1, "--unlocker host")

    def test_the_last_that_a_person_can_type_for(self):
        self.format(SOUND)
        key = self.file("key", BINARY_KEY)
        self.volume.cryptsetup("luksAddKey -q -d -", PBKDF2, after=key, stdin=b"old")
        self.keeps(0, 1, "able to type", "--key-file", key)
        self.put("etc/crypttab", "")
        self.remove(0, "--key-file", key, says="Only a key file was tried")

    def test_a_recovery_key_counts_once_it_has_been_typed(self):
        self.volume.add_token("systemd-recovery", [0])
        self.remove(1)

    def test_the_keyslot_that_the_crypttab_names(self):
        for first in ("", "other /disk none key-slot=0\n"):
            self.put("etc/crypttab", f"{first}root /disk none key-slot=1\n")
            self.keeps(1, 1, "says key-slot=1", stdin=b"")

    def test_the_boots_key(self):
        key = self.add_key_file()
        self.keeps(2, 1, "with the key file /etc/keys/root.key", stdin=b"")
        self.put(IMAGE, initramfs({"etc/keys/root.key": BINARY_KEY}))
        self.remove(1, "--key-file", key, says="Only a key file was tried")

    def test_a_tokens_keyslot_names_the_tool(self):
        image = self.volume.path.read_bytes()
        tools = {
            "systemd-tpm2": "systemd-cryptenroll --wipe-slot=1",
            "clevis": "clevis luks unbind",
            "example": "cryptsetup token remove",
        }
        for kind, tool in tools.items():
            self.volume.path.write_bytes(image)
            self.volume.add_token(kind, [1])
            self.keeps(1, 4, tool, stdin=b"")


class Doubts(RemovalCase):
    def test_a_key_that_cannot_be_seen_stops_a_script(self):
        for rest in ("/key:/dev/sdb1", "/missing.key", "none keyscript=/bin/fetch"):
            self.put("etc/crypttab", f"root /disk {rest}\n")
            self.keeps(1, 1, "cannot see")
        self.put("etc/crypttab", "root /disk none keyscript=/bin/fetch,key-slot=0\n")
        self.remove(1)

    def test_so_does_a_key_of_grubs_or_an_image_that_cannot_be_read(self):
        self.install_grub("2.14")
        self.put("boot/grub/grub.cfg", f"cryptomount -u {UUID} -k (hd0,1)/key\n")
        self.keeps(1, 1, "GRUB has a key")
        self.install_grub("2.12", opens=False)
        self.put("boot/initrd.img", b"\x89LZO")
        self.keeps(1, 1, "may have any key")

    def test_a_key_file_does_not_prove_that_anybody_can_answer_the_boots_prompt(self):
        key = self.file("key", BINARY_KEY)
        self.volume.cryptsetup("luksAddKey -q -d -", PBKDF2, after=key, stdin=b"old")
        self.keeps(0, 1, PROMPT, "--key-file", key)
        self.volume.add_key(b"sealed", PBKDF2)
        self.volume.add_token("systemd-tpm2", [3])
        self.keeps(0, 1, PROMPT, "--key-file", key)

    def test_nor_does_random_text_from_a_pipe(self):
        key = base64.b64encode(random.Random(1).randbytes(48))
        self.volume.add_key(key, PBKDF2)
        self.keeps(0, 1, PROMPT, stdin=key)

    def test_nor_a_key_file_that_the_initramfs_lacks(self):
        key = self.add_key_file()
        table = {"etc/crypttab": (self.root / "etc/crypttab").read_bytes()}
        self.put(IMAGE, initramfs(table))
        self.keeps(0, 1, "the boot may need keyslot 0", "--key-file", key)

    def test_nor_a_passphrase_that_no_usual_unlock_tries(self):
        self.put("etc/crypttab", "")
        self.volume.add_key(b"third", SOUND)
        self.volume.cryptsetup("config --key-slot 0 --priority ignore")
        self.keeps(1, 1, PROMPT, "--unlocker host")

    def test_a_terminal_is_warned_and_decides(self):
        self.put("etc/crypttab", "root /disk none keyscript=/bin/fetch\n")
        terminal = self.at_terminal(1)
        terminal.answer(b"remaining passphrase", b"old\n")
        terminal.expect(b"Warning: the boot may need keyslot 1")
        terminal.answer(b"[y/N]", b"y\n")
        self.assertEqual((terminal.finish(), list(self.volume.slots())), (0, [0]))


class PrintedCommand(RemovalCase):
    def paste_from(self, text):
        (command,) = re.findall(r"^      (kdfcal remove-key (?:.*\\\n)*.*)", text, re.MULTILINE)
        words = map(os.fsencode, shlex.split(command.replace("\\\n", ""))[1:])
        done = run(KDFCAL, *words, stdin=b"old")
        self.assertEqual((done.returncode, list(self.volume.slots())), (0, [0]), done.stderr)
        self.audit("--no-measure", status=0)

    def test_of_an_audit(self):
        self.paste_from(self.kdfcal("audit --system --no-measure", self.in_root, status=8).stdout)

    def test_of_an_upgrade(self):
        self.put("etc/fstab", "/dev/mapper/root / ext4\n")
        options = self.in_root, self.board(), "--mem 12M --t-cost 4 --unlocker host"
        self.paste_from(self.kdfcal("upgrade", *options, stdin=b"old", status=8).stdout)

    def test_there_is_none_for_the_only_passphrase_or_the_boots_key(self):
        findings = self.audit("--no-measure")["findings"]
        self.assertTrue(findings and all(finding["removal"] for finding in findings))
        self.format(PBKDF2)
        self.add_key_file()
        self.assertEqual({finding["removal"] for finding in self.audit()["findings"]}, {None})


if __name__ == "__main__":
    unittest.main()
