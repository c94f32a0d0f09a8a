# SPDX-License-Identifier: GPL-2.0-or-later
"""What kdfcal finds in an initramfs or a unified kernel image."""

import gzip
import os
import random
import shutil
import unittest

from harness import EMULATED, KDFCAL, has, installed, needs, run
from images import compressed, cpio, uki

from system import BINARY_KEY, SOUND, UUID, SystemCase

PACKED = "cryptroot/keyfiles/root.key"
WITH_KEY = {PACKED: BINARY_KEY, "cryptroot/crypttab": f"root UUID={UUID} /{PACKED} luks\n"}
EARLY = cpio({"kernel/x86/microcode/a.bin": "x"})
EXPOSED = {("exposed-key", 1)}
UNCHECKED = {("unchecked-image", None)}


class ImageCase(SystemCase):
    """A sound volume under a plain /boot, whose keyslot 1 holds a key that no file of it has."""

    def setUp(self):
        super().setUp()
        self.format(SOUND)
        self.add_key_file(SOUND).unlink()
        self.put("etc/crypttab", "root /disk none luks\n")
        self.install_grub("2.12", opens=False)

    def audit(self, *options, status=8):
        """A profile saves the time of measuring."""
        times = "" if "--no-measure" in options else self.board()
        return super().audit(times, *options, status=status)

    def initramfs(self, files, name="initrd.img-6.1"):
        return self.put(f"boot/{name}", gzip.compress(cpio(files)))

    def message(self, name, *options):
        (text,) = [f["message"] for f in self.audit(*options)["findings"] if f["id"] == name]
        return text


@needs("libarchive")
class Keys(ImageCase):
    def setUp(self):
        super().setUp()
        self.put("etc/crypttab", "root /disk /etc/keys/root.key luks\n")
        self.put("etc/keys/root.key", BINARY_KEY)

    def test_a_key_on_a_plain_boot_is_exposed(self):
        self.audit(status=0)
        self.initramfs(WITH_KEY)
        self.assertEqual(self.findings("--fail-on error"), EXPOSED)
        text = self.message("exposed-key")
        self.assertRegex(text, f"/{PACKED} in .*initrd.img-6.1.*the old key has to go")
        self.assertEqual(self.findings("--no-measure"), UNCHECKED)

    def test_an_upgrade_does_not_pass_it(self):
        self.initramfs(WITH_KEY)
        done = self.kdfcal("upgrade", self.in_root, self.board(), stdin=b"old", status=8)
        self.assertIn("No cost helps", " ".join((done.stdout + done.stderr).split()))
        self.assertTrue(self.volume.opens(BINARY_KEY) and self.volume.opens(b"old"))

    def test_a_key_that_opens_nothing_is_stale_and_not_exposed(self):
        self.initramfs({**WITH_KEY, PACKED: "an old key"})
        self.assertEqual(self.findings(), {("stale-initramfs", None)})
        self.assertIn("holds another key", self.message("stale-initramfs"))

    def test_a_key_on_an_encrypted_boot_is_safe(self):
        self.install_grub("2.14")
        self.initramfs(WITH_KEY)
        self.audit("--unlocker host", status=0)

    def test_a_boot_of_unknown_place_is_not_passed(self):
        (self.root / "etc/fstab").unlink()
        self.initramfs(WITH_KEY)
        self.assertIn("not known to be encrypted", self.message("exposed-key"))

    def test_a_key_file_on_the_plain_partition_itself(self):
        self.put("boot/secret", BINARY_KEY)
        self.put("etc/crypttab", "root /disk /boot/secret\n")
        self.assertIn("delete the file", self.message("exposed-key"))

    def test_a_key_beside_the_images_counts_without_a_line_for_it(self):
        self.put("boot/old/root.key", BINARY_KEY)
        self.assertIn(
            "/boot/old/root.key, on storage that is not encr", self.message("exposed-key")
        )

    def test_a_key_that_is_named_with_its_device(self):
        self.put("boot/secret", BINARY_KEY)
        for field in ["/secret:/dev/sda1", "/dev/sda1:/secret:10 keyscript=passdev"]:
            self.put("etc/crypttab", f"root /disk {field}\n")
            self.assertIn("/boot/secret", self.message("exposed-key"))

    def test_a_key_on_a_plain_root(self):
        self.put("etc/fstab", "/dev/sda1 / ext4\n")
        self.assertIn(
            "/etc/keys/root.key, on storage that is not encr", self.message("exposed-key")
        )

    def test_a_cryptomount_does_not_cover_a_boot_that_fstab_puts_elsewhere(self):
        self.install_grub("2.14")
        self.put("etc/fstab", "/dev/mapper/root / ext4\nUUID=1111 /boot ext4\n")
        self.initramfs(WITH_KEY)
        self.assertIn("not known to be encrypted", self.message("exposed-key", "--unlocker host"))

    def test_a_plain_partition_inside_an_encrypted_boot(self):
        self.install_grub("2.14")
        self.put("etc/fstab", "/dev/mapper/root / ext4\n/dev/sda1 /boot/esp vfat\n")
        self.initramfs(WITH_KEY, "esp/initrd")
        self.assertIn("esp/initrd", self.message("exposed-key", "--unlocker host"))

    def test_a_boot_that_is_not_mounted_is_not_passed(self):
        shutil.rmtree(self.root / "boot")
        (self.root / "boot").mkdir()
        self.assertIn("boot/: it is not mounted", self.message("unchecked-image"))

    def test_a_key_that_an_unread_image_may_hold_is_not_replaced(self):
        self.put("etc/crypttab", "root /disk none initramfs\n")
        self.put("boot/initrd.img", b"\x89LZO")
        old = self.file("key", random.Random(1).randbytes(64))
        self.volume.cryptsetup("luksAddKey -q --key-file -", SOUND, after=old, stdin=b"old")
        key = "-d", old, "--new-keyfile", self.file("new", "new")
        self.refused(1, "may have any key", self.board(), *key, command="change-key")


