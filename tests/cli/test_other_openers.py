# SPDX-License-Identifier: GPL-2.0-or-later
"""Systems other than Debian's, machines other than this one, and systemd's own rules."""

import platform
import re
import struct
import unittest
from pathlib import Path

from harness import installed, run
from images import initramfs
from volume import LUKS1, PBKDF2, SMALL, Volume

from system import BINARY_KEY, SOUND, UUID, SystemCase

GENERATOR = Path("/lib/systemd/system-generators/systemd-cryptsetup-generator")
COST = "--mem 12M --t-cost 5 --threads 1"


class PlainBoot(SystemCase):
    def setUp(self):
        super().setUp()
        self.install_grub("2.12", opens=False)

    def upgrade(self, *options, status=0):
        done = self.kdfcal("upgrade", self.in_root, *options, stdin=b"old", status=status)
        return " ".join((done.stdout + done.stderr).split())

    def key_files(self, *options, status=8):
        return {
            s["keyslot"]: s["key_file"] for s in self.audit(*options, status=status)["keyslots"]
        }


class Volumes(PlainBoot):
    def test_each_way_to_name_a_volume(self):
        self.put("etc/crypttab", "")
        for name, text in [
            ("etc/update-extlinux.conf", 'default_kernel_opts="cryptroot=/disk cryptdm=root"'),
            ("boot/extlinux.conf", "LABEL lts\n  APPEND cryptroot=/disk cryptdm=root\n"),
            ("etc/default/grub", 'GRUB_CMDLINE_LINUX="dolvm crypt_root=/disk"'),
            ("etc/conf.d/dmcrypt", "swap=s\nsource='/s'\n\ntarget=root # x\nsource='/disk'\n"),
        ]:
            with self.subTest(name):
                self.format(PBKDF2)
                path = self.put(name, text)
                self.assertEqual(self.audit("--no-measure")["name"], "root")
                self.upgrade(COST)
                self.assertEqual(self.volume.cost(0)[0], "argon2id")
                path.unlink()

    def test_a_root_that_nothing_explains_is_not_passed(self):
        self.put("etc/crypttab", "")
        for command in "audit --system", "upgrade":
            self.kdfcal(command, self.in_root, status=4, says="cannot tell whether a LUKS volume")
        self.put("etc/fstab", "/dev/sda2 / ext4\n")
        self.kdfcal("audit --system", self.in_root, says="its root lies on none")

    def test_two_lines_for_one_device_both_count(self):
        self.add_key_file()
        second = self.put("second", b"\xff" * 64)
        self.volume.cryptsetup("luksAddKey -q --key-file -", PBKDF2, after=second, stdin=b"old")
        self.put("etc/crypttab", "root /disk /etc/keys/root.key\nb /disk /second\n")
        self.assertEqual(self.key_files(), {0: None, 1: "/etc/keys/root.key", 2: "/second"})
        for name in "one", "two":
            Volume.format(self.root / name, PBKDF2, layout=SMALL)
        self.put("etc/crypttab", "root /disk none header=/one\nb /disk none header=/two\n")
        devices = self.json("audit --system --no-measure", self.in_root, status=8)["devices"]
        headers = [(device["name"], Path(device["header"]).name) for device in devices]
        self.assertEqual(headers, [("root", "one"), ("b", "two")])


