# SPDX-License-Identifier: GPL-2.0-or-later
"""Headers that other programs have written.

The tests make their own. In the class Published, they run on the images of cryptsetup's test
suite instead, in the directory that the option published_images names.
"""

import lzma
import os
import tarfile
import unittest
from pathlib import Path

from harness import Case, published
from volume import CHEAP, LUKS1, PBKDF2, Volume

IMAGES = os.environ.get("TEST_PUBLISHED_IMAGES")
COST = "--kdf argon2id --mem 128K --t-cost 5 --threads 1 --allow-weak --priority normal"


class Made(Case):
    def unpack(self, name):
        if name == "compatimage":
            return Volume.format(self.dir / name, PBKDF2, b"compatkey", LUKS1)
        volume = Volume.format(self.dir / name, f"{PBKDF2} --hash sha512", b"compatkey")
        if name == "compatimage2":
            volume.add_key(b"0123456789abcdef", CHEAP.replace("2id", "2i"), b"compatkey")
        else:
            volume.cryptsetup("luksAddKey -q --unbound -s 256", PBKDF2, stdin=b"93R4P4pIqAH8")
        return volume

    def plain_and_flagged(self):
        volumes = [Volume.format(self.dir / name, PBKDF2, b"blablabl") for name in "ab"]
        for volume in volumes:
            volume.add_key(b"other", existing=b"blablabl")
            volume.add_token("somebody-elses", [1, 0], hint="keep this")
        volumes[1].edit(lambda data: data["config"].update(requirements={"mandatory": ["unknown"]}))
        return volumes

    def check_retune(self, volume, passphrase):
        before = volume.metadata()
        self.kdfcal("retune", volume.path, COST, "--key-slot 0", stdin=passphrase)
        after = volume.metadata()
        self.assertTrue(volume.opens(passphrase, 0))
        self.assertEqual(after["keyslots"].pop("0")["kdf"]["memory"], 128)
        del before["keyslots"]["0"]
        self.assertEqual(after["keyslots"], before["keyslots"])
        for token in [*before["tokens"].values(), *after["tokens"].values()]:
            token["keyslots"].sort()
        self.assertEqual(after["tokens"], before["tokens"])

    def test_luks2(self):
        volume = self.unpack("compatimage2")
        self.check_retune(volume, b"compatkey")
        self.kdfcal("add-key", volume.path, COST, stdin=b"0123456789abcdef\nnew\n")
        self.assertTrue(volume.opens(b"new", 2))

    def test_luks1(self):
        volume = self.unpack("compatimage")
        self.kdfcal("retune", volume.path, COST, stdin=b"compatkey", status=4, says="LUKS1")
        self.assertEqual(self.json("audit", volume.path, status=8)["devices"][0]["luks_version"], 1)

    def test_an_unbound_keyslot(self):
        volume = self.unpack("luks2_keyslot_unassigned")
        self.kdfcal("retune", volume.path, COST, stdin=b"93R4P4pIqAH8", status=4, says="unbound")
        self.check_retune(volume, b"compatkey")

    def test_requirement_flags(self):
        plain, flagged = self.plain_and_flagged()
        before = flagged.path.read_bytes()
        self.kdfcal("retune", flagged.path, COST, stdin=b"blablabl", status=4, says="requirement")
        self.assertEqual(flagged.path.read_bytes(), before)
        self.check_retune(plain, b"blablabl")


@published
@unittest.skipUnless(IMAGES, "needs -Dpublished_images")
class Published(Made):
    def unpack(self, name):
        return Volume(self.file(name, lzma.decompress(Path(IMAGES, f"{name}.img.xz").read_bytes())))

    def plain_and_flagged(self):
        with tarfile.open(Path(IMAGES, "luks2_header_requirements.tar.xz")) as archive:
            return [
                Volume(self.file(name, archive.extractfile(name).read()))
                for name in ("luks2_header_requirements_free", "luks2_header_requirements")
            ]


if __name__ == "__main__":
    unittest.main()
