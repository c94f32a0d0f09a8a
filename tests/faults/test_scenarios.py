# SPDX-License-Identifier: GPL-2.0-or-later
"""Kills, torn, failed and lost writes, signals and power cuts in the other kinds of write."""

import os
import random
import shutil
import signal
import unittest

from cuts import cuts_of
from faulty import (
    BOARD,
    HEADERS_END,
    NEW,
    OLD,
    RETUNE,
    FaultCase,
    TinyVolume,
    cost_of,
    effort,
    once,
    overwritten,
)
from harness import converts, slow
from volume import CHEAP, LUKS1, PBKDF2, SMALL, Volume

RANDOM_KEY = random.Random(1).randbytes(64)
# The writes and syncs of a conversion end within these, in every libcryptsetup.
CONVERSION_ENDS, CONVERSION_EPOCHS = 15, 3
UPGRADED = ("argon2id", 9216, 4, 1)


class Scenario:
    """A subclass has a `command`, and says what is safe and what is finished."""

    def points(self, kind):
        log = once((type(self), "log"), lambda: self.operations(self.command))
        letters = "w" if kind in ("tear", "lose") else "ws"
        return [at for at, letter in enumerate(log, 1) if letter in letters]

    def assert_safe_and_finishable(self, volume):
        self.assert_safe(volume)
        self.finish(self.command, volume)
        self.assert_done(volume)

    def try_kind(self, kind, statuses, **variables):
        for at in self.choose(self.points(kind), effort(1, 6 if kind == "signal" else 17)):
            with self.subTest(at=at):
                volume = self.fresh_volume()
                done = self.attempt(self.command, volume, kind, at, **variables)
                self.assertIn(done.returncode, statuses, done.stderr)
                if done.returncode == 0:
                    self.assert_done(volume)
                if kind == "signal":
                    self.assert_opens(volume)
                self.assert_safe_and_finishable(volume)

    def test_kill(self):
        self.try_kind("kill", [-signal.SIGKILL])

    def test_tear(self):
        self.try_kind("tear", [-signal.SIGKILL])

    def test_error(self):
        self.try_kind("error", [0, 4])

    def test_lose(self):
        self.try_kind("lose", [0, 4])

    def test_signal(self):
        self.try_kind("signal", [-signal.SIGINT], FAULT_SIGNAL=str(signal.SIGINT.value))

    def cuts(self, volume):
        image = volume.path.read_bytes()
        done = self.recorded(self.command, volume)
        self.assertEqual(done.returncode, 0, done.stderr)
        return list(cuts_of(image, done.epochs, drops_syncs=False))

    def after_cut(self, cut):
        return self.volume_of(overwritten(cut.image, [cut.pieces[n] for n in cut.kept]))

    def test_power_cuts(self):
        for cut in self.choose(self.cuts(self.fresh_volume()), effort(2, 25)):
            with self.subTest(epoch=cut.epoch, kept=cut.kept):
                volume = self.after_cut(cut)
                if self.may_leave_dead_keyslot(cut):
                    self.assert_safe(volume)
                    self.assertIn(self.attempt(self.command, volume).returncode, [0, 8])
                    self.assert_opens(volume)
                else:
                    self.assert_safe_and_finishable(volume)

    def may_leave_dead_keyslot(self, cut):
        """libcryptsetup 2.8.7 and later do not sync between key material and header."""
        offsets = [offset for offset, _ in cut.pieces]
        return cut.image[7] == 2 and min(offsets) < HEADERS_END <= max(offsets)

    def assert_safe(self, volume):
        self.assert_opens(volume)

    def assert_opens(self, volume):
        self.assertTrue(volume.opens(b"old") and volume.opens(b"other"))


class ChangeKey(Scenario, FaultCase):
    command = "change-key --key-slot 0", b"old\nnew\n"

    def assert_opens(self, volume):
        self.assertTrue(volume.opens(b"old") or volume.opens(b"new"))
        self.assertEqual(volume.keyslot(1), self.template.keyslot(1))

    def assert_done(self, volume):
        self.assert_retuned(volume, cost=OLD, passphrase=b"new")
        self.assertFalse(volume.opens(b"old"))


