# SPDX-License-Identifier: GPL-2.0-or-later
"""audit, retune and upgrade say the same of a volume, also around an interrupted write."""

import json
import os
import random
import shlex
import shutil
import signal
import unittest

from crashes import CrashCase
from faulty import overwritten, plan_in
from harness import ON_PATH, SOURCE, converts, process_stat, run, slow, wait_until
from volume import PBKDF2, Volume, pbkdf2

from system import SOUND, UNDISTURBED

COST = "--mem 9M --t-cost 4 --threads 1"


class AgreementCase(CrashCase):
    def said(self, command, *options, stdin=b"old\n", **expected):
        done = self.kdfcal(command, self.in_root, *options, stdin=stdin, **expected)
        return " ".join((done.stdout + done.stderr).replace("\\\n", "").split())


@slow
class Findings(AgreementCase):
    def test_an_upgrade_names_a_volume_that_does_not_boot(self):
        self.format(SOUND)
        self.put("etc/kernel/cmdline", "fips=1")
        said = self.said("upgrade", self.on_board, status=8)
        self.assertRegex(said, r"fips-kdf \(error\).* kdfcal retune .* --allow-weak")
        self.put("etc/kernel/cmdline", "")
        self.install_grub("2.06")
        said = self.said("upgrade", UNDISTURBED, status=8)
        self.assertRegex(said, r"grub-cannot-open \(error\).* kdfcal add-key ")

    def test_a_recovery_key_is_no_passphrase_for_grub(self):
        self.format(SOUND)
        for number, kind in enumerate(["systemd-tpm2", "systemd-recovery"], 1):
            self.volume.add_key(kind.encode(), PBKDF2)
            self.volume.add_token(kind, [number])
        self.install_grub("2.06")
        self.assertIn(("grub-cannot-open", None), self.findings("--no-measure --fail-on error"))

    def test_no_option_advises_a_conversion_under_grub(self):
        self.format_luks1()
        self.install_grub("2.06")
        said = self.said("audit --system --no-measure --unlocker host", status=8)
        self.assertIn("because GRUB opens it", said)
        self.assertNotIn("cryptsetup convert", said)

    def test_the_fix_and_the_upgrade_lead_to_one_cost(self):
        path = self.dir / "board.json"
        profile = json.loads(path.read_text())
        profile["models"] += [{**model, "kdf": "argon2i"} for model in profile["models"][:2]]
        path.write_text(json.dumps(profile))
        argon2i = SOUND.replace("argon2id", "argon2i")
        for old in (PBKDF2, argon2i, argon2i.replace("iterations 4", "iterations 30")):
            for options in ("", "--mem 16M", "--target 9s"):
                with self.subTest(old=old, options=options):
                    self.format(old)
                    image = self.volume.path.read_bytes()
                    (fix,) = {f["fix"] for f in self.audit(self.on_board, options)["findings"]}
                    done = run("sh", "-c", fix.encode(), stdin=b"old", env=ON_PATH)
                    self.assertEqual(done.returncode, 0, done.stderr)
                    by_fix = self.volume.cost(0)
                    self.volume.path.write_bytes(image)
                    self.said("upgrade", self.on_board, options)
                    self.assertEqual((by_fix[0], self.volume.cost(0)), ("argon2id", by_fix))

    def test_an_upgrade_says_why_a_flagged_keyslot_stays(self):
        self.format(SOUND.replace("12288", "8192").replace("iterations 4", "iterations 18"))
        for target in ("2700ms", "2200ms"):
            options = self.on_board, f"--mem 8M --target {target}"
            self.assertEqual(self.findings(*options), {("policy-time", 0)})
            said = self.said("upgrade", *options)
            self.assertRegex(said, "stays as it is.* --tolerance 1 .* 'kdfcal retune'")

    def test_a_fix_mends_a_time_that_an_upgrade_takes_for_drift(self):
        self.format(SOUND.replace("12288", "24576").replace("iterations 4", "iterations 10"))
        (finding,) = self.audit(self.on_board, "--target 5500ms")["findings"]
        self.kdfcal(*map(os.fsencode, shlex.split(finding["fix"])[1:]), stdin=b"old")
        self.audit(self.on_board, "--target 5500ms", status=0)

    def test_a_dry_run_knows_of_a_full_volume_with_a_stale_journal(self):
        for _ in range(5):
            self.volume.add_key(b"other", SOUND)
        journal = json.loads((SOURCE / "tests/data/plan-version-1.json").read_text())
        self.volume.add_token(journal.pop("type"), journal.pop("keyslots"), **journal)
        for options in ("--dry-run", ""):
            self.assertIn("no room", self.said("upgrade", self.on_board, options, status=4))

    def test_the_case_of_a_hash_hides_no_finding(self):
        self.format(f"{pbkdf2(700000)} --hash SHA1")
        self.assertIn(("below-minimum", 0), self.findings("--no-measure"))

    def test_an_attacker_needs_no_grub(self):
        self.format(pbkdf2(600000))
        self.volume.add_key(b"other", SOUND)
        self.install_grub("2.06")
        for rule, finding in (
            ("min-mem = 256M", "policy-memory"),
            ("min-time = 1h", "policy-time"),
        ):
            policy = self.file("policy", f"{rule}\nignore = grub-argon2:1\n")
            self.assertIn((finding, 1), self.findings("--policy", policy))


