# SPDX-License-Identifier: GPL-2.0-or-later
"""add-key and retune when nothing goes wrong, and what they refuse."""

import stat
import unittest

from harness import Case, address_limit, has_lab
from volume import CHEAP, OFFLINE, PBKDF2, Volume

COST = "--mem 128K --t-cost 5 --threads 1 --allow-weak"
NEW = ("argon2id", 128, 5, 1)
TIMED = "--mem 1M --threads 1 --allow-disturbed --allow-slower"
DRY_RUN = "--dry-run --format json"


class WriteCase(Case):
    def setUp(self):
        super().setUp()
        self.volume = Volume.format(self.dir / "image")

    def retune(self, *options, stdin=b"old\n", **expected):
        return self.result("retune", self.volume.path, *options, stdin=stdin, **expected)

    def add_key(self, *options, stdin=b"old\nnew\n", **expected):
        return self.result("add-key", self.volume.path, *options, stdin=stdin, **expected)

    def refused(self, status, says, *options, command="retune", stdin=b"old\nnew\n", **more):
        before = self.volume.path.read_bytes()
        self.kdfcal(
            command, self.volume.path, *options, stdin=stdin, status=status, says=says, **more
        )
        self.assertEqual(self.volume.path.read_bytes(), before)


class Writes(WriteCase):
    def test_retune_calibrates_and_measures_the_new_keyslot(self):
        result = self.retune(TIMED, "--target 200ms --allow-weak")
        self.assert_has(result, action="written", keyslot=0, key_size_bits=256)
        self.assertEqual(self.volume.cost(0), ("argon2id", 1024, result["t_cost"], 1))
        self.assertGreater(result["measured_ms"], 0)
        self.assertEqual(result["cumulative_ms"], result["predicted_ms"])
        self.assertTrue(self.volume.opens(b"old", 0))

    def test_add_key_warns_of_the_weaker_keyslot_and_can_be_repeated(self):
        result = self.add_key(
            COST, says="keyslot 0 (argon2id, 64 KiB, 1 thread, 4 passes) is weaker"
        )
        self.assert_has(result, action="written", keyslot=1, predicted_ms=None)
        self.assertGreater(result["cumulative_ms"], result["measured_ms"])
        self.assert_has(self.add_key(COST), action="unchanged", keyslot=1)
        self.assert_has(self.add_key(COST, "--new-key-slot 5"), action="written", keyslot=5)
        self.assertEqual((self.volume.cost(1), self.volume.cost(5)), (NEW, NEW))
        self.assertTrue(self.volume.opens(b"new", 5) and self.volume.opens(b"old", 0))

    def test_a_repeated_retune_changes_nothing_but_the_priority(self):
        self.retune(COST)
        before = self.volume.slots()[0]
        self.assert_has(self.retune(COST, "--priority prefer"), action="written")
        self.assertEqual(self.volume.slots()[0], {**before, "priority": 2})
        self.assert_has(self.retune(COST.replace("cost 5", "cost 6")), action="written")

    def test_a_costlier_keyslot_is_lowered_only_when_allowed(self):
        self.retune("--mem 1M --t-cost 200 --threads 1 --allow-weak")
        kept = self.retune(TIMED, "--target 1ms", says="--allow-weak lowers it")
        self.assert_has(kept, action="unchanged", t_cost=200)
        self.assert_has(self.retune(TIMED, "--target 1ms --allow-weak"), action="written", t_cost=4)

    def test_a_pbkdf2_hash_replaces_the_af_hash(self):
        self.retune("--kdf pbkdf2-sha512 --t-cost 2000 --allow-weak")
        self.assertEqual(self.volume.cost(0), ("pbkdf2", "sha512", 2000))
        self.assertEqual(self.volume.slots()[0]["af"]["hash"], "sha512")

    def test_an_ignored_keyslot_needs_its_number_and_stays_ignored(self):
        self.volume.cryptsetup("config --key-slot 0 --priority ignore")
        self.refused(2, "need --key-slot", COST)
        self.retune(COST, "--key-slot 0")
        self.assertEqual(self.volume.slots()[0]["priority"], 0)

    def test_a_detached_header_is_written_and_the_data_is_not(self):
        data = self.file("data", bytes(4096))
        self.kdfcal("retune", data, "--header", self.volume.path, COST, stdin=b"old\n")
        self.assertEqual((self.volume.cost(0), data.read_bytes()), (NEW, bytes(4096)))

    def test_a_block_device_is_written_unless_it_is_read_only(self):
        device = self.loop_device(self.volume.path)
        self.kdfcal("retune", device, COST, stdin=b"old\n")
        self.kdfcal("add-key", device, COST, stdin=b"old\nnew\n")
        self.assertEqual(Volume(device).cost(0), NEW)
        self.assertTrue(Volume(device).opens(b"old", 0) and Volume(device).opens(b"new", 1))
        read_only = self.loop_device(self.volume.path, "--read-only")
        self.kdfcal("retune", read_only, COST, stdin=b"old\n", status=4, says="read-only")

    def test_the_backup_is_private_and_holds_the_old_keyslot(self):
        backup, before = self.dir / "backup", self.volume.metadata()
        self.retune(COST, "--header-backup-file", backup)
        self.assertEqual(stat.S_IMODE(backup.stat().st_mode) & 0o77, 0)
        self.assertEqual(Volume(backup).metadata(), before)
        self.assertTrue(Volume(backup).opens(b"old"))
        self.refused(
            1, "never overwritten", COST.replace("128K", "256K"), "--header-backup-file", backup
        )
        self.assertEqual(Volume(backup).metadata(), before)

    def test_an_existing_backup_must_hold_the_key_material(self):
        image = self.volume.path.read_bytes()
        hollow = self.file("hollow", image[:32768].ljust(len(image), b"\0"))
        self.refused(1, "never overwritten", COST, "--header-backup-file", hollow)
        self.retune(COST, "--header-backup-file", self.file("whole", image))

    def test_the_summary_says_when_nothing_will_open_at_boot(self):
        self.refused(0, "No keyslot will open the volume", COST, "--priority ignore", DRY_RUN)

    def test_a_damaged_header_is_repaired_only_by_a_real_write(self):
        with self.volume.path.open("r+b") as image:
            image.write(bytes(8192))
        self.refused(0, "is damaged", COST, DRY_RUN, "--header-backup-file", self.dir / "backup")
        self.refused(2, "opens no keyslot", COST, stdin=b"wrong\n")
        self.assertFalse((self.dir / "backup").exists())
        self.retune(COST)
        self.assertEqual(self.volume.path.read_bytes()[:4], b"LUKS")