class Keys(PlainBoot):
    def test_the_key_file_that_no_parameter_names(self):
        self.add_key_file().rename(self.root / "crypto_keyfile.bin")
        self.put("etc/crypttab", "")
        for line in "cryptdevice=/disk:root", "cryptroot=/disk cryptdm=root cryptkey":
            self.put("etc/kernel/cmdline", line)
            self.assertEqual(self.key_files(), {0: None, 1: "/crypto_keyfile.bin"})

    def test_beside_a_token_the_key_field_is_its_input(self):
        self.format(SOUND)
        self.put("blob", "sealed")
        for option in "tpm2-device=auto", "fido2-device=auto", "pkcs11-uri=auto":
            self.put("etc/crypttab", f"root /disk /blob {option}\n")
            self.audit(status=0)

    @installed("luksmeta")
    def test_clevis_on_luks1(self):
        Volume.format(self.volume.path, PBKDF2, layout=LUKS1)
        self.volume.add_key(b"of clevis", PBKDF2)
        for action in "init -f", f"save -s 1 -u {UUID}":
            done = run("luksmeta", action, "-d", self.volume.path, stdin=b"pin")
            self.assertEqual(done.returncode, 0, done.stderr)
        self.assertNotIn(1, {number for _, number in self.findings("--no-measure")})
        self.assertNotIn("convert --type", str(self.audit("--no-measure")["findings"]))
        self.assertNotIn("remove-key", self.upgrade(self.board(), status=8))
        self.assertEqual(self.volume.iterations(), {0: 1000, 1: 1000})
        self.assertEqual(run("luksmeta", "load -s 1 -d", self.volume.path).stdout, "pin")

    def test_heads_keeps_its_keyslot_and_has_to_be_resealed(self):
        key = self.file("key", BINARY_KEY)
        self.volume.cryptsetup("luksAddKey -q -d - -S 31", PBKDF2, after=key, stdin=b"old")
        self.put("boot/kexec_key_devices.txt", f"/dev/sdz2 {UUID}\n")
        self.assertEqual({number for _, number in self.findings("--no-measure")}, {0})
        plan = self.upgrade(COST, "--dry-run")
        self.assertIn("To reseal", plan)
        self.assertNotIn("remove-key", plan)
        self.write(COST, "--priority normal", says="To reseal")

    def test_no_retune_is_advised_for_a_key_that_anybody_can_read(self):
        self.add_key_file(key=b"typed")
        self.assertIn("'kdfcal retune' gives it more", self.upgrade(self.board(), status=8))
        self.put("boot/root.key", b"typed")
        self.put("etc/crypttab", "root /disk /boot/root.key luks\n")
        self.assertRegex(self.upgrade(self.board(), status=8), r"get slower\. (?!'kdfcal retune')")

    def test_no_advice_removes_an_unknown_key_unwarned(self):
        self.volume.add_key(b"unknown", PBKDF2)
        self.assertRegex(self.upgrade(COST, status=8), "kdfcal remove-key .* --key-slot")

    def test_booster_may_hold_two_keyslots_in_memory(self):
        self.format(SOUND)
        self.volume.add_key(b"other", SOUND)
        self.audit("--no-measure --unlock-mem 34M", status=0)
        self.put("boot/any", initramfs(program="etc/booster.init.yaml"))
        self.assertIn(("too-large", 0), self.findings("--no-measure --unlock-mem 34M"))


class Architecture(PlainBoot):
    def test_no_memory_size_comes_from_another_kind_of_machine(self):
        machine = 62 if platform.machine() == "aarch64" else 183
        self.put("bin/sh", b"\x7fELF\2\1".ljust(18, b"\0") + struct.pack("<H", machine))
        for command in "upgrade", "retune":
            self.refused(1, "", "--target 1s", command=command)
        self.assertIn("--unlock-mem", self.upgrade(status=1))
        self.kdfcal("--mem auto", self.in_root, status=1, says="cannot be taken from this machine")
        for size in "--mem 12M", "--unlock-mem 64M":
            text = self.upgrade(size, "--dry-run --target 300ms --allow-disturbed --allow-slower")
            self.assertIn("the times and the threads are this machine's", text)
        self.assertNotIn("this machine's", self.upgrade(self.board()))


class Systemd(PlainBoot):
    def pinned_by_kdfcal(self):
        audit = "audit --no-measure", self.in_root, self.volume.path
        keyslots = self.json(*audit, status=8)["devices"][0]["keyslots"]
        opening = [slot["keyslot"] for slot in keyslots if slot["opens"]]
        return opening[0] if len(opening) == 1 else None

    def pinned_by_systemd(self, cmdline):
        units = self.dir / f"units{len(list(self.dir.iterdir()))}"
        units.mkdir()
        settings = {"SYSTEMD_IN_INITRD": "1", "SYSTEMD_PROC_CMDLINE": cmdline}
        settings["SYSTEMD_CRYPTTAB"] = str(self.root / "etc/crypttab")
        self.assertEqual(run(GENERATOR, units, units, units, env=settings).returncode, 0)
        (unit,) = units.glob("systemd-cryptsetup@*.service")
        numbers = re.findall(r"key-slot=(\d)", unit.read_text())
        return int(numbers[-1]) if numbers else None

    @unittest.skipUnless(GENERATOR.exists(), "needs systemd")
    def test_options_merge_as_in_its_generator(self):
        for key in b"one", b"two":
            self.volume.add_key(key, PBKDF2)
        own, shared = f"rd.luks.options={UUID}=", "rd.luks.options="
        for table in None, "luks", "key-slot=1":
            self.put("etc/crypttab", f"root UUID={UUID} none {table}\n" if table else "")
            for options in [
                "",
                f"{own}discard",
                f"{own}key-slot=2",
                f"{own}key-slot=2 {own}discard",
                f"{own}key-slot=0 {shared}key-slot=2",
                f"{shared}key-slot=2",
                f"{shared}key-slot=2 {shared}discard",
                f"{shared}key-slot=0 {shared}key-slot=2",
            ]:
                with self.subTest(table=table, options=options):
                    # The line is split over two files, which mkinitcpio joins.
                    self.put("etc/cmdline.d/a.conf", f"rd.luks.uuid={UUID}\n")
                    self.put("etc/cmdline.d/b.conf", options)
                    expected = self.pinned_by_systemd(f"rd.luks.uuid={UUID} {options}")
                    self.assertEqual(self.pinned_by_kdfcal(), expected)


if __name__ == "__main__":
    unittest.main()
