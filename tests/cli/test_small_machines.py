# SPDX-License-Identifier: GPL-2.0-or-later
"""Machines with little memory and no swap: a preloaded stand-in, and a real cgroup."""

import json
import os
import re
import shlex
import signal
import subprocess
import unittest
from pathlib import Path

from harness import BUILD, CRYPTSETUP, EMULATED, KDFCAL, MUSL, SANITIZED, Case, run, words
from volume import CHEAP, PBKDF2, SMALL, Volume, argon2

from system import UNDISTURBED

MIB = 1024
holds_its_own_memory = unittest.skipIf(
    SANITIZED or EMULATED, "the sanitizer or qemu-user has the memory in hand"
)


@holds_its_own_memory
class SmallCase(Case):
    def machine(self, total_mib, free_mib):
        lines = f"MemTotal: {total_mib * MIB} kB\nMemAvailable: {free_mib * MIB} kB\n"
        meminfo = self.file("meminfo", f"{lines}SwapTotal: 0 kB\n")
        return {"LD_PRELOAD": str(BUILD / "libsmall_machine.so"), "SMALL_MEMINFO": str(meminfo)}

    def volume(self, options):
        return Volume.format(self.dir / "disk", options)

    def peak_mib(self, *arguments, env=None, stdin=b""):
        """Of kdfcal or of its largest child. Also returns the document."""
        command = [KDFCAL, *words(arguments), "--format", "json"]
        files = {"stdin": self.file("in", stdin).open(), "stdout": (self.dir / "out").open("w")}
        with files["stdin"], files["stdout"]:
            process = subprocess.Popen(command, env={**os.environ, **(env or {})}, **files)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        self.assertEqual(process.returncode, 0)
        return usage.ru_maxrss / MIB, json.loads((self.dir / "out").read_text())


class Calibration(SmallCase):
    def check_warm_answer(self, total_mib, free_mib, size_mib, target):
        env = self.machine(total_mib, free_mib)
        peak_mib, document = self.peak_mib(f"--mem {size_mib}M --target {target}", env=env)
        self.assertEqual(document["machine"]["memory_kib"], total_mib * MIB)
        self.assertEqual(document["results"][0]["memory_kib"], size_mib * MIB)
        self.assertIn(not MUSL, [sample["warm"] for sample in document["models"][0]["samples"]])
        self.assertLess(peak_mib, size_mib + 16)

    def test_a_gibibyte_in_three(self):
        self.check_warm_answer(2980, 2890, 1024, "20s --allow-slower")

    def test_the_most_that_cryptsetup_formats(self):
        for total_mib, free_mib in (160, 120), (320, 280), (480, 420):
            env, image = self.machine(total_mib, free_mib), self.file("image", bytes(2 << 20))
            options = "luksFormat -q -d -", SMALL, argon2(free_mib - 20), image
            self.assertEqual(run(CRYPTSETUP, *options, stdin=b"old", env=env).returncode, 0)
            granted_mib = Volume(image).cost(0)[1] // MIB
            self.check_warm_answer(total_mib, free_mib, granted_mib - 2, "3s --allow-slower")

    def test_the_memory_gives_way_to_what_fits(self):
        for total_mib, free_mib in (96, 64), (600, 520):
            env = self.machine(total_mib, free_mib)
            for options in "--mem auto", "--mem 1G --min-mem 32M":
                result = self.result(options, "--target 20s", env=env)
                self.assertGreater(result["memory_kib"], free_mib * MIB * 0.4)
                self.assertLessEqual(result["unlock_memory_kib"], free_mib * MIB)

    def test_the_advice_works(self):
        env = self.machine(96, 64)
        for options, option in [
            ({"--mem": "1G", "--min-mem": "64M"}, "--min-mem"),
            ({"--mem": "1G"}, "--mem"),
        ]:
            error = self.json(*map(" ".join, options.items()), "--target 1s", status=3, env=env)
            self.assert_has(error["error"], id="no-memory", option=option)
            options[option] = re.search(rf"with {option} (\d+M)", error["error"]["message"])[1]
            self.kdfcal(*map(" ".join, options.items()), "--target 1s --allow-slower", env=env)


class Children(SmallCase):
    OPTIONS = "--mem 64M --threads 1 --target 2s --allow-slower"

    def check_fresh_line(self, **upset):
        peak_mib, document = self.peak_mib(self.OPTIONS, env={**self.machine(600, 520), **upset})
        samples = document["models"][0]["samples"]
        self.assertEqual({sample["warm"] for sample in samples}, {False})
        self.assertEqual(samples[0]["t_cost"], 1)
        self.assertGreaterEqual(sum(sample["t_cost"] == 1 for sample in samples), 2)
        self.assertGreaterEqual(max(sample["t_cost"] for sample in samples), 3)
        self.assertLess(peak_mib, 64 + 16)

    def test_a_child_that_dies_in_its_second_run(self):
        for number in signal.SIGKILL, signal.SIGTERM, signal.SIGSEGV:
            self.check_fresh_line(SMALL_SIGNAL=str(int(number)))

    def test_an_allocator_that_passes_the_kept_memory_over(self):
        self.check_fresh_line(SMALL_HOARD_KIB=str(60 * MIB))

    def test_huge_pages(self):
        env = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=2"}
        self.assertLess(self.peak_mib(self.OPTIONS, env=env)[0], 64 + 16)

    def test_a_write_holds_nothing_of_the_old_keyslot(self):
        volume = self.volume(argon2(30))
        options = "retune --mem 64M --t-cost 4", volume.path
        self.assertLess(self.peak_mib(*options, stdin=b"old")[0], 64 + 16)


