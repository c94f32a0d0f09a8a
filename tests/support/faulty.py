# SPDX-License-Identifier: GPL-2.0-or-later
"""A write on a small volume, with a fault injected at a chosen write or sync."""

import os
import shutil

from harness import BUILD, KDFCAL, Case, run
from volume import CHEAP, Volume

# The shortest key makes the smallest keyslots, and so the quickest runs.
TINY = (
    "-c aes-cbc-plain64 -s 128 --luks2-metadata-size 16k --luks2-keyslots-size 384k --offset 1024"
)
OLD = ("argon2id", 64, 4, 1)
NEW = ("argon2id", 128, 5, 1)
COST = "--mem 128K --t-cost 5 --threads 1 --allow-weak"
RETUNE = f"retune {COST}", b"old\n"
ADD_KEY = f"add-key {COST} --priority prefer", b"old\nnew\n"


# Images that all tests of one process share.
MADE = {}


class FaultCase(Case):
    """Keyslot 0 has a priority, a token, and a cipher and AF hash that are not the defaults."""

    parent_directory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None

    def setUp(self):
        super().setUp()
        self.template = Volume(self.file("template", self.once("template", self.make_template)))
        self.before = self.template.metadata()

    @staticmethod
    def once(key, make):
        if key not in MADE:
            MADE[key] = make()
        return MADE[key]

    def make_template(self):
        unusual = "--hash sha512 --keyslot-cipher aes-cbc-essiv:sha256 --keyslot-key-size 128"
        volume = Volume.format(self.dir / "new", f"{CHEAP} {unusual}", layout=TINY, size=1 << 20)
        volume.add_key(b"other")
        volume.add_token("example", [0])
        volume.cryptsetup("config --key-slot 0 --priority prefer")
        return volume.path.read_bytes()

    def fresh_volume(self):
        return Volume(shutil.copy(self.template.path, self.dir / "image"))

    def environment(self, volume, kind="", at=0):
        return {
            "LD_PRELOAD": str(BUILD / "libinject.so"),
            "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0",
            "FAULT_PATH": str(volume.path),
            "FAULT_KIND": kind,
            "FAULT_AT": str(at),
            "FAULT_LOG": str(self.dir / "log"),
        }

    def attempt(self, command, volume, kind="", at=0, options=""):
        arguments, stdin = command
        env = self.environment(volume, kind, at)
        return run(KDFCAL, arguments, options, volume.path, stdin=stdin, env=env)

    def operations(self, command):
        """A letter for each write and sync of an undisturbed run."""
        log = self.file("log", "")
        done = self.attempt(command, self.fresh_volume())
        self.assertEqual(done.returncode, 0, done.stderr)
        return log.read_text()

    def interrupted_states(self, command):
        """A volume in each different state that a kill leaves the metadata in."""
        for image in self.once(command, lambda: list(self.interrupted_images(command))):
            yield Volume(self.file("image", image))

    def interrupted_images(self, command):
        seen = []
        for at, letter in enumerate(self.operations(command), 1):
            if letter != "s":
                continue
            volume = self.fresh_volume()
            self.attempt(command, volume, "kill", at)
            metadata = volume.metadata()
            plan = metadata["tokens"].get("1", {})
            state = (
                [(n, s["kdf"]["time"], s.get("priority")) for n, s in metadata["keyslots"].items()],
                metadata["tokens"]["0"],
                [bool(plan[role]["salt"]) for role in ("spare", "new") if role in plan],
            )
            if plan and state not in seen:
                seen.append(state)
                yield volume.path.read_bytes()
        self.assertGreaterEqual(len(seen), 4)

    def finish(self, command, volume, options=""):
        done = self.attempt(command, volume, options=options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def assert_retuned(self, volume, number=0, others=(1,)):
        metadata = volume.metadata()
        slot, old = metadata["keyslots"][str(number)], self.before["keyslots"]["0"]
        self.assertEqual(sorted(map(int, metadata["keyslots"])), sorted([number, *others]))
        self.assertEqual((slot["kdf"]["memory"], slot["kdf"]["time"]), NEW[1:3])
        self.assertEqual((slot["priority"], slot["af"]), (old["priority"], old["af"]))
        self.assert_has(slot["area"], encryption="aes-cbc-essiv:sha256", key_size=16)
        self.assertEqual(metadata["tokens"], {"0": {"type": "example", "keyslots": [str(number)]}})
        self.assertEqual(metadata["keyslots"]["1"], self.before["keyslots"]["1"])
        self.assertTrue(volume.opens(b"old", number))

    def assert_added(self, volume):
        metadata = volume.metadata()
        self.assert_has(metadata["keyslots"].pop("2"), priority=2)
        self.assertEqual(metadata["keyslots"], self.before["keyslots"])
        self.assertEqual(metadata["tokens"], self.before["tokens"])
        self.assertTrue(volume.opens(b"new", 2))
