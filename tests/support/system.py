# SPDX-License-Identifier: GPL-2.0-or-later
"""A scratch --root with one volume in it."""

import json

from harness import SOURCE, Case, has
from images import initramfs
from volume import CHEAP, PBKDF2, SMALL, Volume

UUID = "0b0071e5-7e57-4d15-b007-00000000cafe"
LAYOUT = f"{SMALL} --sector-size 512 --uuid {UUID}"
BINARY_KEY = bytes(range(64))
SOUND = CHEAP.replace("memory 64", "memory 12288")
IMAGE = "boot/initrd.img-6.1"
UNDISTURBED = "--allow-disturbed --allow-slower"


class SystemCase(Case):
    def setUp(self):
        super().setUp()
        self.root = self.dir.resolve() / "a system's root"
        self.put("etc/crypttab", "root /disk none luks\n")
        self.format(PBKDF2)
        self.in_root = f"--root={self.root}".encode()

    def put(self, name, content):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        return self.file(self.root / name, content)

    def format(self, options):
        self.volume = Volume.format(self.root / "disk", options, layout=LAYOUT)

    def board(self):
        """The option for a profile that has PBKDF2 too: 80 ms, and 5 ms for 1000 iterations."""
        profile = json.loads((SOURCE / "tests/data/profile-schema-1.json").read_text())
        profile["models"].append(profile["digest"])
        return f"--profile {self.file('board.json', json.dumps(profile))}"

    def install_grub(self, version, opens=True):
        self.put("boot/grub/grub.cfg", f"cryptomount -u {UUID}\n" if opens else "insmod ext2\n")
        plain_boot = "" if opens else "/dev/sda1 /boot ext4\n"
        self.put("etc/fstab", f"/dev/mapper/root / ext4\n{plain_boot}")
        self.put("boot/grub/i386-pc/modinfo.sh", f'grub_version="{version}"\n')
        if has("libarchive"):
            self.put(IMAGE, initramfs({"scripts/local-top/cryptroot": ""}))
        if version == "2.14":
            self.put("boot/grub/i386-pc/argon2.mod", "")

    def add_key_file(self, options=PBKDF2, key=BINARY_KEY, crypttab="luks"):
        path = self.put("etc/keys/root.key", key)
        self.volume.cryptsetup("luksAddKey -q --key-file -", options, after=path, stdin=b"old")
        self.put("etc/crypttab", f"root /disk /etc/keys/root.key {crypttab}\n")
        return path

    def audit(self, *options, status=8):
        (device,) = self.json("audit --system", self.in_root, *options, status=status)["devices"]
        return device

    def findings(self, *options):
        return {(f["id"], f["keyslot"]) for f in self.audit(*options)["findings"]}

    def write(self, *options, command="retune", stdin=b"old\nnew\n", **expected):
        arguments = command, self.volume.path, self.in_root, *options
        return self.result(*arguments, stdin=stdin, **expected)

    def refused(self, status, says, *options, command="retune", stdin=b"old\nnew\n"):
        before = self.volume.path.read_bytes()
        arguments = command, self.volume.path, self.in_root, *options
        self.kdfcal(*arguments, stdin=stdin, status=status, says=says)
        self.assertTrue(self.volume.path.read_bytes() == before)
