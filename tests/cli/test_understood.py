# SPDX-License-Identifier: GPL-2.0-or-later
"""Only a boot that is understood vouches for a removal, and an ordinary one is understood."""

import gzip
import lzma
import os
import shutil
import struct
import unittest
from pathlib import Path

from boots import CLEAN, DOUBT, EXPOSED, KEY, REFUSED, ROOT, UNREAD, BootCase
from harness import BUILD, SANITIZED, installed, needs, run
from images import compressed, cpio, efi_program, initramfs, uki

from system import IMAGE, UUID

CMDLINE = "etc/kernel/cmdline"
NAMED = f"rd.luks.uuid={UUID}"
PINNED = f"{NAMED} rd.luks.options={UUID}=key-slot=1"
CRYPTROOT = "scripts/local-top/cryptroot"
PEM = "-----BEGIN PRIVATE KEY-----\n" + f"{KEY.hex()}\n" * 9 + "-----END PRIVATE KEY-----\n"
MICROCODE = cpio({"early_cpio": "1\n", "kernel/x86/microcode/GenuineIntel.bin": KEY[::-1]})


@needs("libarchive")
class Programs(BootCase):
    def test_each_is_understood_and_its_key_is_found(self):
        """A row has the program, its command line, and where it finds a key among its own files."""
        table = {"etc/crypttab": f"{ROOT} /opt/k\n", "opt/k": KEY}
        self.put("etc/crypttab", "")
        for program, cmdline, with_key in [
            ("usr/bin/systemd-cryptsetup", NAMED, {"run/cryptsetup-keys.d/any.key": KEY}),
            ("usr/bin/systemd-cryptsetup", NAMED, {"usr/lib/credstore/cryptsetup.passphrase": KEY}),
            (CRYPTROOT, f"cryptopts=source=UUID={UUID}", {"cryptroot/keyfiles/root.key": KEY}),
            ("usr/sbin/cryptroot-ask", NAMED, {"etc/cmdline": "rd.luks.key=/k:/", "k": KEY}),
            ("hooks/encrypt", f"cryptdevice=UUID={UUID}:a:discard", {"crypto_keyfile.bin": KEY}),
            ("etc/booster.init.yaml", NAMED, table),
            ("sbin/nlplug-findfs", f"cryptroot=UUID={UUID} cryptkey=", {"crypto_keyfile.bin": KEY}),
        ]:
            self.check(CLEAN, {CMDLINE: cmdline, IMAGE: initramfs(program=program)})
            self.check(EXPOSED, {CMDLINE: cmdline, IMAGE: initramfs(with_key, program)})

    def test_anything_else_is_a_doubt_and_a_sentence(self):
        script = cpio({"init": "#!/bin/sh\ncryptsetup open -d /k", "k": KEY})
        entry = "initrd /initrd.img-6.1\ninitrd /on/a/stick\n"
        for files, says in [
            ({IMAGE: script}, "6.1 has no program that is known"),
            ({"boot/fallback": gzip.compress(script)}, "fallback has no program"),
            ({IMAGE: None}, "its initramfs was not found"),
            ({IMAGE: initramfs(program=CRYPTROOT)}, "no initramfs has a line for it"),
            ({"boot/loader/entries/a.conf": entry}, "loads /on/a/stick, which was not found"),
            ({"boot/limine.conf": entry.replace("initrd ", "module_path: ")}, "/on/a/stick"),
            ({IMAGE: script, "etc/fstab": "UUID=1 / ext4\n/dev/sda1 /boot ext4\n"}, "no program"),
            ({"etc/crypttab": f"{ROOT} none luks,yubikey=2\n"}, "the unknown option yubikey"),
            ({IMAGE: initramfs({"etc/crypttab": f"{ROOT} - frob\n"})}, "6.1 has the unknown opt"),
            ({CMDLINE: f"{NAMED} rd.luks.options=frob"}, "cmdline has the unknown option frob"),
            ({CMDLINE: "rd.luks.serial=1"}, "the unknown option rd.luks.serial"),
            ({CMDLINE: "rdinit=/other"}, "the unknown option rdinit"),
            ({CMDLINE: f"cryptdevice=UUID={UUID}:root:frob"}, "the unknown option frob"),
            ({IMAGE: initramfs(), "etc/crypttab": f"{ROOT} - check\n"}, "systemd-cryptsetup lacks"),
        ]:
            self.check(DOUBT, files, says)
            self.assertEqual(self.facts.count("The boot is not understood"), 1)

    def test_that_stops_no_retune_and_no_change_of_a_typed_key(self):
        self.put(IMAGE, cpio({"init": ""}))
        self.write("--mem 12M --t-cost 5 --priority normal", says="is not understood")
        self.write("--priority normal", command="change-key")

    def test_it_is_a_finding_only_where_a_key_may_be_exposed(self):
        for name, content in ("squash-root.img", "?"), ("any", b"hsqs" + bytes(70000)):
            self.check(UNREAD, {IMAGE: initramfs({name: content})}, f"/{name} is a file system")
        self.install_grub("2.14")
        self.check(DOUBT, {IMAGE: initramfs({"erofs-root.img": "?"})})

    def test_a_volume_that_the_initramfs_does_not_open_needs_no_image(self):
        table = f"root /dev/sda2\nhome UUID={UUID}\n"
        self.check(CLEAN, {IMAGE: cpio({"init": ""}), "etc/crypttab": table})
        self.options = "--unlocker host"
        self.check(CLEAN, {IMAGE: cpio({"init": ""}), "etc/crypttab": ""})
        self.check(DOUBT, {IMAGE: initramfs(program="bin/cryptsetup"), "etc/crypttab": ""})


