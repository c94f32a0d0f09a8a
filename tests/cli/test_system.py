# SPDX-License-Identifier: GPL-2.0-or-later
"""What kdfcal learns from a system's configuration, and how audits and writes use it."""

import json
import os
import shutil
import unittest

from harness import CRYPTSETUP, KDFCAL, SOURCE, run
from volume import CHEAP, PBKDF2, Volume

from system import BINARY_KEY, LAYOUT, SOUND, UUID, SystemCase

ARGON2 = "--mem 128K --t-cost 5 --threads 1 --allow-weak"
FIXTURES = SOURCE / "tests/data/systems"


class Layouts(SystemCase):
    def test_each_fixture_is_recognised_and_written_for(self):
        by_grub = ["grub", "initramfs"]
        rows = {
            "debian-grub-2.06": ("root", by_grub, False),
            "debian-grub-2.12": ("root", by_grub, False),
            "debian-grub-2.14": ("root", by_grub, True),
            "debian-initramfs-tools": ("root", ["initramfs"], True),
            "debian-dracut": ("root", ["initramfs", "kdump"], True),
            "fedora": (f"luks-{UUID}", ["initramfs", "kdump"], True),
            "arch-grub": ("cryptlvm", by_grub, False),
            "arch-systemd-boot": ("root", ["initramfs"], True),
            "opensuse": ("cr_root", by_grub, False),
        }
        self.assertEqual({path.name for path in FIXTURES.iterdir() if path.is_dir()}, set(rows))
        for layout, (name, unlockers, takes_argon2) in rows.items():
            with self.subTest(layout):
                self.format(PBKDF2)
                self.in_root = f"--root={FIXTURES / layout}".encode()
                audit = self.json("audit --no-measure", self.in_root, self.volume.path, status=8)
                self.assert_has(audit["devices"][0], name=name, unlockers=unlockers)
                if takes_argon2:
                    self.assertEqual(self.write(ARGON2)["kdf"], "argon2id")
                else:
                    self.refused(1, "cannot open Argon2", ARGON2, "--kdf argon2id")


class Audits(SystemCase):
    def test_the_boot_waits_for_grub_and_then_for_the_key_file(self):
        self.install_grub("2.06")
        self.add_key_file(CHEAP)
        other = Volume.format(self.root / "other", SOUND)
        shutil.copy(other.path, self.root / "manual")
        with (self.root / "etc/crypttab").open("a") as crypttab:
            crypttab.write("data /other\nby-hand /manual - noauto\n")
            crypttab.write("usb /gone - nofail\nswap /s /dev/urandom swap\nagain /./disk\n")
        document = self.json("audit --system", self.in_root, status=8)
        root, data, by_hand, usb = document["devices"]
        typed, by_file = root["keyslots"]
        self.assert_has(by_file, key_file="/etc/keys/root.key", opens=False, random_key=False)
        self.assertEqual({f["id"] for f in root["findings"]}, {"below-minimum"})
        root_ms = typed["cumulative_ms"] + by_file["after_grub_ms"]
        expected_ms = root_ms + data["keyslots"][0]["cumulative_ms"]
        self.assertAlmostEqual(document["boot_ms"] / expected_ms, 1, places=4)
        self.assert_has(by_hand, name="by-hand", unlockers=["system"], boot_ms=None)
        self.assert_has(usb, name="usb", absent=True, error=None)

    def test_only_an_optional_disk_may_be_absent(self):
        self.put("etc/crypttab", "usb /gone none noauto\n")
        self.assertIn("absent", self.kdfcal("audit --system", self.in_root).stdout)
        self.put("etc/crypttab", "data /gone\nroot /disk\n")
        devices = self.json("audit --system", self.in_root, status=4, says="data, of")["devices"]
        self.assertEqual([device["luks_version"] for device in devices], [None, 2])

    def test_a_key_file_is_read_as_the_crypttab_says(self):
        self.add_key_file(key=b"key", crypttab="keyfile-offset=2,keyfile-size=3")
        self.put("etc/keys/root.key", "--key--")
        self.assertEqual([bool(s["key_file"]) for s in self.audit()["keyslots"]], [False, True])
        self.put("etc/keys/root.key", "other")
        self.assertIn(("key-file", None), self.findings())
        self.assertNotIn(("key-file", None), self.findings("--no-measure"))
        (self.root / "etc/keys/root.key").unlink()
        self.assertIn(("key-file", None), self.findings("--no-measure"))

    def test_a_header_decides_where_options_only_hint_at_plain_mode(self):
        self.put("plain", bytes(1 << 20))
        self.put("etc/crypttab", "a /plain - cipher=aes,size=256\nroot /disk - cipher=aes\n")
        self.assertEqual(self.audit("--no-measure")["name"], "root")

    def test_a_directory_named_like_a_volume_is_not_the_volume(self):
        (self.dir / "root").mkdir()
        self.kdfcal("audit --no-measure root", self.in_root, cwd=self.dir, status=8)
        self.kdfcal("audit --system --root", self.dir / "root", status=4, says="no etc directory")

    def test_kdump_and_fips_have_their_findings(self):
        self.format(SOUND)
        self.put("etc/kernel/cmdline", "cryptdevice=/disk:root crashkernel=20M")
        self.assertEqual(self.findings("--no-measure"), {("kdump-memory", 0)})
        self.write("--mem 13M --t-cost 4 --dry-run", says="kdump has 20 MiB")
        self.put("etc/kernel/cmdline", "fips=1")
        self.assertEqual(self.findings("--no-measure"), {("fips-kdf", 0)})

    def test_tokens_with_random_keys_wait_only_where_they_queue(self):
        self.format(SOUND)
        self.volume.add_key(b"random", PBKDF2)
        self.volume.edit(lambda m: m["keyslots"]["0"]["kdf"].update(time=2000))
        image = self.volume.path.read_bytes()
        quiet = ["ubuntu-fde", "ubuntu-fde-recovery", "grub-tpm2", "talos-tpm2", "sideroKMS"]
        for kind in [*quiet, "systemd-recovery", "systemd-tpm2", "clevis"]:
            self.volume.path.write_bytes(image)
            self.volume.add_token(kind, [1])
            device = self.audit("--no-measure", status=8 if kind == "clevis" else 0)
            self.assertTrue(device["keyslots"][1]["random_key"])
        self.assertEqual(self.findings("--no-measure"), {("waits-behind", 1)})
        self.volume.add_token("systemd-tpm2", [1])
        device = self.audit(status=0)
        token = device["keyslots"][1]
        self.assertEqual([token["cumulative_ms"], device["boot_ms"]], [token["predicted_ms"]] * 2)