@needs("libarchive")
class Contents(ImageCase):
    def test_old_and_fallback_images_count(self):
        self.initramfs({"init": ""})
        for name in ["initrd.img-5.10.old-dkms", "initramfs-linux-fallback.img", "id/6.1/initrd"]:
            old = self.initramfs({"crypto_keyfile.bin": BINARY_KEY}, name)
            os.utime(old, (0, 0))
            self.assertIn(name, self.message("exposed-key"))
            old.unlink()

    def test_a_key_is_found_by_any_name_that_the_image_gives_it(self):
        table = {"etc/crypttab": "root /disk /a/link keyfile-offset=2,keyfile-size=64\n"}
        self.initramfs({"b": b"--" + BINARY_KEY + b"--", "a/link": "-> ../b", **table})
        self.assertEqual(self.findings(), EXPOSED | {("stale-initramfs", None)})

    def test_a_key_behind_a_linked_folder_a_script_or_a_later_archive(self):
        linked = {"lib": "-> usr/lib", "usr/lib/luks/root.key": BINARY_KEY}
        for image in [
            cpio({**linked, "etc/crypttab": "root /disk /lib/luks/root.key\n"}),
            cpio({"k": BINARY_KEY, "etc/crypttab": "root /disk /k keyscript=/bin/cat\n"}),
            cpio({"k": BINARY_KEY}) + cpio({"k": "new", "etc/crypttab": "root /disk /k\n"}),
        ]:
            self.put("boot/initrd.img", image)
            self.assertLessEqual(EXPOSED, self.findings())

    def test_an_image_is_known_by_its_content(self):
        archive = cpio({"a.key": BINARY_KEY})
        for image in [EARLY + gzip.compress(archive), uki("quiet", archive)]:
            self.put("boot/arch.old", image)
            self.assertEqual(self.findings(), EXPOSED)

    def test_another_systems_image_does_not_move_the_pin(self):
        self.put("etc/crypttab", "root /disk none key-slot=0\n")
        self.initramfs({"etc/crypttab": "root /dev/sdz9 none key-slot=1\n"})
        self.assertEqual([s["keyslot"] for s in self.audit()["keyslots"] if s["opens"]], [0])

    def test_a_uki_names_the_volume_and_holds_its_key(self):
        self.put("etc/crypttab", "")
        image = uki("cryptdevice=/disk:root cryptkey=rootfs:/k", EARLY + cpio({"k": BINARY_KEY}))
        self.put("efi/EFI/Linux/any name", image)
        self.assert_has(self.audit(), name="root", unlockers=["initramfs"])
        self.assertEqual(self.findings(), EXPOSED)

    def test_the_images_crypttab_is_the_one_that_boots(self):
        self.initramfs({"cryptroot/crypttab": "root /disk none key-slot=1\n"})
        self.assertIn("key-slot=1, where the crypttab has no key", self.message("stale-initramfs"))
        self.assertEqual([s["keyslot"] for s in self.audit()["keyslots"] if s["opens"]], [1])
        self.put("etc/crypttab", "")
        self.assertEqual(self.audit(status=0)["name"], "root")

    def test_a_key_that_only_the_image_has_is_the_boots(self):
        self.install_grub("2.14")
        self.initramfs({"crypto_keyfile.bin": BINARY_KEY})
        keyslots = self.audit("--unlocker host", status=0)["keyslots"]
        self.assertEqual([slot["key_file"] for slot in keyslots], [None, "/crypto_keyfile.bin"])
        key = "-d", self.file("key", BINARY_KEY), "--new-keyfile", self.file("new", "new")
        self.refused(1, "the boot opens keyslot 1", self.board(), *key, command="change-key")