class UnderKeySlot:
    """The crypttab names keyslot 0, so that is derived before the old one goes."""

    def setUp(self):
        super().setUp()
        (self.dir / "etc").mkdir()
        self.file("etc/crypttab", "root /image none key-slot=0\n")
        words, stdin = self.command
        self.command = f"{words} --root {self.dir} --unlocker host", stdin


class RetuneUnderKeySlot(UnderKeySlot, Scenario, FaultCase):
    command = RETUNE

    def assert_done(self, volume):
        self.assert_retuned(volume, cost=NEW)

    def with_interim(self):
        """Each state in which the new keyslot lies at the lowest free number, before the swap."""
        images = self.interrupted_images(self.command, wiped=True)
        images = [image for image in images if 2 in self.volume_of(image).slots()]
        self.assertEqual(len(images), 2)
        return images

    def test_what_a_crash_leaves_before_the_swap_goes_with_any_second_run(self):
        words, stdin = self.command
        keeping = words.replace("--mem 128K --t-cost 5", "--mem 64K --t-cost 4"), stdin
        for image in self.with_interim():
            for command, cost in ((self.command, NEW), (keeping, OLD), (RETUNE, NEW)):
                volume = self.volume_of(image)
                self.finish(command, volume)
                self.assert_retuned(volume, cost=cost)

    def test_a_second_crash_after_that(self):
        for image in self.with_interim():
            count = len(self.finish(self.command, self.volume_of(image)).log)
            for at in self.choose(range(1, count + 1), effort(3)):
                volume = self.volume_of(image)
                self.attempt(self.command, volume, "kill", at)
                self.assert_safe_and_finishable(volume)

    def test_another_key_at_that_number_stays(self):
        for image in self.with_interim():
            volume = self.volume_of(image)
            volume.cryptsetup("luksKillSlot -q", after="2")
            same_cost = CHEAP.replace("memory 64", "memory 128").replace("ions 4", "ions 5")
            volume.add_key(b"theirs", same_cost, existing=b"other")
            self.finish(self.command, volume)
            self.assert_retuned(volume, others=(1, 2))
            self.assertTrue(volume.opens(b"theirs", 2))


@slow
class ChangeKeyUnderKeySlot(UnderKeySlot, ChangeKey):
    pass


