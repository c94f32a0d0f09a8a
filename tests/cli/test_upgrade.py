# SPDX-License-Identifier: GPL-2.0-or-later
"""upgrade. The times are a profile's, so that no result depends on this machine."""

import json
import os
import random
import shutil
import unittest

from harness import KDFCAL, Terminal, converts, run
from volume import LUKS1, PBKDF2, Volume, pbkdf2

from system import SOUND, UNDISTURBED, UUID, SystemCase

UPGRADED = ("argon2id", 8192, 9, 1)
RANDOM_KEY = random.Random(1).randbytes(64)
# The board takes 1.58 s for this.
SLOW_PBKDF2 = pbkdf2(300000)


class UpgradeCase(SystemCase):
    def setUp(self):
        super().setUp()
        self.install_grub("2.12", opens=False)
        self.on_board = self.board()
        self.cost = f"{self.on_board} --mem 8M --target 1s"
        self.backups = self.dir / "back ups"
        self.with_backups = f"--header-backup-dir={self.backups}".encode()

    def images(self):
        return [path.read_bytes() for path in sorted(self.root.glob("disk*"))]

    def upgrade(self, *options, stdin=b"old\n", **expected):
        self.document = self.json("upgrade", self.in_root, *options, stdin=stdin, **expected)
        return [result["action"] for result in self.document["results"]]

    def changes_nothing(self, *options, **expected):
        before = self.images()
        actions = self.upgrade(*options, **expected)
        self.assertTrue(self.images() == before)
        return actions

    def plan(self, *options, status=0):
        done = self.kdfcal(
            "upgrade --dry-run", self.in_root, *options, stdin=b"old\n", status=status
        )
        return " ".join(done.stdout.split())

    def add_disks(self, count, passphrase=b"old"):
        names = [f"disk{n}" for n in range(count)]
        lines = "".join(f"{name} /{name} none luks\n" for name in names)
        self.put("etc/crypttab", f"root /disk none luks\n{lines}")
        return [Volume.format(self.root / name, PBKDF2, passphrase) for name in names]


class Keys(UpgradeCase):
    def test_one_result_for_each_keyslot_and_a_second_run_changes_nothing(self):
        for key in (b"second", b"lost", b"token"):
            self.volume.add_key(key, PBKDF2)
        self.volume.add_token("systemd-tpm2", [3])
        token_slot = self.volume.slots()[3]
        options = self.cost, "-d", self.file("a", "old"), "-d", self.file("b", "second")
        planned = self.changes_nothing(*options, "--dry-run", status=8)
        self.assertEqual(planned, ["dry-run", "dry-run", "no-key", "unchanged"])
        done = self.upgrade(*options, status=8, says="1 weak keyslot remains")
        self.assertEqual(done, ["written", "written", "no-key", "unchanged"])
        first, _, lost, _ = self.document["results"]
        self.assert_has(first, path=str(self.volume.path), weak=False, previous_guesses_per_s=8.9e6)
        self.assertGreater(first["measured_ms"], 0)
        self.assertTrue(lost["weak"] and "No key" in lost["reason"])
        self.assertEqual([self.volume.cost(n) for n in (0, 1)], [UPGRADED] * 2)
        self.assertTrue(self.volume.opens(b"old", 0) and self.volume.opens(b"second", 1))
        self.assertEqual(self.volume.slots()[3], token_slot)
        self.assertNotIn("written", self.changes_nothing(*options, status=8))

    def test_a_passphrase_is_typed_once_and_the_plan_confirmed_once(self):
        disks = self.add_disks(2)
        disks[1].add_key(b"s3cret", PBKDF2)
        for answer, status in [(b"n\n", 1), (b"y\n", 0)]:
            self.assertEqual(self.volume.cost(0)[0], "pbkdf2")
            with Terminal("upgrade", self.in_root, self.cost) as terminal:
                terminal.answer(b"or for 3 other keyslots", b"old\n")
                terminal.answer(b"keyslot 1 of", b"typo\n")
                terminal.expect(b"opens no keyslot")
                terminal.answer(b"keyslot 1 of", b"s3cret\n")
                terminal.answer(b"Upgrade 3 volumes?", answer)
                self.assertEqual(terminal.finish(), status)
                self.assertEqual(terminal.screen.count(b"[y/"), 1)
                self.assertNotIn(b"s3cret", terminal.screen)
        self.assertEqual([disks[0].cost(0), disks[1].cost(1)], [UPGRADED] * 2)

    def test_keys_that_open_nothing(self):
        key = self.file("key", "old\n")
        self.assertEqual(
            self.changes_nothing(self.cost, "-d", key, status=2, says="final newline"), ["no-key"]
        )

    def test_an_empty_passphrase_comes_from_a_file(self):
        self.volume.add_key(b"", PBKDF2)
        self.assertEqual(
            self.upgrade(self.cost, "-d", self.file("empty", ""), status=8), ["no-key", "written"]
        )

    def test_bad_options_come_before_any_key(self):
        for options, says in [
            ("--total-target 8s --target 1s", "no --target"),
            ("--mem 1G,2G", "not a list"),
            ("--mem auto --t-cost 4", "not --t-cost"),
            ("--key-file /nonexistent", "cannot read the key file"),
            ("--header-backup-dir /nonexistent/too", "cannot write to /nonexistent: No such"),
            ("--format args", "does not apply"),
        ]:
            self.kdfcal("upgrade", self.in_root, options, status=1, says=says)