@needs("libarchive")
class Formats(ImageCase):
    def setUp(self):
        super().setUp()
        self.filler = {"usr/lib/filler": random.Random(1).randbytes(150000)}
        self.with_key = cpio({**self.filler, "crypto_keyfile.bin": BINARY_KEY})

    def test_any_archive_of_a_row_may_be_compressed(self):
        for command in ["cat", "gzip", "bzip2", "xz --check=crc32", "lzma", "zstd", "lz4 -l"]:
            if not self.can_check(shutil.which(command.split()[0]), f"needs {command}"):
                continue
            part, other = compressed(command, self.with_key), compressed(command, EARLY)
            rows = [part, EARLY + bytes(512) + part, other + part, part + bytes(-len(part) % 512)]
            rows.append(other + bytes(4 + -len(other) % 4) + self.with_key)
            # libarchive cannot find the end of xz if something else follows.
            unread = [4] * command.startswith("xz")
            for index, row in enumerate(rows):
                with self.subTest(command, row=index):
                    self.put("boot/initrd.img", row)
                    found = self.findings()
                    self.assertTrue(found == EXPOSED or (index in unread and found == UNCHECKED))

    @installed("cpio")
    def test_cpios_own_archive_with_a_hard_link(self):
        tree = self.dir / "tree"
        tree.mkdir()
        os.link(self.file("tree/other", BINARY_KEY), tree / "a.key")
        self.put("boot/initrd", run("cpio", "-o -H newc", cwd=tree, stdin=b".\na.key\nother\n").raw)
        self.assertEqual(self.findings(), EXPOSED)

    def test_what_cannot_be_read_is_named(self):
        whole = gzip.compress(cpio(self.filler))
        many = cpio({f"{number}.key": f"key {number}" for number in range(33)})
        large = cpio({"large.key": bytes((1 << 20) + 1)})
        for image in [whole[:100000], EARLY + b"\x89LZO" + whole, EARLY[:-60], many, large]:
            self.put("boot/initrd.img", image)
            self.assertIn("boot/initrd.img: ", self.message("unchecked-image"))

    def test_a_key_before_the_damage_still_counts(self):
        self.put("boot/initrd.img", self.with_key + b"damage")
        self.assertEqual(self.findings(), EXPOSED | UNCHECKED)

    def test_a_bomb_ends_at_the_limit(self):
        self.put("boot/initrd.img", gzip.compress(bytes(16 << 20)) * 130)
        # Under an emulator, the limit of time may come first.
        limits = "more than 2 GiB" + "|within 60 s" * EMULATED
        self.assertRegex(self.message("unchecked-image"), limits)

    def test_no_damage_passes_for_an_image_without_a_key(self):
        generator, whole = random.Random(2), EARLY + gzip.compress(cpio({"a.key": BINARY_KEY}))
        for _ in range(20):
            place = generator.randrange(len(EARLY) + 1, len(whole) - 8)
            self.put("boot/initrd.img", whole[:place])
            self.assertTrue(self.findings() & (EXPOSED | UNCHECKED), place)


class Reading(ImageCase):
    def test_a_build_without_libarchive_says_what_it_did_not_check(self):
        self.initramfs({"init": ""})
        done = self.kdfcal("audit --system", self.in_root, status=0 if has("libarchive") else 8)
        says_so = "built without libarchive" in " ".join(done.stdout.split())
        self.assertEqual(says_so, not has("libarchive"))

    @needs("libarchive")
    @installed("strace")
    def test_an_image_is_read_once_and_only_for_the_systems_volumes(self):
        def openings(*arguments):
            log = self.dir / "log"
            trace = "-f -s 999 -e trace=openat -o", log, os.fsencode(KDFCAL)
            run("strace", *trace, *arguments, self.in_root, self.board(), stdin=b"old")
            self.assertIn("crypttab", log.read_text())
            processes = [line.split()[0] for line in log.read_text().splitlines()]
            lines = zip(processes, log.read_text().splitlines(), strict=True)
            # kdfcal itself only looks at its start.
            return sum("initrd.img" in line and pid != processes[0] for pid, line in lines)

        self.initramfs(WITH_KEY)
        (self.root / "boot/initrd.img").symlink_to("initrd.img-6.1")
        self.assertEqual(openings("upgrade"), 1)
        self.assertEqual(openings("audit --system"), 1)
        self.assertEqual(openings("--mem 32M"), 0)


if __name__ == "__main__":
    unittest.main()
