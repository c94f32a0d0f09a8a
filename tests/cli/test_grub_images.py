# SPDX-License-Identifier: GPL-2.0-or-later
"""GRUB's EFI images, as grub-mkimage makes them, and the steps of a conversion under GRUB."""

import random
import shutil
import struct
import unittest
from pathlib import Path

from harness import KDFCAL, run
from images import uki
from volume import LUKS1, PBKDF2, Volume

from system import SOUND, UUID, SystemCase

PLATFORMS = "x86_64-efi", "i386-efi"
IMAGE = "boot/efi/EFI/debian/grubx64.efi"
ARGON2 = "--mem 12M --t-cost 5 --threads 1 --kdf argon2id"
CANNOT_OPEN = ("grub-cannot-open", None)


class GrubCase(SystemCase):
    def setUp(self):
        super().setUp()
        self.put("boot/grub/grub.cfg", f"cryptomount -u {UUID}\n")

    def install_modules(self, version, platform="x86_64-efi", folder="boot/grub"):
        self.put(f"{folder}/{platform}/modinfo.sh", f'grub_version="{version}"\n')
        if version == "2.14":
            self.put(f"{folder}/{platform}/argon2.mod", "")

    def install_image(self, modules, name=IMAGE, platform="x86_64-efi", uuid=UUID):
        """Without a UUID it is a distribution's image, and otherwise one of grub-install's."""
        if not shutil.which("grub-mkimage") or not Path("/usr/lib/grub", platform).is_dir():
            self.skipTest(f"needs GRUB for {platform}")
        script = self.file("script", f"cryptomount -u {uuid}\n" if uuid else "normal\n")
        prefix = f"(cryptouuid/{uuid})/boot/grub" if uuid else "/EFI/debian"
        path = self.put(name, "")
        done = run("grub-mkimage", "-O", platform, "-p", prefix, "-c", script, "-o", path, modules)
        self.assertEqual(done.returncode, 0, done.stderr)
        return path

    def said(self, command, *options, status=8):
        done = self.kdfcal(command, self.in_root, *options, stdin=b"old", status=status)
        return " ".join((done.stdout + done.stderr).split())


class Images(GrubCase):
    def test_the_image_outranks_the_modules(self):
        self.install_modules("2.14")
        self.write(ARGON2, "--dry-run")
        for platform in PLATFORMS:
            self.install_image("luks2 gcry_sha256", "efi/EFI/any/name", platform)
            self.refused(1, "efi/EFI/any/name", ARGON2)

    def test_an_image_that_was_not_seen_may_lack_argon2(self):
        self.install_modules("2.14")
        self.put("etc/fstab", "/dev/mapper/root / ext4\n/dev/sda1 /boot/efi vfat\n")
        self.refused(1, "version is unknown", "--mem 12M --t-cost 5")
        self.put("boot/efi/EFI/Microsoft/boot.ini", "")
        self.write("--mem 12M --t-cost 5 --dry-run", says="with Argon2")

    def test_the_image_that_lacks_the_digests_hash_is_named(self):
        self.install_image("luks2 gcry_sha512")
        self.assertRegex(self.said("audit --system --no-measure"), "grubx64.efi lacks the module")

    def test_luks2_needs_its_module(self):
        self.install_modules("2.06")
        for platform in PLATFORMS:
            self.install_image("luks luks2 gcry_sha256", platform=platform)
            self.assertNotIn(CANNOT_OPEN, self.findings("--no-measure"))
            self.install_image("luks gcry_sha256", platform=platform)
            self.assertIn(CANNOT_OPEN, self.findings("--no-measure"))

    def test_without_an_image_the_version_or_the_script_tells(self):
        self.install_modules("2.04", "i386-pc")
        self.assertIn(CANNOT_OPEN, self.findings("--no-measure"))
        self.install_modules("2.12", "i386-pc")
        self.assertNotIn(CANNOT_OPEN, self.findings("--no-measure"))
        self.put("boot/grub/grub.cfg", f"insmod luks\ncryptomount -u {UUID}\n")
        self.assertIn(CANNOT_OPEN, self.findings("--no-measure"))

    def test_the_hash_has_to_be_in_the_image(self):
        sha512 = "--kdf pbkdf2-sha512 --t-cost 600000"
        self.install_image("luks2 gcry_sha256")
        self.refused(1, "lacks the hash sha512", sha512)
        # The next grub-install would leave it out.
        self.install_image("luks2 gcry_sha256 gcry_sha512")
        self.refused(1, "may lack sha512", sha512)
        self.install_image("luks2 gcry_sha256 gcry_sha512", uuid=None)
        self.write(sha512)

    def test_the_weakest_that_may_boot_is_named(self):
        self.install_image("luks2 gcry_sha256")
        self.install_image("luks", "boot/efi/EFI/other/grubx64.efi", uuid="1" * 32)
        self.assertNotIn("grub-cannot-open", self.said("audit --system --no-measure"))
        self.install_image("luks gcry_sha256", "boot/efi/EFI/BOOT/BOOTX64.EFI")
        self.assertRegex(self.said("audit --system --no-measure"), r"LUKS2 \([^)]*BOOTX64.EFI")

    def test_a_damaged_image_is_not_passed_over(self):
        image = self.install_image("luks2 gcry_sha256")
        whole = image.read_bytes()
        for damaged in whole[:8192], whole.replace(struct.pack("<I", 0x676D696D), b"????"):
            image.write_bytes(damaged)
            self.assertIn("grubx64.efi", self.said("audit --system --no-measure", status=4))

    def test_no_mutation_of_an_image_crashes_it(self):
        image = self.install_image("luks2")
        whole, generator = image.read_bytes(), random.Random(1)
        for start in [0x80, whole.rindex(b"mimg"), len(whole) - 4096] * 15:
            mutated = bytearray(whole)
            for _ in range(8):
                mutated[start + generator.randrange(512)] = generator.choice([0, 1, 0x7F, 0xFF])
            image.write_bytes(mutated)
            done = run(KDFCAL, "audit --system --no-measure", self.in_root)
            self.assertIn(done.returncode, (4, 8), done.stderr)