class Costs(UpgradeCase):
    def test_the_default_is_the_most_memory_for_two_seconds(self):
        self.upgrade(self.on_board)
        self.assertEqual(self.volume.cost(0), ("argon2id", 24576, 4, 1))

    def test_nothing_is_weakened_unasked(self):
        self.format(SOUND.replace("iterations 4", "iterations 30"))
        self.assertEqual(self.changes_nothing(self.cost), ["unchanged"])
        self.assertIn("--allow-weak lowers it", self.document["results"][0]["reason"])
        self.upgrade(self.cost, "--allow-weak")
        self.assertEqual(self.volume.cost(0), UPGRADED)
        self.format(PBKDF2)
        self.changes_nothing(self.on_board, "--mem 8M --t-cost 4", status=1, says="refused")
        self.changes_nothing(self.on_board, "--mem 24M --target 1s", status=6)

    def test_a_drift_rewrites_nothing(self):
        self.upgrade(self.cost)
        longer = self.on_board, "--mem 8M --target 1.5s"
        self.changes_nothing(*longer)
        self.assertIn("--tolerance 1", self.document["results"][0]["reason"])
        self.assertEqual(self.upgrade(*longer, "--tolerance 1"), ["written"])

    def test_argon2i_keeps_its_memory_and_its_passes(self):
        self.format(
            SOUND.replace("argon2id", "argon2i")
            .replace("12288", "24576")
            .replace("iterations 4", "iterations 5")
        )
        self.upgrade(self.on_board, "--target 1s")
        self.assertEqual(self.volume.cost(0), ("argon2id", 24576, 5, 1))

    def test_six_disks_share_one_wait(self):
        self.add_disks(5)
        for options in ("--mem 8M --total-target 5700ms", "--total-target 11s"):
            self.assertEqual(self.upgrade(self.on_board, options), ["written"] * 6)
            audited = self.json("audit --system", self.in_root, self.on_board)["boot_ms"]
            self.assertAlmostEqual(audited / (11000 if "11s" in options else 5700), 1, delta=0.05)
            self.assertAlmostEqual(self.document["boot_ms"], audited, delta=1)
            self.changes_nothing(self.on_board, options)

    def test_a_disk_that_stays_leaves_the_rest_of_the_wait(self):
        (other,) = self.add_disks(1, b"theirs")
        other.cryptsetup("luksConvertKey -d -", SLOW_PBKDF2, stdin=b"theirs")
        self.upgrade(self.on_board, "--mem 8M --total-target 2580ms", status=8)
        self.assertEqual(self.volume.cost(0), UPGRADED)

    def test_each_size_is_measured_once(self):
        self.add_disks(3)
        options = "--mem 9M --target 100ms --dry-run --progress-json", UNDISTURBED
        done = self.kdfcal("upgrade", self.in_root, *options, stdin=b"old")
        steps = [json.loads(line)["message"] for line in done.stderr.splitlines()]
        self.assertEqual(sum(step.startswith("timing argon2id") for step in steps), 1)