@needs("libarchive")
class Keys(BootCase):
    def test_an_archive_may_have_any_name(self):
        archive = gzip.compress(cpio({"etc/luks/root": KEY}))
        overlay = f"ostree/initramfs-overlays/{'5e' * 32}.img"
        for name in overlay, "kernels/a-secrets", "initrd-keyfile.img", "a/b/c/d/e/.f":
            self.check(EXPOSED, {f"boot/{name}": archive}, name)

    def test_secrets_that_are_appended_to_an_unknown_image(self):
        image = cpio({"init": "", "nix/store/a": KEY[::-1]})
        secrets = cpio({".initrd-secrets/etc/secrets/disk": KEY})
        self.check(EXPOSED, {IMAGE: gzip.compress(image) + gzip.compress(secrets)}, "/disk in")

    def test_each_of_dracuts_keys(self):
        for cmdline in f"{NAMED} rd.luks.key=/s:/", "rd.luks.key=s:/ rd.luks.key=/t:/:UUID=1":
            self.check(EXPOSED, {CMDLINE: cmdline, IMAGE: initramfs({"s": KEY})})
        self.check(EXPOSED, {CMDLINE: "rd.luks.key=/s", "boot/s": KEY})
        self.check(DOUBT, {CMDLINE: "rd.luks.key=/s:LABEL=stick"}, "/s:LABEL=stick")

    def test_a_key_that_is_spelled_out_is_found_and_never_shown(self):
        self.add_key(b"hunter 2")
        credential = '"systemd.set_credential=cryptsetup.passphrase:hunter 2"'
        for files in [
            {"boot/a.efi": uki(credential)},
            {"boot/loader/entries/a.conf": f"options quiet {credential} rw"},
            {
                "boot/limine.conf": 'cmdline: systemd.set_credential="cryptsetup.passphrase:hunter 2"'
            },
            {"boot/efi/loader/credentials/cryptsetup.passphrase.cred": "hunter 2"},
            {"boot/grub/grub.cfg": f"cryptomount -p 'hunter 2' -u {UUID}"},
            {
                "boot/grub/grub.cfg": f"cryptomount -u {UUID} -O 1 -k (hd0,1)/s",
                "boot/s": "-hunter 2",
            },
        ]:
            self.check(EXPOSED, files, number=2)
            self.assertNotIn("hunter", f"{self.device} {self.error}")

    def test_a_quote_inside_a_word_is_part_of_it(self):
        self.add_key(b"it's;me")
        line = "options systemd.set_credential=cryptsetup.passphrase:it's;me\n"
        self.check(EXPOSED, {"boot/loader/entries/a.conf": line}, number=2)
        self.check(EXPOSED, {"boot/luks.key": "it's;me"}, number=2)

    def test_a_credential_that_cannot_be_read(self):
        self.check(DOUBT, {"etc/credstore.encrypted/cryptsetup.passphrase": "sealed"})
        self.check(DOUBT, {"boot/a.efi.extra.d/cryptsetup.passphrase.cred": "sealed"})
        encoded = "systemd.set_credential_binary=cryptsetup.passphrase:b2xk"
        self.check(UNREAD, {"boot/cmdline.txt": encoded})
        self.check(("unchecked-image", "question"), {"boot/grub/a.cfg": "cryptomount -p $p hd1"})

    def test_the_empty_passphrase(self):
        self.volume.cryptsetup("luksAddKey -q --pbkdf pbkdf2 -i 1", stdin=b"old\n\n")
        self.check(CLEAN, {}, number=2)
        self.check(EXPOSED, {"etc/crypttab": f"{ROOT} - try-empty-password\n"}, number=2)

    def test_systemds_folder_serves_a_volume_without_a_line(self):
        self.put("etc/cryptsetup-keys.d/home.key", KEY)
        self.put("etc/cryptsetup-keys.d/other.key", KEY[::-1])
        for cmdline in "", f"luks.name={UUID}=home":
            self.check(REFUSED, {"etc/crypttab": "", CMDLINE: cmdline}, "keys.d/home.key")
            self.assertEqual({finding["removal"] for finding in self.device["findings"]}, {None})
        self.check(CLEAN, {})

    def test_debians_scripts(self):
        by_cat = {"etc/crypttab": f"{ROOT} /k keyscript=/bin/cat\n"}
        self.check(("key-file", "doubt"), by_cat, "/k is not there")
        self.check(REFUSED, {**by_cat, "k": KEY})
        self.check(REFUSED, {"etc/crypttab": f"{ROOT} /k keyscript=decrypt_keyctl\n", "k": KEY})
        for rest in "disks keyscript=decrypt_keyctl", "/.virtual-root.key x-initrd.attach":
            self.check(CLEAN, {"etc/crypttab": f"{ROOT} {rest}\n"})
        self.check(DOUBT, {IMAGE: initramfs({"etc/crypttab": f"{ROOT} - keyscript=/a"}, CRYPTROOT)})

    def test_each_missing_key_file_is_a_finding(self):
        self.check(("key-file key-file", "doubt"), {"etc/crypttab": f"{ROOT} /a\n{ROOT} /b\n"})

    def test_an_unrelated_file_costs_no_derivation(self):
        der = b"\x30\x82\x01\x00" + KEY * 4
        others = {"db.key": PEM, "MOK.key": der, "licence.key": "Some Company Ltd\n"}
        for name, content in others.items():
            self.put(f"boot/efi/EFI/keys/{name}", content)
        self.put(IMAGE, initramfs(others))
        self.put("boot/overlay", cpio({"etc/vconsole.conf": "KEYMAP=fr\n", "a.pem": PEM}))
        # Without measuring, each key that would be tried is a finding.
        self.assertNotIn("unchecked-image", str(self.ask("audit --no-measure")))
        self.put("boot/other.key", KEY)
        self.assertIn("unchecked-image", str(self.ask("audit --no-measure")))