class Writes(SystemCase):
    def test_there_is_no_question_where_grub_plainly_does_not_open_it(self):
        self.refused(1, "add --unlocker host", ARGON2)
        self.install_grub("2.06", opens=False)
        self.write(ARGON2, says="opened by the initramfs keyslot")

    def test_a_file_that_cannot_be_read_leaves_the_question(self):
        self.install_grub("2.06", opens=False)
        self.put("etc/default/grub", "#" * ((4 << 20) + 1))
        self.refused(1, "larger than the limit of 4 MiB", ARGON2)
        self.assertEqual(self.audit("--no-measure", status=4)["unlockers"], [])
        self.write(ARGON2, "--kdf argon2id")

    def test_only_the_unlocker_answers_where_signs_disagree(self):
        self.install_grub("2.06", opens=False)
        self.put("etc/fstab", "/dev/mapper/root / ext4\n")
        self.refused(1, "add --unlocker host", ARGON2, "--kdf argon2id")
        self.refused(1, "GRUB may fail at", "--kdf pbkdf2-sha512 --t-cost 300000")
        self.write(ARGON2, "--unlocker host")
        self.install_grub("2.14", opens=False)
        self.put("etc/fstab", "/dev/mapper/root / ext4\n")
        self.refused(1, "GRUB may fail at", "--mem 1G --t-cost 4")

    def test_a_pinned_keyslot_is_the_one_that_is_tried(self):
        self.format(SOUND)
        self.volume.add_key(b"old", CHEAP)
        self.volume.add_key(b"other", SOUND)
        self.put("etc/crypttab", "root /disk none key-slot=1\n")
        self.assertEqual(self.write(ARGON2, says="tries only keyslot 1")["keyslot"], 1)
        slots = self.audit()["keyslots"]
        self.assertEqual([(s["keyslot"], s["opens"]) for s in slots][:2], [(1, True), (0, False)])
        self.write(ARGON2, command="add-key", says="and so not this one")
        self.put("etc/crypttab", "root /disk none keyslot=7\n")
        self.assertIn(("crypttab-keyslot", None), self.findings("--no-measure"))

    def test_fips_mode_has_only_pbkdf2_and_longer_passphrases(self):
        self.put("etc/kernel/cmdline", "fips=1")
        self.refused(1, "at least 8 bytes", "--t-cost 600000", command="add-key")
        self.volume.cryptsetup("luksChangeKey -q", PBKDF2, stdin=b"old\nlong enough\n")
        key = {"stdin": b"long enough"}
        self.refused(1, "FIPS mode does not allow", ARGON2, "--unlocker host", **key)
        self.assertEqual(self.write("--t-cost 600000", **key)["kdf"], "pbkdf2-sha256")
        self.audit("--no-measure", status=0)

    def test_permanent_requirement_flags_go_by_the_library(self):
        flags = {"mandatory": ["opal"]}
        self.volume.edit(lambda m: m["config"].update(requirements=flags))
        copy = Volume(self.file("copy", self.volume.path.read_bytes()))
        if run(CRYPTSETUP, "luksAddKey -q", PBKDF2, copy.path, stdin=b"old\nnew\n").returncode:
            self.refused(4, "this libcryptsetup does not know", ARGON2, "--unlocker host")
        else:
            self.write(ARGON2, "--unlocker host")
            self.assertTrue(self.volume.opens(b"old"))

    def test_a_detached_header_is_followed(self):
        header = self.volume.path.rename(self.root / "header")
        data = self.put("disk", bytes(4096))
        self.put("etc/crypttab", "root /disk none header=/header\n")
        self.install_grub("2.06", opens=False)
        for t_cost, name in enumerate(["root", "/dev/mapper/root", data, header], 5):
            options = ARGON2.replace("t-cost 5", f"t-cost {t_cost}")
            self.kdfcal("retune", name, self.in_root, options, stdin=b"old", says="as root")
            self.assertEqual(Volume(header).cost(0)[2], t_cost)
        self.assert_has(self.audit("--no-measure"), path=str(data), header=str(header))
        self.assertEqual(data.read_bytes(), bytes(4096))