class Unattended(UpgradeCase):
    def wait_of_key_file(self):
        done = run(KDFCAL, "audit --system --format json", self.in_root, self.on_board)
        return json.loads(done.stdout)["boot_ms"]

    def test_a_key_file_gets_stronger_and_no_slower(self):
        self.add_key_file(SLOW_PBKDF2, RANDOM_KEY)
        before = self.wait_of_key_file()
        self.assertEqual(self.upgrade(self.on_board), ["written"] * 2)
        self.assertEqual(self.volume.cost(1)[0], "argon2id")
        self.assertLess(self.wait_of_key_file(), before)
        self.changes_nothing(self.on_board)

    def test_a_random_key_is_offered_and_never_assumed(self):
        self.add_key_file(PBKDF2, RANDOM_KEY)
        before = self.wait_of_key_file()
        self.assertEqual(self.upgrade(self.cost, status=8), ["written", "unchanged"])
        self.assertIn("--random-key", self.document["results"][1]["reason"])
        self.assertLessEqual(self.wait_of_key_file(), before)
        self.assertEqual(self.upgrade(self.cost, "--random-key"), ["unchanged", "written"])
        self.assertEqual((self.volume.cost(0), self.volume.cost(1)[2]), (UPGRADED, 1000))
        self.changes_nothing(self.cost, "--random-key")

    def test_a_preferred_passphrase_gives_way_to_clevis(self):
        self.volume.add_key(b"token", PBKDF2)
        self.volume.add_token("clevis", [1])
        self.volume.cryptsetup("config --key-slot 0 --priority prefer")
        before = self.wait_of_key_file()
        self.upgrade(self.cost)
        self.assertLess(self.wait_of_key_file(), before)

    def test_a_passphrase_stays_ahead_of_a_slow_keyslot(self):
        self.volume.add_key(b"theirs", SLOW_PBKDF2)
        self.upgrade(self.cost, status=8)
        self.assert_has(self.document["results"][0], priority="prefer", cumulative_ms=1000)

    def test_a_key_that_is_not_at_hand_may_be_the_boots(self):
        for table in ("root /disk /key luks,keyscript=/bin/cat\n", ""):
            self.format(PBKDF2)
            self.volume.add_key(b"theirs", SLOW_PBKDF2)
            self.put("etc/crypttab", table)
            self.upgrade(self.cost, "--unlocker host", self.volume.path, status=8)
            ours, theirs = self.document["results"]
            self.assertEqual((ours["priority"], theirs["cumulative_ms"]), ("normal", 1580))
            self.assertNotIn("remove-key", theirs["reason"])


class Volumes(UpgradeCase):
    def test_a_failure_hides_no_other_result(self):
        broken, good = self.add_disks(2)
        broken.path.write_bytes(bytes(4096))
        table = (self.root / "etc/crypttab").read_text()
        self.put("etc/crypttab", f"gone /gone none luks\nusb /usb none luks,nofail\n{table}")
        self.assertEqual(self.upgrade(self.cost, status=4, says="2 of 5 volumes"), ["written"] * 2)
        found = [(bool(device["error"]), device["absent"]) for device in self.document["devices"]]
        self.assertEqual(found, [(1, 0), (0, 1), (0, 0), (1, 0), (0, 0)])
        self.assertEqual(good.cost(0), UPGRADED)

    def test_backups_are_named_by_uuid_and_never_overwritten(self):
        clone = Volume(shutil.copy(self.volume.path, self.root / "disk0"))
        clone.add_key(b"old", PBKDF2)
        devices = self.volume.path, clone.path, self.volume.path
        self.upgrade(self.cost, self.with_backups, "--unlocker host", *devices)
        self.upgrade(self.on_board, self.with_backups)
        names = [f"{UUID}{n}.header" for n in ("", ".2", ".3")]
        self.assertEqual({path.name for path in self.backups.iterdir()}, set(names))
        saved = [Volume(self.backups / name) for name in names]
        self.assertEqual([len(backup.slots()) for backup in saved], [1, 2, 1])
        self.assertEqual([saved[0].cost(0)[0], saved[2].cost(0)], ["pbkdf2", UPGRADED])

    def test_where_grubs_part_is_unknown(self):
        shutil.rmtree(self.root / "boot")
        self.changes_nothing(self.cost, status=1)
        self.assertIn("--unlocker host", self.document["results"][0]["reason"])
        with Terminal(
            "upgrade", self.in_root, self.cost, "-d", self.file("key", "old")
        ) as terminal:
            terminal.answer(b"Does GRUB open", b"n\n")
            terminal.answer(b"Upgrade 1 volume?", b"y\n")
            self.assertEqual(terminal.finish(), 0)

    def test_under_grub_the_passphrase_stays_pbkdf2(self):
        self.install_grub("2.06")
        self.add_key_file(PBKDF2, RANDOM_KEY)
        self.upgrade("--random-key --mem 1G", UNDISTURBED)
        kdf, name, iterations = self.volume.cost(0)
        self.assertEqual((kdf, name, iterations >= 600000), ("pbkdf2", "sha256", True))
        if self.can_check(shutil.which("grub-fstest"), "needs grub-fstest"):
            done = run("grub-fstest", "-C", self.volume.path, "ls", stdin=b"old\n")
            self.assertIn("(crypto0)", done.stdout)

    def test_the_plan_fits_80_columns(self):
        self.add_key_file(SLOW_PBKDF2, RANDOM_KEY)
        self.put("etc/crypttab", "root /disk /etc/keys/root.key luks\n")
        done = self.kdfcal("upgrade --dry-run", self.in_root, self.on_board, stdin=b"old")
        lines = [line for line in done.stdout.splitlines() if str(self.dir) not in line]
        self.assertLessEqual(max(map(len, lines)), 80)
        self.assertRegex(done.stdout, r"(?s)crypttab.*guesses a second.*Writing takes about")