class RemoveKey(Scenario, FaultCase):
    def setUp(self):
        super().setUp()
        self.backup = self.dir / "backup"
        self.command = f"remove-key --key-slot 1 --header-backup-file {self.backup}", b"old\n"

    def fresh_volume(self):
        self.backup.unlink(missing_ok=True)
        return super().fresh_volume()

    def may_leave_dead_keyslot(self, cut):
        return False

    def assert_opens(self, volume):
        self.assertTrue(volume.opens(b"old", 0))

    def assert_done(self, volume):
        self.assertEqual(list(volume.slots()), [0])
        self.assertEqual(volume.keyslot(0), self.template.keyslot(0))
        copies = {volume.read(start + 4096, 12288) for start in (0, HEADERS_END // 2)}
        self.assertEqual(len(copies), 1)


@slow
class RandomKey(Scenario, FaultCase):
    def setUp(self):
        super().setUp()
        self.command = f"add-key --random-key --new-keyfile {self.file('key', RANDOM_KEY)}", b"old"

    def assert_done(self, volume):
        metadata = volume.metadata()
        self.assertEqual(sorted(metadata["keyslots"]), ["0", "1", "2"])
        (mark,) = [token for token in metadata["tokens"].values() if token["type"] != "example"]
        self.assert_has(mark, keyslot="2", salt=metadata["keyslots"]["2"]["kdf"]["salt"])
        self.assertTrue(volume.opens(RANDOM_KEY, 2))


class Luks1Case(FaultCase):
    def setUp(self):
        super().setUp()
        self.luks2 = self.template.path.read_bytes()
        self.template = Volume(self.file("luks1", once("luks1", self.make_luks1)))

    def make_luks1(self):
        volume = Volume.format(self.dir / "one", PBKDF2, layout=LUKS1)
        volume.add_key(b"other", PBKDF2)
        return volume.path.read_bytes()

    def fresh_volume(self):
        return self.volume_of(self.template.path.read_bytes())

    def volume_of(self, image):
        return Volume(self.file("image", image))

    def assert_left_with(self, volume, iterations):
        self.assertEqual(volume.iterations(), iterations)
        self.assertTrue(volume.opens(b"other", 1))
        self.assertNotIn(b'{"sequence"', volume.path.read_bytes()[1024:4096])


class Luks1Retune(Scenario, Luks1Case):
    command = "retune --t-cost 2000 --allow-weak", b"old\n"

    def assert_done(self, volume):
        self.assert_left_with(volume, {0: 2000, 1: 1000})
        self.assertTrue(volume.opens(b"old", 0))


@slow
class Luks1RetuneUnderKeySlot(UnderKeySlot, Luks1Retune):
    pass


@slow
class Luks1AddKey(Scenario, Luks1Case):
    command = "add-key --t-cost 2000 --allow-weak", b"old\nnew\n"

    def assert_done(self, volume):
        self.assert_left_with(volume, {0: 1000, 1: 1000, 2: 2000})
        self.assertTrue(volume.opens(b"new", 2))


class Luks1ChangeKey(Scenario, Luks1Case):
    command = "change-key --key-slot 0", b"old\nnew\n"

    def assert_opens(self, volume):
        self.assertTrue(volume.opens(b"old") or volume.opens(b"new"))

    def assert_done(self, volume):
        self.assert_left_with(volume, {0: 1000, 1: 1000})
        self.assertTrue(volume.opens(b"new", 0) and not volume.opens(b"old"))


class Luks1RemoveKey(Scenario, Luks1Case):
    command = "remove-key --key-slot 0", b"other\n"

    def assert_opens(self, volume):
        self.assertTrue(volume.opens(b"other", 1))

    def assert_done(self, volume):
        self.assert_left_with(volume, {1: 1000})


@converts
class Upgrade(Scenario, Luks1Case):
    """LUKS1 and then LUKS2. The faults are in the first, and the second waits beside it."""

    def setUp(self):
        super().setUp()
        self.backups, self.beside = self.dir / "backups", Volume(self.dir / "beside")
        self.luks1 = self.template.path.read_bytes()
        self.command = f"upgrade {self.options()} {self.order()}", b"old\nother\n"

    def options(self):
        cost = f"--profile {BOARD} --mem 9M --t-cost 4"
        return f"{cost} --unlocker host --header-backup-dir {self.backups}"

    def order(self):
        return f"{self.dir / 'image'} {self.beside.path}"

    def fresh_volume(self):
        shutil.rmtree(self.backups, ignore_errors=True)
        self.beside.path.write_bytes(self.luks2)
        return super().fresh_volume()

    def after_cut(self, cut):
        self.beside.path.write_bytes(self.luks2)
        first = once("backup", lambda: self.backup_of_luks1().read_bytes())
        name = self.backup_of_luks1()
        shutil.rmtree(self.backups)
        self.backups.mkdir()
        name.write_bytes(first)
        return super().after_cut(cut)

    def backup_of_luks1(self):
        return self.backups / f"{self.luks1[168:204].decode()}.header"

    def assert_safe(self, volume):
        """Only the backup has to open while the header is being converted."""
        is_converting = volume.version() == 1 or not volume.opens(b"old")
        self.assert_opens(Volume(self.backup_of_luks1()) if is_converting else volume)
        self.assert_opens(self.beside)

    def points(self, kind):
        """Two syncs come before the backup: when the header is read, and before the write."""
        return [at for at in super().points(kind) if at > 2]

    def assert_done(self, volume):
        for upgraded in (volume, self.beside):
            slots = upgraded.slots()
            self.assertEqual({n: cost_of(s) for n, s in slots.items()}, {0: UPGRADED, 1: UPGRADED})
            self.assertTrue(upgraded.opens(b"old", 0) and upgraded.opens(b"other", 1))
            self.assertNotIn("kdfcal-plan", str(upgraded.metadata()["tokens"]))
        self.assertEqual(Volume(self.backup_of_luks1()).iterations(), {0: 1000, 1: 1000})


class Conversion(Upgrade):
    """Only the writes up to the end of the conversion."""

    def points(self, kind):
        return [at for at in super().points(kind) if at <= CONVERSION_ENDS]

    def cuts(self, volume):
        cuts = super().cuts(volume)
        return [cut for cut in cuts if int(cut.epoch) < CONVERSION_EPOCHS]

    def broken(self):
        """The key material has moved, and the header is still that of LUKS1."""
        moved = once("moved", lambda: self.recorded(self.command, self.fresh_volume()).epochs[0])
        at = self.points("tear")[len(moved)]
        volume = self.fresh_volume()
        self.attempt(self.command, volume, "kill", at)
        self.assertFalse(volume.opens(b"old") or volume.opens(b"other"))
        return volume

    def test_a_second_crash_in_the_restore(self):
        for kind in ("tear", "lose", "error"):
            volume = self.broken()
            self.assertNotEqual(self.attempt(self.command, volume, kind, 3).returncode, 0)
            self.assert_safe_and_finishable(volume)
        cuts = [cut for cut in super().cuts(self.broken()) if cut.epoch == "0"]
        for cut in self.choose(cuts, effort(1, 15)):
            with self.subTest(kept=cut.kept):
                self.assert_safe_and_finishable(self.after_cut(cut))

    def test_a_dry_run_restores_nothing(self):
        volume = self.broken()
        before = volume.path.read_bytes()
        self.assertIn(
            "first restored from",
            " ".join(self.finish(self.command, volume, "--dry-run").stdout.split()),
        )
        self.assertTrue(volume.path.read_bytes() == before)

    def test_nothing_is_written_without_the_backup(self):
        volume = self.broken()
        for command in ("upgrade", "retune", "change-key"):
            self.kdfcal(command, volume.path, stdin=b"old", status=4, says="was interrupted")

    def test_a_backup_with_fewer_keys_is_not_taken(self):
        volume = self.fresh_volume()
        self.backups.mkdir()
        volume.cryptsetup("luksHeaderBackup --header-backup-file", self.backup_of_luks1())
        volume.add_key(b"third", PBKDF2)
        moved = self.recorded(
            self.command, self.volume_of(image := volume.path.read_bytes())
        ).epochs[0]
        self.volume_of(overwritten(image, [*moved, (6, b"\0\2")]))
        self.assertEqual(self.attempt(self.command, volume).returncode, 8)
        self.assertTrue(volume.opens(b"third") and volume.opens(b"old"))

    def test_nothing_is_restored_over_another_volume_or_newer_keys(self):
        uuid = f"--uuid {self.luks1[168:204].decode()}"

        def reformat(volume, layout):
            volume.cryptsetup("luksFormat -q --key-file -", layout, uuid, PBKDF2, stdin=b"theirs")

        def damaged_luks2(volume):
            reformat(volume, SMALL)
            volume.path.write_bytes(overwritten(volume.path.read_bytes(), [(4096, bytes(28672))]))

        def newer_keys(volume):
            volume.path.write_bytes(self.luks1)
            volume.add_key(b"theirs", PBKDF2)
            for number in (0, 1):
                volume.cryptsetup(
                    "luksKillSlot -q --key-file -", after=str(number), stdin=b"theirs"
                )

        def wiped_keys(volume):
            volume.path.write_bytes(overwritten(self.luks1, [(4096, os.urandom(131072))]))

        def file_system(volume):
            volume.path.write_bytes(overwritten(volume.path.read_bytes(), [(0, bytes(1024))]))

        for change in (
            lambda v: reformat(v, LUKS1),
            lambda v: reformat(v, SMALL),
            damaged_luks2,
            newer_keys,
            wiped_keys,
            file_system,
        ):
            volume = self.broken()
            change(volume)
            before = volume.path.read_bytes()
            self.assertIn(self.attempt(self.command, volume).returncode, [4, 8])
            self.assertTrue(volume.path.read_bytes() == before)


@slow
class UpgradeSecond(Upgrade):
    """The faults are in the LUKS2 volume, after the LUKS1 one is done."""

    def setUp(self):
        super().setUp()
        self.template = TinyVolume(self.file("template", self.luks2))

    def order(self):
        return f"{self.beside.path} {self.dir / 'image'}"

    def fresh_volume(self):
        volume = super().fresh_volume()
        self.beside.path.write_bytes(self.luks1)
        return volume

    def after_cut(self, cut):
        return Scenario.after_cut(self, cut)


if __name__ == "__main__":
    unittest.main()