class Volumes(SmallCase):
    def test_an_audit_times_a_keyslot_of_any_size(self):
        volume = self.volume(argon2(200))
        for total_mib, free_mib, scaled in (600, 520, False), (320, 200, True):
            document = self.json("audit", volume.path, env=self.machine(total_mib, free_mib))
            (keyslot,) = document["devices"][0]["keyslots"]
            self.assertGreater(keyslot["predicted_ms"], 0)
            self.assertTrue(scaled or not keyslot["scaled"])

    def check_writes(self, size_mib, **options):
        volume = self.volume(PBKDF2)
        for command, cost, keys in [
            ("upgrade --unlocker host", f"--mem {size_mib - 8}M --target 200ms", b"old"),
            ("retune", f"--mem {size_mib}M --target 200ms --allow-weak", b"old"),
            ("add-key", f"--mem {size_mib}M --target 200ms", b"old\nnew"),
            ("change-key -S 1", "", b"new\nnewer"),
        ]:
            result = self.result(command, volume.path, cost, UNDISTURBED, stdin=keys, **options)
            self.assertEqual(result["action"], "written")
        self.kdfcal("remove-key -S 0 --unlocker host", volume.path, stdin=b"newer", **options)
        self.assertEqual((list(volume.slots()), volume.cost(1)[1]), ([1], size_mib * MIB))
        self.assertTrue(volume.opens(b"newer"))

    def test_each_write(self):
        for total_mib, free_mib, size_mib in (96, 64, 40), (320, 240, 96):
            self.check_writes(size_mib, env=self.machine(total_mib, free_mib))

    def cgroup(self, limit_mib):
        """Returns the function with which a process enters it. It lies within this one's own."""
        own = dict(re.findall(r"^\d+:(.*):(.*)", Path("/proc/self/cgroup").read_text(), re.M))
        parent, limit = f"/sys/fs/cgroup{own.get('')}", "memory.max"
        if "memory" in own:
            parent, limit = f"/sys/fs/cgroup/memory{own['memory']}", "memory.limit_in_bytes"
        group = Path(parent, self.dir.name)
        try:
            group.mkdir()
            self.addCleanup(group.rmdir)
            with (group / limit).open("r+") as file:
                file.write(str(limit_mib << 20))
        except OSError:
            self.skipTest("needs root and a cgroup that can limit memory")
        return lambda: (group / "cgroup.procs").write_text("0")

    def test_a_real_cgroup_limit(self):
        enter = self.cgroup(96)
        self.kdfcal("--mem 96M --target 2s", status=3, says="cgroup limit", preexec_fn=enter)
        result = self.result("--mem auto --target 20s", preexec_fn=enter)
        self.assertGreater(result["memory_kib"], 60 * MIB)
        self.check_writes(70, preexec_fn=enter)
        self.kdfcal("audit", self.volume(argon2(200)).path, preexec_fn=enter)


class Untried(SmallCase):
    def setUp(self):
        super().setUp()
        self.disk = self.volume(argon2(100))
        self.small = self.machine(128, 100)

    def test_no_command_calls_the_key_wrong(self):
        before = self.disk.path.read_bytes()
        for command in "upgrade", "retune", "add-key", "change-key":
            done = self.kdfcal(
                command, self.disk.path, "--format json", stdin=b"old\n", status=3, env=self.small
            )
            self.assertIn("keyslot 0 was not tried", json.loads(done.stdout)["error"]["message"])
            self.assertNotIn("opens no keyslot", done.stderr)
        self.assertTrue(self.disk.path.read_bytes() == before)

    def test_another_key_that_opens_does_not_hide_it(self):
        self.disk.add_key(b"small", argon2(9))
        options = "upgrade --dry-run --target 10ms", UNDISTURBED, self.disk.path
        self.kdfcal(*options, stdin=b"small\n", env=self.machine(512, 100))
        keys = "-d", self.file("a", "small"), "-d", self.file("b", "old")
        self.kdfcal(*options, *keys, status=3, says="was not tried", env=self.machine(512, 100))
        remove = "remove-key -S 1", self.disk.path
        self.kdfcal(*remove, stdin=b"old", status=3, says="was not tried", env=self.small)

    def test_the_advice_mends_it_on_a_larger_machine(self):
        done = self.kdfcal("upgrade", self.disk.path, stdin=b"old", status=3, env=self.small)
        (command,) = re.findall(r"'kdfcal (.*?)'", " ".join(done.stderr.split()))
        verb, options = command.split("DEVICE")
        self.kdfcal(verb, self.disk.path, options, "--target 200ms", UNDISTURBED, stdin=b"old")
        self.kdfcal("change-key", self.disk.path, stdin=b"old\nnew", env=self.small)

    def test_so_does_the_fix_of_an_audit(self):
        tiny = self.machine(96, 80)
        (device,) = self.json("audit --no-measure", self.disk.path, status=8, env=tiny)["devices"]
        (finding,) = device["findings"]
        self.assertIn("on a larger machine", finding["message"])
        fix = map(os.fsencode, shlex.split(finding["fix"])[1:])
        self.kdfcal(*fix, "--target 200ms", UNDISTURBED, stdin=b"old")
        self.kdfcal("change-key", self.disk.path, stdin=b"old\nnew", env=tiny)

    def test_a_keyslot_that_would_take_too_long(self):
        self.disk = self.volume(CHEAP)
        self.disk.edit(lambda m: m["keyslots"]["0"]["kdf"].update(time=2**31 - 1))
        self.kdfcal("upgrade", self.disk.path, stdin=b"old", status=4, says="was not tried")


if __name__ == "__main__":
    unittest.main()