@needs("libarchive")
class Entries(BootCase):
    def test_a_pin_counts_wherever_it_stands(self):
        first, part = f"root=/dev/a {NAMED}", f"rd.luks.options={UUID}=key-slot=1"
        profiles = [(".linux", b"k"), (".cmdline", first.encode()), (".cmdline", PINNED.encode())]
        for name, content in [
            ("limine.conf", f"/Bob's\n  cmdline: {first}\n/Second\n  cmdline: {PINNED}\n"),
            ("limine.cfg", f"CMDLINE={PINNED}\r\n".encode("utf-16")),
            ("refind_linux.conf", f'"Boot" "{first}"\n"Other" "{PINNED}"\n'),
            ("loader/entries/a.conf", f"options {first}\noptions rd.luks.options=key-slot=1\n"),
            ("loader/entries/b.conf", f"title {'Основная ' * 20}\noptions x=#fff {PINNED}\n"),
            ("menu", f"# {'Основная ' * 20}\ncmdline: {PINNED}\n".encode("cp1251")),
            ("cmdline.txt", f"{NAMED} rd.luks.options=key-slot=1"),
            ("boot.scr", bytes(40) + f"setenv bootargs 'quiet {PINNED}'; boot".encode()),
            ("loader/addons/a.addon.efi", efi_program({".cmdline": part.encode()})),
            ("loader/addons/b.addon.efi", efi_program({".cmdline": b"luks.options=key-slot=1"})),
            ("EFI/Linux/a.efi", efi_program(profiles)),
            ("EFI/Linux/b.efi", efi_program([(".dtb", b"x")] * 200 + profiles)),
        ]:
            self.put("etc/crypttab", "" if "entries" in name else f"{ROOT}\n")
            self.check(REFUSED, {f"boot/{name}": content}, "says key-slot=1")
        self.check(CLEAN, {"boot/limine.conf": f"# cmdline: {PINNED}\ncmdline: {first}\n"})

    def test_a_later_entry_adds_no_volume_of_another_system(self):
        self.put("etc/crypttab", "root /disk\n")
        self.put("boot/menu", "linux /a root=/dev/a\nlinux /b cryptdevice=/gone:b\n")
        self.assertEqual(self.audit("--no-measure")["name"], "root")

    def test_a_pin_of_an_older_image(self):
        old = self.put("boot/old", initramfs({"etc/crypttab": f"{ROOT} - key-slot=1\n"}))
        os.utime(old, (0, 0))
        image = initramfs({"etc/crypttab": f"{ROOT}\n"})
        self.check(REFUSED, {"etc/crypttab": "", CMDLINE: NAMED, IMAGE: image}, "old says key-slot")

    def test_what_an_entry_names_has_to_be_an_archive(self):
        self.put("boot/a/b", "some text")
        self.check(CLEAN, {})
        for line in [
            "initrd /@/boot/a/b $more",
            "  module_path: boot():/a/b#0123",
            "INITRD ../a/b,/initrd.img-6.1",
            '"Boot" "rw initrd=\\a\\b"',
        ]:
            self.check(UNREAD, {"boot/c/menu": line}, "a/b: it is no archive")

    def test_a_stub_with_a_path_names_its_archive(self):
        stub = uki(NAMED, b"\\EFI\\nixos\\initrd.efi")
        for number in range(150):
            self.put(f"boot/EFI/Linux/{number}.efi", stub)
        for expected, files in (CLEAN, {}), (EXPOSED, {"crypto_keyfile.bin": KEY}):
            self.check(expected, {"boot/EFI/nixos/initrd.efi": gzip.compress(initramfs(files))})

    def test_a_bootconfig_trailer(self):
        for expected, text in (CLEAN, b"kernel.quiet\n\0"), (UNREAD, b"kernel.rd.luks.key=/k\0"):
            trailer = text + struct.pack("<II", len(text), sum(text)) + b"#BOOTCONFIG\n"
            self.check(expected, {IMAGE: gzip.compress(initramfs()) + trailer})

    def test_a_limit_that_was_passed_is_a_part_that_was_not_read(self):
        self.check(UNREAD, {f"boot/{n}": initramfs() for n in range(100)}, "more than 100 archives")
        # These two could be GRUB's.
        asked = "unchecked-image", "question"
        self.check(asked, {"boot/menu": "root=/a\n" + "\n" * (1 << 20)}, "more than 1 MiB")
        self.check(asked, {"boot/a.efi": efi_program([(".a", b"")] * 1025)}, "more than 1024")
        self.put(f"boot/{'a/' * 34}b", "")
        self.assertEqual(self.verdict()[0], "unchecked-image")

    def test_the_physical_root_of_ostree_names_the_deployments(self):
        shutil.rmtree(self.root / "etc")
        self.put("ostree/deploy/fedora/deploy/5e.0/etc/crypttab", "")
        self.kdfcal("audit --system", self.in_root, status=4, says="/ostree/deploy/fedora/deploy/")

    @installed("zstd")
    @unittest.skipIf(SANITIZED, "the sanitizer has to be the first library")
    def test_no_program_unpacks_what_libarchive_cannot(self):
        self.put(IMAGE, compressed("zstd", initramfs()))
        self.file("zstd", f"#!/bin/sh\n: >'{self.dir}/ran'\n").chmod(0o755)
        env = {"LD_PRELOAD": str(BUILD / "libwithout_zstd.so"), "PATH": str(self.dir)}
        done = self.kdfcal("audit --no-measure", self.in_root, self.volume.path, env=env, status=8)
        self.assertIn("libarchive cannot unpack", " ".join(done.stdout.split()))
        self.assertFalse((self.dir / "ran").exists())


