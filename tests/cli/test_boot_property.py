# SPDX-License-Identifier: GPL-2.0-or-later
"""Seeded boots: no name or packing changes a verdict, and no damage turns one into a pass."""

import bz2
import gzip
import lzma
import os
import random
import shutil
import unittest

from boots import CLEAN, DOUBT, EXPOSED, KEY, REFUSED, ROOT, BootCase
from harness import needs
from images import cpio, initramfs

from system import UUID

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "12")))
PACKERS = bytes, gzip.compress, bz2.compress, lambda data: lzma.compress(data, preset=0)
NAMES = "initrd.img-1", "a.key", "notes.txt", ".hidden", "vmlinuz", "x/y/z/w/v/u", "grub/a.mod"
MENUS = {
    "grub/grub.cfg": "linux /k root=/dev/a {cmdline}\ninitrd {spaced}\n",
    "loader/entries/a.conf": "initrd {spaced}\noptions {cmdline}\n",
    "extlinux/extlinux.conf": "LABEL a\n INITRD {joined}\n APPEND root=/dev/a {cmdline}\n",
    "refind_linux.conf": '"Boot" "{cmdline} initrd={joined}"\n',
}
# The verdict, the kernel parameters, and the archives.
BOOTS = [
    (CLEAN, "", [initramfs()]),
    (DOUBT, "", [cpio({"init": "", "k": KEY})]),
    (REFUSED, f"rd.luks.options={UUID}=key-slot=1", [initramfs()]),
    (EXPOSED, "", [initramfs({"etc/crypttab": f"{ROOT} /k\n", "k": KEY})]),
    (EXPOSED, "rd.luks.key=/k:/", [initramfs({"k": KEY}, "sbin/cryptroot-ask")]),
    (EXPOSED, "", [initramfs(), cpio({"etc/secret": KEY})]),
]


@needs("libarchive")
class Boots(BootCase):
    def install(self, choose, cmdline, archives):
        """Returns the paths of the menu and the archives."""
        shutil.rmtree(self.root / "boot")
        self.put("boot/vmlinuz-6.1", "")
        names = [f"/{name}" for name in choose.sample(NAMES, len(archives))]
        menu, form = choose.choice(list(MENUS.items()))
        text = form.format(cmdline=cmdline, spaced=" ".join(names), joined=",".join(names))
        paths = [self.put(f"boot/{menu}", text)]
        for name, archive in zip(names, archives, strict=True):
            early = choose.choice([b"", cpio({"kernel/a": "x"}) + bytes(4 * choose.randrange(9))])
            paths.append(self.put(f"boot{name}", early + choose.choice(PACKERS)(archive)))
        return paths

    def damage(self, choose, path):
        """Each kind can be told from a whole file. A flipped bit in a plain archive cannot."""
        data = path.read_bytes()
        place = choose.randrange(max(len(data) - 100, len(data) // 2), len(data) - 10)
        kinds = [data[:place], b"", choose.randbytes(8) + data[8:], data + choose.randbytes(30)]
        path.write_bytes(choose.choice([*kinds, choose.randbytes(len(data))]))

    def test_each_seed(self):
        for seed in SEEDS:
            choose = random.Random(seed)
            expected, cmdline, archives = BOOTS[seed % len(BOOTS)]
            with self.subTest(seed=seed):
                self.put("etc/crypttab", f"{ROOT} none luks\n")
                menu, *images = self.install(choose, cmdline, archives)
                self.assertEqual(self.verdict(), expected)
                for change in "menu", "option", "image":
                    if change == "menu":
                        lines = menu.read_text().splitlines(keepends=True)
                        lines.insert(choose.randrange(len(lines) + 1), "\0\x01'\"\n")
                        menu.write_text("".join(lines))
                    elif change == "option":
                        self.put("etc/crypttab", f"{ROOT} none luks,x{choose.random()}\n")
                    else:
                        self.put("etc/crypttab", f"{ROOT} none luks\n")
                        self.damage(choose, choose.choice(images))
                    findings, removal = self.verdict()
                    self.assertTrue(findings or not expected[0], change)
                    if expected != CLEAN or change != "menu":
                        self.assertNotEqual(removal, "removed", change)


if __name__ == "__main__":
    unittest.main()