class Luks1(UpgradeCase):
    def format(self, options):
        self.volume = Volume.format(self.root / "disk", options, layout=f"{LUKS1} --uuid {UUID}")

    @converts
    def test_three_keys_in_one_command(self):
        keys = [b"old", b"second", b"third"]
        for key in keys[1:]:
            self.volume.add_key(key, PBKDF2)
        with self.volume.path.open("r+b") as image:
            image.seek(1 << 20)
            image.write(b"data")
        options = self.cost, self.with_backups
        self.changes_nothing(*options, "--dry-run", stdin=b"\n".join(keys))
        self.assertFalse(self.backups.exists())
        self.assertEqual(self.upgrade(*options, stdin=b"\n".join(keys)), ["written"] * 3)
        self.assert_has(self.document["devices"][0], converted=True, luks_version=2)
        self.assertEqual(list(self.volume.slots()), [0, 1, 2])
        backup = Volume(self.backups / f"{UUID}.header")
        for number, key in enumerate(keys):
            self.assertEqual(self.volume.cost(number), UPGRADED)
            self.assertTrue(self.volume.opens(key, number) and backup.opens(key, number))
        self.assertEqual(self.volume.path.read_bytes()[1 << 20 :][:4], b"data")
        self.changes_nothing(*options, stdin=b"\n".join(keys))

    def test_without_a_backup_it_is_done_in_place(self):
        self.assertEqual(self.upgrade(self.on_board, status=8), ["written"])
        self.assertEqual(self.volume.iterations(), {0: 600000})
        self.assertIn("--header-backup-dir", self.document["devices"][0]["advice"][-1])

    @converts
    def test_a_detached_header(self):
        header, data = self.dir / "header", self.file("data", bytes(1 << 20))
        layout = "--type luks1 -s 256 --header"
        Volume(data).cryptsetup("luksFormat -q -d -", PBKDF2, layout, header, stdin=b"old")
        self.upgrade(self.cost, self.with_backups, "--unlocker host", data, "--header", header)
        self.assertEqual((Volume(header).cost(0), data.read_bytes()), (UPGRADED, bytes(1 << 20)))

    def test_it_is_not_converted_for_nothing(self):
        self.changes_nothing(self.cost, self.with_backups, stdin=b"", status=8)

    def test_obstacles(self):
        options = self.on_board, self.with_backups
        with self.volume.path.open("r+b") as image:
            image.seek(4096 + 8 * 65536)
            image.write(b"LUKSMETA")
        self.assertIn("stays LUKS1, because libcryptsetup", self.plan(*options, status=8))
        shutil.rmtree(self.root / "boot")
        self.assertIn("not known whether GRUB", self.plan(*options, "--kdf argon2id", status=8))

    def test_in_use(self):
        device = self.loop_device(self.volume.path)
        claim = os.open(device, os.O_RDONLY | os.O_EXCL)
        self.addCleanup(os.close, claim)
        self.upgrade(self.on_board, self.with_backups, "--unlocker host", device, status=8)
        self.assertIn(f"kdfcal upgrade UUID={UUID} --unlocker host", str(self.document["devices"]))
        self.put("etc/crypttab", f"root {device}\n")
        plan = self.plan(self.on_board, "--unlocker host", device, status=8)
        self.assertRegex(plan, f"live system.*luksHeaderBackup.*convert --type luks2 UUID={UUID}")
        self.assertEqual(self.volume.iterations(), {0: 600000})

    def test_a_key_file_behind_it_gets_no_slower(self):
        self.add_key_file(PBKDF2, RANDOM_KEY)
        self.changes_nothing(self.on_board, status=8)
        self.assertIn("key-slot=1", self.document["results"][0]["reason"])
        self.put("etc/crypttab", "root /disk /etc/keys/root.key luks,key-slot=1\n")
        self.assertEqual(self.upgrade(self.on_board, status=8), ["written", "unchanged"])


if __name__ == "__main__":
    unittest.main()
