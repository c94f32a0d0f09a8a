# SPDX-License-Identifier: GPL-2.0-or-later
"""Names and limits that other programs set: GRUB's version, PAM's costs, stacked devices."""

import json
import os
import shutil
import unittest

from harness import KDFCAL, Case, installed, needs, run
from volume import PBKDF2, Volume


class GrubVersion(Case):
    @installed("grub-fstest")
    def test_a_grub_fstest_with_archs_version_is_timed(self):
        self.file(
            "grub-fstest",
            f"""#!/bin/sh
            [ "$1" = --version ] || exec {shutil.which("grub-fstest")} "$@"
            echo 'grub-fstest (GRUB) 2:2.12-3'""",
        ).chmod(0o755)
        (self.dir / "system").mkdir()
        options = "--unlocker grub --t-cost 9000 --allow-disturbed --root"
        result = self.result(options, self.dir / "system", env={"PATH": str(self.dir)})
        self.assert_has(result, slowdown_source="measured", grub_version="2.12")


@needs("libxcrypt")
class PamLimits(Case):
    def answer(self, options, **expected):
        arguments = "--format login.defs --allow-disturbed --root", self.dir, options
        return self.kdfcal(*arguments, **expected).stdout

    def test_yescrypts_factor_is_at_least_3(self):
        self.assertIn("FACTOR 3\n", self.answer("--target 1ms --allow-slower"))
        self.answer("--t-cost 2", status=1, says="3 to 11")
        self.answer("--unlock-mem 2M", status=3, says="needs 4 MiB")

    def test_sha_rounds_stay_under_ten_million(self):
        self.assertIn("rounds=9999999\n", self.answer("--kdf sha512crypt --t-cost 9999999"))
        self.answer("--kdf sha512crypt --t-cost 10000000", status=1, says="9999999")
        self.answer("--kdf sha512crypt --target 60min", status=6, says="time cost 9999999")


class Stacks(Case):
    """Loop devices play logical volumes, in a private /dev and /sys, without device-mapper.

    /dev/vg/root lies on the mapping "root", which decrypts /dev/mapper/vg-crypt.
    """

    def setUp(self):
        super().setUp()
        self.volume = Volume.format(self.dir / "disk", PBKDF2)
        self.crypt = self.loop_device(self.volume.path)
        self.plain = self.loop_device(self.file("plain", bytes(1 << 20)))
        number = os.stat(self.plain).st_rdev
        self.top = self.dir / f"sys/dev/block/{os.major(number)}:{os.minor(number)}/slaves"
        blocks = self.dir / "sys/class/block"
        for device, name, uuid in [
            ("dm-3", "vg-crypt", "LVM-x"),
            ("dm-4", "root", f"CRYPT-LUKS2-{'0' * 32}-root"),
        ]:
            (blocks / device / "dm").mkdir(parents=True)
            (blocks / device / "dm/name").write_text(name)
            (blocks / device / "dm/uuid").write_text(uuid)
        for slaves, device in [(blocks / "dm-4/slaves", "dm-3"), (self.top, "dm-4")]:
            slaves.mkdir(parents=True)
            (slaves / device).symlink_to(blocks / device)
        (self.dir / "dev").mkdir()
        (self.dir / "system/etc").mkdir(parents=True)
        if self.inside("true").returncode != 0:
            self.skipTest("needs a mount namespace")

    def inside(self, *command, **options):
        script = b"""set -e; cd "$0"; mount -t tmpfs none dev; mkdir dev/mapper dev/vg
            cp -a /dev/null /dev/*random dev; cp -a "$1" dev/mapper/vg-crypt; cp -a "$2" dev/vg/root
            mount --move dev /dev; mount --bind sys /sys; shift 2; exec "$@" """
        devices = self.crypt, self.plain
        return run("unshare", "-m sh -c", script, self.dir, *devices, *command, **options)

    def command(self, *arguments, status, says=""):
        done = self.inside(os.fsencode(KDFCAL), *arguments, "--root system", stdin=b"old")
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertIn(says, " ".join(done.stderr.split()))
        return done.stdout

    def test_a_fix_names_the_volume_by_a_name_that_lasts(self):
        for operand in ["root", "/dev/mapper/root", "/dev/vg/root"]:
            with self.subTest(operand):
                report = self.command("audit --no-measure", operand, status=8)
                self.assertIn("kdfcal retune /dev/mapper/vg-crypt", report)
                self.assertNotIn("dm-3", report)

    def test_a_write_names_the_volume_beneath_and_leaves_it(self):
        before = self.volume.path.read_bytes()
        for write in ["retune", "upgrade"]:
            self.command(write, "/dev/vg/root", status=4, says="root (/dev/mapper/vg-crypt)")
        self.assertEqual(self.volume.path.read_bytes(), before)

    def test_a_device_on_no_volume_is_said_to_be(self):
        (self.top / "dm-4").unlink()
        self.command("audit /dev/vg/root", status=4, says="lies on no LUKS volume")
        self.command("audit /proc", status=4, says="lies on no LUKS volume")

    def test_a_device_that_is_a_volume_is_not_followed(self):
        shutil.copy(self.volume.path, self.dir / "system/header")
        self.file("system/etc/crypttab", "inner /dev/vg/root none header=/header\n")
        report = self.command("audit /dev/vg/root --no-measure --format json", status=8)
        self.assert_has(json.loads(report)["devices"][0], path="/dev/vg/root", name="inner")


if __name__ == "__main__":
    unittest.main()