class Notes(AgreementCase):
    def test_a_tpm_is_named_as_what_opens_the_volume(self):
        self.volume.add_key(b"tpm", PBKDF2)
        self.volume.add_token("systemd-tpm2", [1])
        said = self.said("upgrade --total-target 8s --dry-run", self.on_board)
        self.assertIn("because the TPM opens", said)
        self.assertNotIn("least cost", said)

    def test_luks1_gets_its_next_step_first_and_each_note_once(self):
        self.format_luks1()
        for key in (b"two", b"three"):
            self.volume.add_key(key, PBKDF2)
        for options in ("--dry-run", ""):
            said = self.said("upgrade", self.on_board, options, stdin=b"old\ntwo\nthree", status=8)
            self.assertEqual(said.count("remains weak"), 1)
            self.assertRegex(said, "Add --header-backup-dir.* keyslots 0, 1, 2 remains weak")

    def test_a_wait_that_was_not_timed_is_called_so(self):
        said = self.said("add-key", self.volume.path, COST, stdin=b"old\nnew\n")
        self.assertIn("not timed", said)
        self.assertNotIn("?", said)


@slow
class Interruptions(AgreementCase):
    def test_the_boot_no_longer_tries_a_key_that_lost_its_number(self):
        self.leave_only_the_spare("retune", COST)
        self.put("etc/crypttab", "root /disk none key-slot=0\n")
        self.volume.add_key(b"other", PBKDF2)
        said = self.said("upgrade", self.on_board, status=8)
        self.assertIn("Linux tries only keyslot 0 at boot, and so not this one", said)

    @converts
    def test_every_command_names_a_broken_conversion(self):
        for first, blank in ((0, False), (1, False), (1, True)):
            self.format_luks1(f"{PBKDF2} --key-slot {first}")
            image = overwritten(self.volume.path.read_bytes(), [(4096, bytes(65536))] * blank)
            self.volume.path.write_bytes(image)
            shutil.rmtree(self.dir / "backups", ignore_errors=True)
            upgrade = "upgrade", self.on_board, f"--header-backup-dir {self.dir}/backups"
            self.kill_once(lambda: not self.volume.opens(b"old"), *upgrade)
            broken = self.volume.path.read_bytes()
            for command in ("audit", "retune", "add-key", "change-key", "upgrade"):
                said = self.said(command, self.volume.path, status=4)
                self.assertRegex(said, "was interrupted.* --header-backup-dir")
                self.assertNotIn("cryptsetup convert", said)
            self.assertTrue(self.volume.path.read_bytes() == broken)
            self.said(*upgrade)
            self.assertTrue(self.volume.version() == 2 and self.volume.opens(b"old", first))

    def backups_named(self, *options, **expected):
        options = self.on_board, f"--header-backup-dir {self.dir}/backups", *options
        devices = self.json("upgrade", self.in_root, *options, **expected)["devices"]
        return [Volume(self.dir / device["header_backup"]) for device in devices]

    def test_a_backup_has_the_volumes_present_keys(self):
        (first,) = self.backups_named("--mem 9M --t-cost 4", stdin=b"old")
        self.write(command="change-key")
        self.leave_only_the_spare("retune --mem 9M --t-cost 5", stdin=b"new")
        options = "--mem 9M --t-cost 5 --header-backup-file", first.path
        self.refused(1, "never overwritten", *options, stdin=b"new")
        (second,) = self.backups_named(stdin=b"new")
        self.assertEqual((first.opens(b"new"), second.opens(b"new")), (False, True))

    def test_a_clone_does_not_get_the_others_backup(self):
        clone = Volume(self.file("clone", self.volume.path.read_bytes()))
        clone.cryptsetup("luksChangeKey -q", PBKDF2, stdin=b"old\nclone's\n")
        self.backups_named("--unlocker host", clone.path, stdin=b"clone's")
        self.leave_only_the_spare("retune", COST)
        (backup,) = self.backups_named(stdin=b"old")
        self.assertTrue(backup.opens(b"old"))

    def test_the_old_passphrase_is_found_in_another_keyslot(self):
        self.volume.add_key(b"new", PBKDF2)
        self.refused(0, "also opens keyslot 0", "--key-slot 1", command="change-key")
        self.refused(2, "It opens keyslot 0", "-S 1", command="change-key", stdin=b"old\nthird\n")

    def test_a_new_passphrase_never_has_a_random_keys_cost(self):
        key = self.file("key", random.Random(1).randbytes(64))
        self.volume.cryptsetup("luksChangeKey -q -d -", PBKDF2, after=key, stdin=b"old")
        self.write("--random-key -d", key)
        self.leave_only_the_spare("change-key", COST, "-d", key, stdin=b"new")
        self.assertEqual(self.volume.cost(31), ("argon2id", 9216, 4, 1))

    def test_a_wrong_key_file_is_no_sign_that_a_change_is_done(self):
        key = self.file("key", random.Random(1).randbytes(64))
        self.write("--random-key --new-keyfile", key, command="add-key")
        self.refused(2, "may be done already", command="change-key", stdin=b"wrong\nold\n")

    def test_a_second_change_of_key_waits_for_the_first(self):
        self.leave_only_the_spare("change-key", stdin=b"old\nnew\n")
        self.refused(4, "interrupted change-key", command="change-key", stdin=b"new\nthird\n")
        self.refused(2, "opens no keyslot", command="change-key", stdin=b"typo\nthird\n")

    def test_an_audit_does_not_judge_the_spare_of_a_running_upgrade(self):
        image, key = self.volume.path.read_bytes(), self.file("key", "old")
        for at in range(2, 99):
            self.volume.path.write_bytes(image)
            env = {**os.environ, **self.faulty("stop", at)}
            process = self.start("upgrade -q", self.in_root, self.on_board, "-d", key, env=env)
            wait_until(lambda pid=process.pid: process_stat(pid)[0] == "T")
            if set(self.volume.slots()) == {31}:
                break
            process.kill()
            process.wait()
        self.assertTrue(plan_in(self.volume.metadata()))
        self.assertIn("is running", self.said("audit --system --no-measure"))
        self.assert_has(self.audit("--no-measure", status=0), being_written=True, findings=[])
        process.send_signal(signal.SIGCONT)
        self.assertEqual(process.wait(), 0)


if __name__ == "__main__":
    unittest.main()