class Limits(SystemCase):
    def test_no_path_leads_out_of_the_root(self):
        outside = Volume.format(self.dir / "outside", PBKDF2)
        (self.root / "link").symlink_to(outside.path)
        # Inside the root, this link leads to itself.
        (self.root / outside.path.parts[1]).symlink_to(f"/{outside.path.parts[1]}")
        for path in [outside.path, "/../outside", "/link", f"/dev/..{outside.path}"]:
            self.put("etc/crypttab", f"root {path}\n")
            self.assertIsNone(self.audit("--no-measure", status=4)["uuid"])
            self.kdfcal("retune root", self.in_root, stdin=b"old", status=4, says="cannot open")
        key = self.add_key_file()
        key.unlink()
        key.symlink_to(self.file("key", BINARY_KEY))
        self.assertEqual([slot["key_file"] for slot in self.audit()["keyslots"]], [None, None])

    def test_nothing_in_the_root_is_run(self):
        marker = self.dir / "ran"
        self.install_grub("2.06")
        self.put("bin/grub-fstest", f"#!/bin/sh\necho >'{marker}'\n").chmod(0o755)
        self.put("etc/default/grub", f"A=$(touch '{marker}')\n")
        self.put("etc/crypttab", "root /disk /k keyscript=/bin/grub-fstest\n")
        self.kdfcal("audit --system", self.in_root, env={"PATH": f"{self.root}/bin"}, status=8)
        self.assertFalse(marker.exists())

    def test_what_is_past_a_limit_is_refused_by_name(self):
        self.kdfcal("audit --system --root", self.dir / "none", status=1, says="No such file")
        self.kdfcal("audit --system --all", status=1, says="one of these")
        for text, cause in [
            ("".join(f"v{n} /gone{n} - noauto\n" for n in range(1001)), "more than 1000 entries"),
            (f"root /{'x' * 2000}", "line 1: a field is longer"),
            ("root /disk\0", "not a text file"),
        ]:
            self.put("etc/crypttab", text)
            self.kdfcal("audit --system", self.in_root, status=4, says=cause)

    def test_text_from_the_files_stays_text(self):
        self.put("etc/crypttab", b"\\033[2J\xff /disk /k\\x1b\ngone\\033 /g\\033 - noauto\n")
        done = self.kdfcal("audit --system", self.in_root, status=8)
        self.assertNotIn("\x1b", done.stdout + done.stderr)
        done = self.kdfcal("audit --system --format json", self.in_root, status=8)
        self.assertEqual(json.loads(done.raw)["devices"][0]["name"], "\x1b[2J\ufffd")


class Tags(SystemCase):
    def in_private_dev(self, loop, *arguments):
        """Runs kdfcal where /dev holds only our loop device, so that no search meets another."""
        script = """set -e; mount -t tmpfs none "$0"; cp -a /dev/null /dev/*random "$1" "$0"
            mkdir -p "$0"/disk/by-partuuid "$0"/disk/by-partlabel
            ln -s "$1" "$0"/disk/by-partuuid/abcd-01; ln -s "$1" "$0"/disk/by-partlabel/part
            mount --move "$0" /dev; shift; exec "$@" """
        (self.dir / "dev").mkdir(exist_ok=True)
        return run("unshare", "-m sh -c", script.encode(), self.dir / "dev", loop, *arguments)

    def test_a_volume_is_found_by_each_tag(self):
        self.volume = Volume.format(self.root / "disk", SOUND, layout=f"{LAYOUT} --label mine")
        loop = self.loop_device(self.volume.path)
        if self.in_private_dev(loop, "true").returncode != 0:
            self.skipTest("needs a mount namespace")
        audit = os.fsencode(KDFCAL), "audit --no-measure --format json", self.in_root
        for tag in [f"UUID={UUID.upper()}", "LABEL=mine", "PARTUUID=abcd-01", "PARTLABEL=part"]:
            self.put("etc/crypttab", f"root {tag}\nusb LABEL=unplugged - nofail\n")
            for operand in ["--system", tag, "root"]:
                with self.subTest(tag=tag, operand=operand):
                    done = self.in_private_dev(loop, *audit, operand)
                    self.assertEqual(done.returncode, 0, done.stderr)
                    device = json.loads(done.stdout)["devices"][0]
                    self.assert_has(device, path=loop, uuid=UUID, name="root")


if __name__ == "__main__":
    unittest.main()
