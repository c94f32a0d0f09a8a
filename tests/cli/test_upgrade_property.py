# SPDX-License-Identifier: GPL-2.0-or-later
"""Upgrades seeded random headers and systems, and holds the outcome to an audit."""

import json
import os
import random
import shutil
import unittest

from crashes import CrashCase
from harness import KDFCAL, run, slow
from volume import CHEAP, LUKS1, PBKDF2, Volume, pbkdf2

from system import LAYOUT, SOUND, UUID

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "30")))
COSTS = [PBKDF2, pbkdf2(60000), CHEAP, SOUND, SOUND.replace("argon2id", "argon2i")]
GOALS = ["", "--mem 8M --target 1s", "--target 3s", "--unlock-mem 40M", "--unlock-mem 27M"]
POLICIES = ["min-mem = 12M", "max-mem = 10M", "min-time = 1s\nmax-wait = 9s"]


@slow
class Upgrades(CrashCase):
    def profile(self):
        """The board, with the same times for the library that stands in for GRUB."""
        profile = json.loads((self.dir / self.board().split()[1]).read_text())
        profile["models"] += [
            {**model, "impl": "libgcrypt", "serial": True} for model in profile["models"]
        ]
        return "--profile", self.file("board.json", json.dumps(profile))

    def make_header(self, chance):
        """Returns each keyslot's key."""
        is_luks1 = chance.random() < 0.25
        costs = COSTS[:2] if is_luks1 else COSTS
        layout = f"{LUKS1} --uuid {UUID}" if is_luks1 else LAYOUT
        self.volume = Volume.format(self.root / "disk", chance.choice(costs), b"the owner", layout)
        keys = {0: b"the owner"}
        count = chance.choice([0, 1, 2, 3, 6, 7] if is_luks1 else range(4))
        for number in chance.sample(range(1, 8), count):
            keys[number] = chance.choice([b"passphrase %d" % number, chance.randbytes(64)])
            options = f"luksAddKey -q -d - --key-slot {number}", chance.choice(costs)
            self.volume.cryptsetup(*options, after=self.file("new", keys[number]), stdin=keys[0])
        for number in [] if is_luks1 else keys:
            if chance.random() < 0.3:
                priority = chance.choice(["prefer", "prefer", "ignore"])
                self.volume.cryptsetup(f"config --key-slot {number} --priority {priority}")
            if number and chance.random() < 0.2:
                kind = chance.choice(["clevis", "systemd-tpm2", "systemd-recovery", "example"])
                self.volume.add_token(kind, [number])
        return keys

    def make_system(self, chance, keys):
        for name in ("boot", "etc"):
            shutil.rmtree(self.root / name, ignore_errors=True)
        if grub := chance.choice([None, "2.06", "2.12", "2.14", "2.12", "2.12"]):
            self.install_grub(grub, opens=chance.random() < 0.4)
        self.put("etc/kernel/cmdline", chance.choice(["", "", "", "fips=1"]))
        self.of_boot = chance.sample(list(keys), chance.randint(0, min(2, len(keys))))
        for number in self.of_boot:
            self.put(f"key{number}", keys[number])
        self.pinned = chance.choice([None, None, chance.choice(list(keys))])
        options = "luks" if self.pinned is None else f"luks,key-slot={self.pinned}"
        paths = [f"/key{number}" for number in self.of_boot] or ["none"]
        lines = [f"root{n or ''} /disk {path} {options}\n" for n, path in enumerate(paths)]
        self.second = Volume.format(self.root / "second", PBKDF2, keys[0])
        if chance.random() < 0.3:
            lines.append("second /second none luks\n")
        self.put("etc/crypttab", "".join(lines))

    def interrupt(self, chance, keys):
        """Leaves the journal of a retune of keyslot 0, where that can be written."""
        cost = "--kdf pbkdf2 --t-cost 2000 --allow-weak -S 0 -d", self.file("key0", keys[0])
        env = self.faulty("kill", chance.randint(4, 30))
        run(KDFCAL, "retune --unlocker host", self.in_root, *cost, self.volume.path, env=env)

    def ways_in(self, keys):
        """The boot's keys and the passphrases that cryptsetup takes in Linux's own unlock."""
        return {
            number
            for number, key in keys.items()
            if (number in self.of_boot or key.isascii()) and self.volume.opens(key, self.pinned)
        }

    def device(self, *arguments):
        done = run(KDFCAL, *arguments, self.in_root, "--format json")
        document = json.loads(done.stdout or self.fail(done.stderr))
        return {**document["devices"][0], "status": done.returncode, "all": document}

    def openers_of(self, options):
        """The keyslots that open in a usual unlock, for the boot's first opener and for Linux."""
        return {
            (opener, slot["keyslot"])
            for opener in ("", "--unlocker host")
            for slot in self.device("audit --system --no-measure", *options, opener)["keyslots"]
            if slot["opens"] and (opener or slot["keyslot"] not in self.binary)
        }

    def try_seed(self, seed):
        chance = random.Random(seed)
        keys = self.make_header(chance)
        self.make_system(chance, keys)
        self.binary = {number for number, key in keys.items() if not key.isascii()}
        goal = [*self.profile(), chance.choice(GOALS)]
        if chance.random() < 0.25:
            goal += ["--policy", self.file("policy", chance.choice(POLICIES))]
        upgrade = ["upgrade", *goal, *chance.sample(["--random-key", "--allow-weak", "", ""], 2)]
        upgrade += [f"--header-backup-dir {self.dir}/backups{seed}"]
        given = chance.sample(list(keys), chance.randint(1, len(keys)))
        for number in given:
            upgrade += ["-d", self.file(f"key{number}", keys[number])]
        opened, ways_in = self.openers_of(goal), self.ways_in(keys)
        is_interrupted = 0 in given and ("", 0) in opened and chance.random() < 0.4
        if is_interrupted:
            self.interrupt(chance, keys)

        upgraded = self.device(*upgrade)
        self.assertIsNone(upgraded["error"])
        self.assertLessEqual(ways_in, self.ways_in(keys))
        self.assertTrue(self.second.opens(keys[0], 0))
        audited = self.device("audit --system", *goal)
        named = {(finding["id"], finding["keyslot"]) for finding in upgraded["findings"]}
        # LUKS1 cannot hold the mark of a random key, and the upgrade says so.
        results = [r for r in upgraded["all"]["results"] if r["path"] == upgraded["path"]]
        vouched = {result["keyslot"] for result in results if result["random_key"]}
        unmarked = vouched if audited["luks_version"] == 1 else set()
        for finding in audited["findings"]:
            if finding["keyslot"] not in unmarked and not (unmarked and finding["id"] == "luks1"):
                self.assertIn((finding["id"], finding["keyslot"]), named)
                self.assertTrue(upgraded["status"] or finding["severity"] != "error")
        self.assertLessEqual(opened, self.openers_of(goal))
        for number, key in keys.items():
            self.assertTrue(self.volume.opens(key, number))

        # A conversion would overwrite the journal, and so waits for the next run.
        if is_interrupted and audited["luks_version"] == 1:
            upgraded = self.device(*upgrade)
        image = self.volume.path.read_bytes()
        self.assertEqual(self.device(*upgrade)["status"], upgraded["status"])
        self.assertTrue(self.volume.path.read_bytes() == image, "the second run wrote")
        return {result["action"] for result in results}

    def test_an_audit_finds_nothing_that_the_upgrade_did_not_name(self):
        actions = set()
        for seed in SEEDS:
            with self.subTest(seed=seed):
                actions |= self.try_seed(seed)
        self.assertEqual(actions, {"written", "resumed", "unchanged", "no-key"})


if __name__ == "__main__":
    unittest.main()