class Evidence(GrubCase):
    def setUp(self):
        super().setUp()
        shutil.rmtree(self.root / "boot")
        self.put("etc/fstab", "/dev/mapper/root / ext4\n")

    def refuses_argon2(self):
        self.refused(1, "GRUB", "--mem 12M --t-cost 5")
        self.assertRegex(self.said("upgrade", self.board(), status=1), "--unlocker grub")

    def test_a_grub_in_flash_leaves_only_a_menu(self):
        self.put("boot/extlinux/extlinux.conf", "label a\n kernel /boot/vmlinuz\n")
        self.refuses_argon2()

    def test_a_menu_says_nothing_of_where_it_lies(self):
        self.put("etc/fstab", "")
        self.put("boot/grub/grub.cfg", "insmod ext2\nlinux /vmlinuz\n")
        self.refuses_argon2()

    def test_a_uki_is_evidence_only_where_no_grub_lies_beside_it(self):
        self.put("efi/EFI/Linux/arch.efi", uki("rw"))
        self.write("--mem 12M --t-cost 5 --dry-run", says="opened by the initramfs keyslot")
        self.put("efi/EFI/arch/grub/grub.cfg", f"cryptomount -u {UUID}\n")
        self.refused(1, "Argon2", ARGON2)

    def test_a_name_like_a_kernels_or_an_efi_folder_is_no_evidence(self):
        shutil.rmtree(self.root / "boot/grub", ignore_errors=True)
        self.put("boot/vmlinuz-linux", "")
        self.put("etc/fstab", "/dev/mapper/root / ext4\n/dev/sda1 /efi vfat\n")
        self.put("efi/EFI/HP/ImageInfo.xml", "")
        self.assertEqual(self.audit("--no-measure")["unlockers"], [])
        self.put("etc/fstab", "/dev/mapper/root / ext4\n/dev/sda1 /boot/EFI vfat\n")
        self.put("boot/EFI/readme", "")
        self.assertEqual(self.audit("--no-measure")["unlockers"], [])

    def test_a_cryptomount_by_partition_does_not_say_which_volume(self):
        self.format(SOUND)
        self.put("etc/fstab", "bpool/BOOT /boot zfs\n/dev/mapper/root / ext4\n")
        self.put("boot/grub/grub.cfg", "cryptomount hd0,gpt2\n")
        self.assertEqual(self.audit("--no-measure", status=0)["unlockers"], [])

    def test_a_raspberry_pi_has_no_grub(self):
        self.put("etc/fstab", "/dev/mapper/root / ext4\nLABEL=FIRMWARE /boot/firmware vfat\n")
        for name in "boot/vmlinuz-6.1", "boot/firmware/config.txt", "boot/firmware/kernel8.img":
            self.put(name, "")
        self.write("--mem 12M --t-cost 5", says="opened by the initramfs keyslot")


class Conversion(GrubCase):
    def steps(self, hash_name="sha256"):
        Volume.format(self.volume.path, f"{PBKDF2} --hash {hash_name} --uuid {UUID}", layout=LUKS1)
        return self.said("upgrade --dry-run --unlocker host --t-cost 9000 --allow-weak")

    def test_the_steps_fit_the_system(self):
        (self.root / "boot/grub").rename(self.root / "boot/grub2")
        self.install_modules("2.12", "i386-pc", "boot/grub2")
        steps = "luksHeaderBackup.*convert --type luks2.*grub2-install --target=i386-pc DISK.*"
        self.assertRegex(self.steps(), steps + "grub2-mkconfig -o /boot/grub2/grub.cfg")

    def test_an_image_of_grub_install_is_made_again(self):
        self.install_modules("2.12")
        self.install_image("luks gcry_sha256")
        self.assertIn("grub-install --efi-directory=/boot/efi --bootloader-id=debian", self.steps())

    def test_a_distributions_image_stays_as_it_is(self):
        self.install_image("luks luks2 gcry_sha512", uuid=None)
        self.assertRegex(self.steps("sha512"), "convert --type luks2.*needs no change")
        self.install_image("luks gcry_sha512", uuid=None)
        self.assertRegex(self.steps("sha512"), "No steps.*lacks LUKS2")

    def test_there_are_no_steps_while_an_image_may_be_out_of_sight(self):
        self.install_modules("2.12", "i386-pc")
        self.put("etc/fstab", "/dev/mapper/root / ext4\n/dev/sda1 /boot/efi vfat\n")
        self.assertRegex(self.steps(), "No steps.*not mounted")
        self.put("boot/efi/EFI/Microsoft/boot.ini", "")
        self.assertIn("cryptsetup convert", self.steps())

    def test_steps_that_an_update_would_undo_are_not_printed(self):
        for version, hash_name in [("2.12", "sha1"), ("2.12", "sha384"), ("2.06", "sha256")]:
            self.install_modules(version, "i386-pc")
            text = self.steps(hash_name)
            self.assertIn("No steps of a conversion", text)
            self.assertNotIn("cryptsetup convert", text)


if __name__ == "__main__":
    unittest.main()