class Refusals(WriteCase):
    def test_devices_that_cannot_be_written(self):
        self.kdfcal("retune", self.dir / "missing", COST, status=4, says="No such file")
        self.kdfcal("retune", self.dir, COST, status=4, says="neither a block device")
        self.volume.path.chmod(0o444)
        self.refused(4, "read-only", COST)
        self.volume = Volume(self.file("plain", bytes(100)))
        self.refused(4, "not a LUKS device", COST)
        self.volume = Volume.format(self.dir / "one", PBKDF2, layout="--type luks1", size=3 << 20)
        self.refused(4, "how it can become LUKS2", COST)

    def test_a_volume_without_room_for_a_spare(self):
        for _ in range(5):
            self.volume.add_key(b"other")
        self.refused(4, "no room for a spare", COST, "--priority normal")
        self.refused(4, "no room for a new", COST, command="add-key")

    def test_a_volume_in_reencryption(self):
        self.volume = Volume.format(self.dir / "large", layout="", size=20 << 20)
        self.volume.cryptsetup("reencrypt --init-only --key-file -", OFFLINE, CHEAP, stdin=b"old")
        self.refused(4, "being reencrypted", COST)

    def test_keyslots_that_are_not_ours_to_change(self):
        self.volume.cryptsetup("luksAddKey -q --unbound --key-size 256", CHEAP, stdin=b"loose\n")
        self.refused(4, "unbound", COST, "--key-slot 1", stdin=b"loose\n")
        self.refused(4, "unbound", COST, stdin=b"loose\n")
        self.refused(4, "not in use", COST, "--key-slot 9")
        self.refused(4, "is in use", COST, "--new-key-slot 0", command="add-key")
        self.volume.add_token("systemd-tpm2", [0])
        self.refused(4, "systemd-cryptenroll", COST)
        self.volume.add_token("systemd-homed", [])
        self.refused(4, "homectl", COST, command="add-key")

    def test_weak_and_weaker_keyslots(self):
        self.refused(1, "below the published minimum", "--mem 1M --target 20s")
        self.retune("--mem 16M --t-cost 5 --threads 1")
        self.refused(1, "less memory.", "--mem 12M --t-cost 50 --threads 1")
        self.refused(1, "more guesses a second", "--mem 16M --t-cost 4 --threads 1")
        self.refused(1, "a lesser KDF", "--kdf argon2i --mem 32M --t-cost 9 --threads 1")

    def test_the_last_pbkdf2_keyslot_needs_an_explicit_kdf(self):
        self.volume = Volume.format(self.dir / "boot", PBKDF2)
        self.refused(1, "GRUB before 2.14", COST)
        self.assert_has(self.retune(COST, "--kdf argon2id"), action="written")

    def test_a_longer_wait_needs_an_explicit_priority(self):
        self.volume.add_key(b"slow", CHEAP.replace("memory 64", "memory 16384"))
        self.refused(1, "--priority prefer", COST)
        result = self.retune(COST, "--priority normal", says="keyslots that are tried first")
        self.assertGreater(result["cumulative_ms"], result["measured_ms"])
        self.assertEqual(list(self.volume.slots()), [1, 0])

    def test_costs_that_cannot_be_had(self):
        self.refused(6, "--allow-slower", "--mem 32M --target 1ms")
        self.refused(1, "not a list", "--mem 32M,64M")
        self.refused(1, "does not apply", "--impl libcryptsetup")
        cause = "cannot go into a keyslot" if has_lab() else "made without the lab"
        self.refused(1, cause, "--kdf phs:./library.so")
        self.refused(1, "--new-key-slot", COST, "--key-slot 0", command="add-key")
        self.refused(3, "--unlock-mem 256M", "--mem 1G --unlock-mem 256M")

    def test_too_little_memory(self):
        self.refused(3, "RLIMIT_AS", "--mem 1G", preexec_fn=address_limit(200))


if __name__ == "__main__":
    unittest.main()