@needs("libarchive")
class OrdinarySystems(BootCase):
    """Model-written, after each distribution's documented layout."""

    def setUp(self):
        super().setUp()
        shutil.rmtree(self.root / "boot")
        self.put("boot/vmlinuz-6.1", efi_program({".text": b"kernel"}))
        self.put("boot/config-6.1", "CONFIG_BLK_DEV_INITRD=y\nCONFIG_DM_CRYPT=m\n")
        self.put("boot/System.map-6.1.gz", gzip.compress(b"0000000000000000 D initrd_start\n"))
        self.put("boot/symvers-6.1.xz", lzma.compress(b"0x00000000\tcrypto_alloc\n"))
        self.put("boot/efi/loader/random-seed", KEY[:32])
        self.put("etc/fstab", "/dev/mapper/root / ext4\nUUID=1234-ABCD /boot/efi vfat\n")
        self.debian = initramfs({"cryptroot/crypttab": f"{ROOT} none luks,discard\n"}, CRYPTROOT)

    def with_plain_boot(self):
        with (self.root / "etc/fstab").open("a") as fstab:
            fstab.write("/dev/sda2 /boot ext4\n")

    @installed("lz4")
    def test_debian_ubuntu_and_pop(self):
        menu = "set root='hd0,2'\nlinux /vmlinuz-6.1 root=/dev/mapper/root\ninitrd /initrd.img\n"
        modules = cpio({"usr/lib/modules/a.ko.zst": KEY[::-1]})
        self.check(CLEAN, {
            IMAGE: self.debian,
            "boot/efi/EFI/Pop_OS-1/initrd.img": gzip.compress(self.debian),
            "boot/efi/EFI/Pop_OS-1/vmlinuz.efi": efi_program({".text": b"kernel"}),
            "boot/efi/EFI/Recovery-1/initrd.gz": gzip.compress(initramfs(program=CRYPTROOT)),
            "boot/efi/loader/entries/Pop.conf": "initrd /EFI/Pop_OS-1/initrd.img\noptions root=a",
        })  # fmt: skip
        self.with_plain_boot()
        for image in gzip.compress(self.debian), compressed("lz4 -l", self.debian) + bytes(4):
            files = {"boot/grub/grub.cfg": menu, "boot/initrd.img": MICROCODE + modules + image}
            self.check(CLEAN, files)

    def test_fedora_atomic_and_arch(self):
        self.with_plain_boot()
        image = MICROCODE + gzip.compress(initramfs({"etc/crypttab": f"{ROOT} none discard\n"}))
        self.check(CLEAN, {
            "etc/fstab": "/dev/mapper/root / ext4\nUUID=b007 /boot ext4\n",
            "boot/grub2/bootuuid.cfg": 'set BOOT_UUID="b007"\n',
            "boot/grub2/grub.cfg": 'search --fs-uuid "${BOOT_UUID}"\nblscfg\n',
            "boot/ostree/fedora-5e/initramfs-6.1.img": image,
            "boot/ostree/initramfs-overlays/5e.img": gzip.compress(cpio({"etc/a": "KEYMAP=de\n"})),
            "boot/loader.0/entries/a.conf": f"options rd.luks.uuid=luks-{UUID} rhgb\n"
            "initrd /ostree/fedora-5e/initramfs-6.1.img $tuned_initrd\n"
            "initrd /ostree/initramfs-overlays/5e.img\n",
        })  # fmt: skip
        self.check(CLEAN, {
            "etc/crypttab": "# Nothing\n",
            "boot/intel-ucode.img": MICROCODE,
            "boot/refind_linux.conf": '"A" "initrd=\\intel-ucode.img initrd=\\initramfs-%v.img"',
            "boot/grub/grub.cfg": "initrd /boot/intel-ucode.img /boot/of-another-system.img\n",
            "boot/initramfs-linux.img": initramfs(program="hooks/encrypt"),
            "boot/loader/entries/a.conf": "initrd /intel-ucode.img\ninitrd /initramfs-linux.img\n"
            f"options cryptdevice=UUID={UUID}:root root=/dev/mapper/root zswap.enabled=0\n",
        })  # fmt: skip

    def test_opensuses_grub_has_no_cryptodisk(self):
        if not shutil.which("grub-mkimage") or not Path("/usr/lib/grub/x86_64-efi").is_dir():
            self.skipTest("needs GRUB for x86_64-efi")
        self.put("etc/default/grub", "GRUB_ENABLE_CRYPTODISK=y\n")
        self.put("etc/crypttab", f"{ROOT} none x-initrd.attach,force\n")
        self.put("boot/efi/opensuse/6.1/initrd-5e", initramfs())
        script, image = self.file("s", "set a=1\n"), self.put("boot/efi/EFI/opensuse/grub.efi", "")
        for modules, says in ("fat", "GRUB does not open it"), ("luks2", "GRUB opens it"):
            run("grub-mkimage", "-O x86_64-efi -p /EFI/opensuse -c", script, "-o", image, modules)
            self.assertEqual(self.verdict(), CLEAN)
            self.assertIn(says, self.facts)

    def test_proxmox_copies_its_boot_to_plain_partitions(self):
        menu = "insmod fat\nlinux /vmlinuz-6.1 root=/dev/mapper/root\n"
        self.put("boot/grub/grub.cfg", menu)
        self.check(("", "question"), {IMAGE: self.debian})
        windows = {"boot/efi/loader/entries/a.conf": "efi /EFI/Microsoft/Boot/bootmgfw.efi\n"}
        self.check(("", "question"), {IMAGE: self.debian, **windows})
        mounted = {"boot/efi/grub/grub.cfg": menu, "boot/efi/vmlinuz-6.1": ""}
        self.check(CLEAN, {IMAGE: self.debian, **mounted}, "GRUB does not open it")
        self.put("etc/kernel/proxmox-boot-uuids", "1234-ABCD\n")
        self.check(CLEAN, {IMAGE: self.debian}, "GRUB does not open it")
        self.check(EXPOSED, {IMAGE: self.debian + cpio({"k": KEY})})


class Pin(BootCase):
    def test_its_argon2_counts_in_the_wait_and_has_to_fit(self):
        def audit(mib, *options, has_pin=True):
            self.volume.path.write_bytes(image)
            cost = {"tpm2_argon2id_memcost": mib << 20, "tpm2_argon2id_iterations": 400}
            self.volume.add_token("systemd-tpm2", [1], **cost, **{"tpm2-pin": has_pin})
            (device,) = self.ask("audit", *options)["devices"]
            return device["boot_ms"], [f["id"] for f in device["findings"] if f["keyslot"] == 1]

        image = self.volume.path.read_bytes()
        self.assertEqual(audit(4096, "--unlock-mem 256M")[1], ["too-large"])
        (alone_ms, findings), (with_pin_ms, _) = audit(4096, has_pin=False), audit(12)
        self.assertEqual(findings, [])
        self.assertGreater(with_pin_ms, alone_ms + 1000)


if __name__ == "__main__":
    unittest.main()
