# SPDX-License-Identifier: GPL-2.0-or-later
"""Seeded random commands and crashes on a system's volumes. The model knows who opens each."""

import random
import shutil
import unittest

from crashes import CrashCase
from faulty import SEED, TINY, effort, fault_environment, said
from harness import CRYPTSETUP, KDFCAL, run, slow
from images import initramfs
from volume import LUKS1, PBKDF2, Volume

from system import IMAGE

STEPS = 14
COMMANDS = ["retune", "upgrade", "add-key", "change-key", "change-key", "remove-key", "remove-key"]


def is_typed(key):
    return key.startswith(b"phrase") and key.isascii() and b"\n" not in key


class Model(Volume):
    """A volume, the keys that must open it, and those that the boot has."""

    def __init__(self, path):
        super().__init__(path)
        self.live, self.of_boot, self.pinned = set(), [], None

    def numbers(self):
        return sorted(self.iterations() if self.version() == 1 else self.slots())

    def openers(self):
        """Each of the boot's keys that cryptsetup lets in, and Linux by one of them or a prompt."""
        found = {key for key in self.of_boot if self.opens(key, self.pinned)}
        if found or any(self.opens(key, self.pinned) for key in self.live if is_typed(key)):
            found.add("Linux")
        return found


@slow
class Boots(CrashCase):
    def new_key(self):
        phrase = b"phrase %d" % self.chance.randrange(10**9)
        return self.chance.choice([phrase, phrase, phrase + b"\n", self.chance.randbytes(64)])

    def key_file(self, key):
        return self.file(f"key-{key.hex()[-40:]}", key)

    def add(self, volume, key):
        options = "luksAddKey -q -d", self.key_file(min(volume.live)), PBKDF2
        if run(CRYPTSETUP, *options, volume.path, self.key_file(key)).returncode == 0:
            volume.live.add(key)

    def make_volume(self, name):
        """Returns its lines of the crypttab too."""
        layout = self.chance.choice([TINY, LUKS1])
        volume = Model.format(self.root / name, PBKDF2, b"phrase of all", layout)
        volume.live.add(b"phrase of all")
        volume.of_boot = [self.chance.randbytes(64) for _ in range(self.chance.randint(0, 2))]
        for key in volume.of_boot:
            self.add(volume, key)
        while len(volume.live) < (self.chance.choice([1, 1, 7, 8]) if layout == LUKS1 else 1):
            self.add(volume, b"phrase %d" % len(volume.live))
        paths = [f"/etc/{name}{n}.key" for n in range(len(volume.of_boot))]
        for path, key in zip(paths, volume.of_boot):
            self.put(path[1:], key)
        if len(paths) < 2 and self.chance.random() < 0.4:
            volume.pinned = len(paths)
        options = "luks" if volume.pinned is None else f"key-slot={volume.pinned}"
        lines = [f"{name}{n or ''} /{name} {p} {options}\n" for n, p in enumerate(paths or ["-"])]
        return volume, "".join(lines)

    def begin(self, seed):
        self.chance = random.Random(seed)
        shutil.rmtree(self.root / "etc")
        self.install_grub("2.12", opens=False)
        self.volumes, lines = zip(*map(self.make_volume, ("root", "data")))
        self.put("etc/crypttab", "".join(lines))
        keys = {f"etc/root{n}.key": key for n, key in enumerate(self.volumes[0].of_boot)}
        self.put(IMAGE, initramfs(keys))

    def choose_command(self, volume):
        """Returns its words, the key that it adds, and the keys that it ends by volume."""
        name, key = self.chance.choice(COMMANDS), self.chance.choice(sorted(volume.live))
        cost = f"--kdf pbkdf2 --t-cost {self.chance.randint(2, 9)}000 --allow-weak"
        words, new = [name, volume.path, "-d", self.key_file(key)], self.new_key()
        if name == "upgrade":
            files = [word for k in sorted(volume.live) for word in ("-d", self.key_file(k))]
            return [name, self.on_board, cost, *files], None, {}
        if name == "retune":
            return [*words, cost, "--priority normal"], None, {}
        if name == "remove-key":
            number = self.chance.choice(
                [n for n in volume.numbers() if not volume.opens(key, n)] or [0]
            )
            ended = {k for k in volume.live if volume.opens(k, number)}
            return [*words, f"-S {number}"], None, {volume: ended}
        words += ["--new-keyfile", self.key_file(new), "--allow-weak"]
        if name == "add-key":
            return [*words[:-1], cost, "--priority normal"], new, {volume: set()}
        if self.chance.random() < 0.5:
            return words, new, {volume: {key}}
        return [name, *words[2:]], new, {v: {key} for v in self.volumes if key in v.live}

    def assert_no_key_is_lost(self, added, ended):
        """While a key is replaced, the old or the new one opens."""
        for volume in self.volumes:
            for key in volume.live:
                if key not in ended.get(volume, ()):
                    self.assertTrue(volume.opens(key), key)
                elif added:
                    self.assertTrue(volume.opens(key) or volume.opens(added), key)

    def step(self):
        volume = self.chance.choice(self.volumes)
        words, added, ended = self.choose_command(volume)
        images = [v.path.read_bytes() for v in self.volumes]
        openers = [v.openers() for v in self.volumes]
        kind = self.chance.choice(["", "kill", "kill", "tear"])
        env = fault_environment(volume, kind, self.chance.randint(2, 40), self.dir / "log")
        done = run(KDFCAL, *words, self.in_root, env=env)
        events, is_done = {words[0]}, False
        if done.returncode < 0:
            self.assert_no_key_is_lost(added, ended)
            done = run(KDFCAL, *words, self.in_root)
            events.add("crash")
            is_done = "may be done already" in said(done)
        # An upgrade goes on past a volume without room, and ends no key either way.
        if done.returncode not in (0, 8) and words[0] != "upgrade" and not is_done:
            self.assertIn(done.returncode, (1, 2, 4), done.stderr)
            self.assertTrue([v.path.read_bytes() for v in self.volumes] == images, done.stderr)
            return {f"refused {words[0]}"}
        for changed, keys in ended.items():
            changed.live = (changed.live - keys) | ({added} - {None})
            self.assertEqual([key for key in keys if changed.opens(key)], [])
        self.assert_no_key_is_lost(None, {})
        for each, before in zip(self.volumes, openers):
            self.assertLessEqual(before, each.openers(), (words, done.stderr))
        return events

    def test_whoever_had_a_way_in_has_one_after_every_command_that_succeeds(self):
        events = set()
        for seed in range(SEED, SEED + min(max(effort(4, 40), 4), 200)):
            with self.subTest(seed=seed):
                self.begin(seed)
                events.update(*(self.step() for _ in range(STEPS)))
        refusals = {"refused change-key", "refused remove-key"}
        self.assertLessEqual({*COMMANDS, *refusals, "crash"}, events)


if __name__ == "__main__":
    unittest.main()
