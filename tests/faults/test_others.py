# SPDX-License-Identifier: GPL-2.0-or-later
"""Other writers, during a write and between an interruption and the second run."""

import json
import os
import resource
import shlex
import signal
import subprocess
import unittest

from faulty import ADD_KEY, BOARD, BOARD_COST, BOARD_OPTIONS, COST, NEW, RETUNE, FaultCase, effort
from harness import KDFCAL, SOURCE, address_limit, process_stat, run, wait_until
from volume import CHEAP, Volume

SAME_COST = "--pbkdf argon2id --pbkdf-memory 128 --pbkdf-force-iterations 5 --pbkdf-parallel 1"


class Between(FaultCase):
    def add_foreign_key(self, volume, passphrase, options):
        before = set(volume.slots())
        volume.add_key(passphrase, options, existing=b"other")
        (number,) = set(volume.slots()) - before
        return number, volume.slots()[number]

    def test_a_foreign_key_survives_the_second_retune(self):
        taken = set()
        for passphrase, options in [(b"foreign", SAME_COST), (b"old", CHEAP)]:
            for volume in self.interrupted_states(RETUNE):
                number, slot = self.add_foreign_key(volume, passphrase, options)
                done = self.finish(RETUNE, volume, "--format json")
                (result,) = json.loads(done.stdout)["results"]
                self.assertEqual(result["action"], "resumed")
                self.assertEqual(result["keyslot"] == 0, number != 0)
                self.assert_retuned(volume, result["keyslot"], others=(1, number))
                self.assertEqual(volume.slots()[number], slot)
                self.assertTrue(volume.opens(passphrase, number))
                taken.add(number)
        self.assertIn(0, taken)

    def test_a_foreign_key_at_the_spares_number_survives(self):
        volume = next(self.interrupted_states(RETUNE))
        self.add_foreign_key(volume, b"foreign", f"{CHEAP} --key-slot 31")
        self.finish(RETUNE, volume)
        self.assert_retuned(volume, others=(1, 31))
        self.assertTrue(volume.opens(b"foreign", 31))

    def test_a_foreign_key_survives_the_second_add_key(self):
        for volume in self.interrupted_states(ADD_KEY):
            number, slot = self.add_foreign_key(volume, b"foreign", SAME_COST)
            self.finish(ADD_KEY, volume)
            self.assertEqual((len(volume.slots()), volume.slots()[number]), (4, slot))
            self.assertTrue(volume.opens(b"new") and volume.opens(b"foreign"))
            self.assertEqual(list(volume.metadata()["tokens"]), ["0"])

    def test_the_second_run_may_ask_for_another_cost(self):
        first = RETUNE[0].replace("--t-cost 5", "--t-cost 9"), RETUNE[1]
        for volume in self.interrupted_states(first):
            self.finish(RETUNE, volume)
            self.assert_retuned(volume)

    def test_an_abandoned_runs_options_are_no_defaults(self):
        first = "retune --kdf pbkdf2-sha1 --t-cost 1000 --priority ignore --allow-weak", b"old\n"
        at = self.operations(first).index("ss") + 3
        volume = self.fresh_volume()
        self.attempt(first, volume, "kill", at)
        self.assertEqual(volume.metadata()["tokens"]["1"]["new"]["hash"], "sha1")
        self.finish(RETUNE, volume)
        self.assert_retuned(volume)

    def test_a_keyslot_that_was_written_counts_as_the_old_one(self):
        cost = "retune --mem 9M --threads 1 --t-cost"
        first = f"{cost} 5", b"old\n"
        at = self.operations(first).rindex("ss", 0, -2) + 3
        volume = self.fresh_volume()
        self.attempt(first, volume, "kill", at)
        self.assertEqual((sorted(volume.slots()), len(volume.metadata()["tokens"])), ([0, 1], 2))
        self.kdfcal(cost, "4", volume.path, stdin=b"old\n", status=1, says="weaker than keyslot 0")

    def test_bindings_come_back_after_the_spare_was_removed(self):
        bindings = []
        for volume in self.interrupted_states(RETUNE):
            if volume.slots().keys() == {0, 1, 31} and volume.cost(0) == NEW:
                volume.cryptsetup("luksKillSlot -q", after="31")
                bindings.append(volume.metadata()["tokens"]["0"]["keyslots"])
                self.finish(RETUNE, volume)
                self.assert_retuned(volume)
        # The new keyslot was written but not yet bound, so only the plan knew of the binding.
        self.assertIn([], bindings)
        print(f"bindings: {len(bindings)} points, {bindings.count([])} with the token unbound")

    def test_a_spare_with_a_replaced_passphrase_is_named(self):
        volume = next(v for v in self.interrupted_states(RETUNE) if 31 in v.slots())
        volume.cryptsetup("luksChangeKey -q --key-slot 0", CHEAP, stdin=b"old\nchanged\n")
        self.kdfcal(RETUNE[0], volume.path, stdin=b"changed\n", status=4, says="keyslots (31)")

    def test_audit_names_a_command_that_finishes(self):
        options = ["--profile", BOARD, BOARD_OPTIONS, "--format json"]
        for image in self.choose(self.interrupted_images(RETUNE), effort(5)):
            volume = self.volume_of(image)
            done = run(KDFCAL, "audit", volume.path, *options)
            # The status is 1 if the profile cannot time the tiny keyslots.
            self.assertIn(done.returncode, [1, 8], done.stderr)
            (device,) = json.loads(done.stdout)["devices"]
            (fix,) = [f["fix"] for f in device["findings"] if f["id"] == "interrupted-write"]
            self.assertNotIn("--allow-weak", fix)
            program, *arguments = map(os.fsencode, shlex.split(fix))
            self.assertEqual((program, arguments[0]), (b"kdfcal", b"retune"))
            self.kdfcal(*arguments, stdin=b"old\n")
            self.assert_retuned(volume, cost=BOARD_COST)

    def test_only_its_own_passphrase_finishes_a_retune(self):
        for volume in self.interrupted_states(RETUNE):
            before = volume.path.read_bytes()
            self.kdfcal(RETUNE[0], volume.path, stdin=b"other\n", status=4, says="finished first")
            self.kdfcal(ADD_KEY[0], volume.path, stdin=ADD_KEY[1], status=4, says="finished first")
            self.kdfcal(RETUNE[0], volume.path, stdin=b"wrong\n", status=2)
            self.kdfcal(RETUNE[0], "--dry-run", volume.path, stdin=b"old\n")
            self.assertEqual(volume.path.read_bytes(), before)

    def test_an_existing_backup_does_not_block_the_second_run(self):
        for at in (2, len(self.operations(RETUNE)) // 2):
            volume, backup = self.fresh_volume(), self.dir / f"backup{at}"
            self.attempt(RETUNE, volume, "kill", at, f"--header-backup-file {backup}")
            self.finish(RETUNE, volume, f"--header-backup-file {backup}")
            self.assert_retuned(volume)
            self.assertEqual(Volume(backup).metadata(), self.before)

    def test_a_version_1_plan_is_finished_and_a_newer_one_refused(self):
        plan = json.loads((SOURCE / "tests/data/plan-version-1.json").read_text())
        plan["old"]["salt"] = self.before["keyslots"]["0"]["kdf"]["salt"]
        volume = self.fresh_volume()
        volume.add_token(plan.pop("type"), plan.pop("keyslots"), **plan)
        result = self.result(RETUNE[0], volume.path, stdin=b"old\n")
        self.assertEqual(result["action"], "resumed")
        self.assert_retuned(volume)
        volume.add_token("kdfcal-plan", [], version=3)
        self.kdfcal(RETUNE[0], volume.path, stdin=b"old\n", status=4, says="newer kdfcal")


class During(FaultCase):
    def start_retune(self, volume, **environment):
        key = self.file("key", "old")
        env = {**os.environ, **environment}
        return self.start(
            "retune", COST, "--key-file", key, volume.path, stdin=subprocess.DEVNULL, env=env
        )

    def stopped_retunes(self):
        """A retune paused at each of kdfcal's own syncs, when the library holds no lock."""
        operations = self.operations(RETUNE)
        points = [
            at + 1 for at in range(1, len(operations) - 1) if operations[at - 1 : at + 1] == "ss"
        ]
        self.assertGreater(len(points), 5)
        for at in points:
            volume = self.fresh_volume()
            process = self.start_retune(volume, **self.environment(volume, "stop", at))
            wait_until(lambda pid=process.pid: process_stat(pid)[0] == "T")
            yield volume, process

    def test_a_running_retune_is_busy_and_not_interrupted(self):
        for volume, process in self.stopped_retunes():
            self.kdfcal(RETUNE[0], volume.path, stdin=b"old\n", status=5, says="another kdfcal")
            self.kdfcal("audit --no-measure --ignore below-minimum", volume.path)
            process.send_signal(signal.SIGCONT)
            self.assertEqual(process.wait(), 0)
            self.assert_retuned(volume)

    def test_a_foreign_writer_gives_exit_5_and_no_harm(self):
        for volume, process in self.stopped_retunes():
            volume.add_key(b"foreign", f"{CHEAP} --key-slot 7", existing=b"other")
            process.send_signal(signal.SIGCONT)
            self.assertEqual(process.wait(), 5)
            self.assertTrue(volume.opens(b"old"))
            self.finish(RETUNE, volume)
            self.assert_retuned(volume, others=(1, 7))

    def test_a_volume_formatted_meanwhile_is_left_alone(self):
        for volume, process in self.stopped_retunes():
            formatted = Volume.format(volume.path, passphrase=b"second").path.read_bytes()
            process.send_signal(signal.SIGCONT)
            self.assertEqual(process.wait(), 5)
            self.assertEqual(volume.path.read_bytes(), formatted)

    def test_memory_that_runs_out_in_mid_write_gives_exit_3(self):
        address_limit(0)
        volume, key = self.fresh_volume(), self.file("key", "old")
        env = {**os.environ, **self.environment(volume, "stop", 2)}
        process = self.start(
            "retune --mem 256M --t-cost 4 --threads 1 -d",
            key,
            volume.path,
            stdin=subprocess.DEVNULL,
            env=env,
        )
        wait_until(lambda: process_stat(process.pid)[0] == "T")
        size = int(process_stat(process.pid)[20]) + (100 << 20)
        resource.prlimit(process.pid, resource.RLIMIT_AS, (size, size))
        process.send_signal(signal.SIGCONT)
        self.assertEqual(process.wait(), 3, process.stderr.read())
        self.assertTrue(volume.opens(b"old"))

    def test_two_processes_race(self):
        for _ in range(10):
            volume = self.fresh_volume()
            racers = [self.start_retune(volume), self.start_retune(volume)]
            self.assertIn(sorted(racer.wait() for racer in racers), [[0, 0], [0, 5]])
            self.assert_retuned(volume)
            self.assertEqual(volume.cost(0), NEW)


if __name__ == "__main__":
    unittest.main()
