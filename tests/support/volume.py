# SPDX-License-Identifier: GPL-2.0-or-later
"""LUKS images made and judged by the real cryptsetup."""

import hashlib
import json
import re

from harness import CRYPTSETUP, run

CHEAP = "--pbkdf argon2id --pbkdf-memory 64 --pbkdf-force-iterations 4 --pbkdf-parallel 1"
PBKDF2 = "--pbkdf pbkdf2 --pbkdf-force-iterations 1000"
# Room for six keyslots of a 256-bit key.
SMALL = "--key-size 256 --luks2-metadata-size 16k --luks2-keyslots-size 768k --offset 2048"
# cryptsetup 2.4 does not know this option, which later versions need for an image.
OFFLINE = "".join(set(re.findall("--force-offline-reencrypt", run(CRYPTSETUP, "--help").stdout)))
LUKS1 = "--type luks1 -c aes-cbc-plain64 -s 128 --offset 2048"


def argon2(memory_mib):
    return CHEAP.replace("--pbkdf-memory 64", f"--pbkdf-memory {memory_mib * 1024}")


def pbkdf2(iterations):
    return f"--pbkdf pbkdf2 --pbkdf-force-iterations {iterations}"


class Volume:
    def __init__(self, path):
        self.path = path

    @classmethod
    def format(cls, path, options=CHEAP, passphrase=b"old", layout=SMALL, size=2 << 20):
        with path.open("wb") as image:
            image.truncate(size)
        volume = cls(path)
        volume.cryptsetup("luksFormat -q --key-file -", layout, options, stdin=passphrase)
        return volume

    def cryptsetup(self, *arguments, after="", stdin=b""):
        done = run(CRYPTSETUP, *arguments, self.path, after, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def add_key(self, passphrase, options=CHEAP, existing=b"old"):
        self.cryptsetup("luksAddKey -q", options, stdin=existing + b"\n" + passphrase + b"\n")

    def add_token(self, kind, slots, **fields):
        token = {"type": kind, "keyslots": [str(slot) for slot in slots], **fields}
        self.cryptsetup("token import --disable-external-tokens", stdin=json.dumps(token).encode())

    def opens(self, passphrase, slot=None):
        """Without locks, cryptsetup does not repair the header, and so changes no byte."""
        which = "" if slot is None else f"--key-slot {slot}"
        options = "open --test-passphrase --disable-locks --disable-external-tokens --key-file -"
        return run(CRYPTSETUP, options, which, self.path, stdin=passphrase).returncode == 0

    def metadata(self):
        return json.loads(self.cryptsetup("luksDump --disable-locks --dump-json-metadata"))

    def edit(self, change):
        """Rewrites both copies of a 16 KiB header, as only a hostile writer would."""
        metadata = self.metadata()
        change(metadata)
        image = bytearray(self.path.read_bytes())
        text = json.dumps(metadata).encode().ljust(12288, b"\0")
        for start in (0, 16384):
            image[start + 4096 : start + 16384] = text
            image[start + 448 : start + 512] = bytes(64)
            image[start + 448 : start + 480] = hashlib.sha256(image[start : start + 16384]).digest()
        self.path.write_bytes(image)

    def version(self):
        return self.path.read_bytes()[7]

    def iterations(self):
        """Of each keyslot of LUKS1."""
        found = re.findall(r"Slot (\d): ENABLED\s+Iterations:\s+(\d+)", self.cryptsetup("luksDump"))
        return {int(number): int(count) for number, count in found}

    def slots(self):
        return {int(number): slot for number, slot in self.metadata()["keyslots"].items()}

    def cost(self, slot):
        kdf = self.slots()[slot]["kdf"]
        if kdf["type"] == "pbkdf2":
            return kdf["type"], kdf["hash"], kdf["iterations"]
        return kdf["type"], kdf["memory"], kdf["time"], kdf["cpus"]
