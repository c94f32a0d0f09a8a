# SPDX-License-Identifier: GPL-2.0-or-later
"""The installers' formats and the examples, with the real consumers where they are installed."""

import json
import os
import sys
import unittest

from harness import EXAMPLES, KDFCAL, ON_PATH, SOURCE, Case, installed, needs, run
from volume import LUKS1, Volume, pbkdf2

BOARD = SOURCE / "tests/data/profile-schema-1.json"
FROM_BOARD = f"--profile {BOARD} --mem 8M --target 1s"


class Formats(Case):
    def printed(self, name, options=FROM_BOARD, **expected):
        return self.kdfcal("--format", name, options, **expected).stdout

    def test_each_has_its_tools_names_and_units(self):
        self.assertEqual(
            self.printed("kickstart"),
            "--luks-version=luks2 --pbkdf=argon2id --pbkdf-memory=8192 --pbkdf-iterations=9\n",
        )
        self.assertEqual(
            self.printed("ansible"),
            "pbkdf:\n  algorithm: argon2id\n  iteration_count: 9\n  memory: 8192\n  parallel: 1\n",
        )
        self.assertEqual(
            json.loads(self.printed("osbuild")),
            {"pbkdf": {"method": "argon2id", "iterations": 9, "memory": 8192, "parallelism": 1}},
        )
        self.assertIn(" --luks-pbkdf-memory-cost=8388608 ", self.printed("homectl"))
        self.assertIn("hash: sha512", self.printed("ansible", "--kdf pbkdf2-sha512 --t-cost 1000"))
        self.printed("osbuild", "--kdf pbkdf2-sha512", status=1, says="cannot name a hash")

    def test_homectl_is_timed_for_its_own_key_size(self):
        """The board has 5 ms for 1000 iterations of a 256-bit key, and 80 ms besides."""
        profile = json.loads(BOARD.read_text())
        profile["models"].append(profile["digest"])
        options = (
            f"--kdf pbkdf2 --target 5080ms --profile {self.file('board', json.dumps(profile))}"
        )
        self.assertIn("iterations=1000000 ", self.printed("homectl", options))

    def test_failures_stop_the_reader(self):
        for name in ("kickstart", "homectl"):
            self.assertEqual(self.printed(name, "--mem 0G", status=1), "--kdfcal-failed\n")
        for name in ("ansible", "osbuild"):
            self.assertRaises(ValueError, json.loads, self.printed(name, "--mem 0G", status=1))

    def test_kickstart_is_timed_with_the_threads_that_it_will_get(self):
        four = "--pbkdf argon2id --pbkdf-memory 64 --pbkdf-force-iterations 4 --pbkdf-parallel 4"
        real = Volume.format(self.dir / "image", four).cost(0)[3]
        self.printed("kickstart", "--mem 1M --t-cost 4 --verbose", says=f"1 MiB, {real} thread")
        self.printed("kickstart", f"--threads {real % 4 + 1}", status=1, says=f"will get {real}")

    def test_progress_json_makes_every_line_of_stderr_json(self):
        done = self.kdfcal("--mem 32M --target 1ms --progress-json", status=6)
        events = [json.loads(line) for line in done.stderr.splitlines()]
        self.assert_has(next(e for e in events if e["event"] == "step"), step=1)
        self.assert_has(events[-1], event="error")


@needs("libxcrypt")
class LoginDefs(Case):
    """tests/systems/consumers has the real PAM and shadow."""

    def setUp(self):
        super().setUp()
        for directory in ("usr/sbin", "etc/pam.d"):
            (self.dir / directory).mkdir(parents=True)

    def lines(self, options, **expected):
        arguments = "--format login.defs --allow-disturbed --root", self.dir, options
        return self.kdfcal(*arguments, **expected).stdout.splitlines()

    def test_yescrypt_comes_with_the_line_for_pam(self):
        lines = self.lines("--target 50ms --allow-slower")
        self.assertRegex(lines[2], r"^YESCRYPT_COST_FACTOR ([1-9]|1[01])$")
        self.assertEqual(lines[-1], f"#   pam_unix.so yescrypt rounds={lines[2].split()[1]}")
        self.lines("--target 1min --unlock-mem 32M", status=6, says="(time cost 5)")

    def test_no_method_is_printed_that_would_end_in_des(self):
        bcrypt = "--kdf bcrypt --t-cost 6"
        self.lines(bcrypt, status=1, says="could not be checked for bcrypt")
        self.file("usr/sbin/chpasswd", b"\x7fELF\0SHA_CRYPT_MIN_ROUNDS\0")
        self.assertEqual(self.lines(bcrypt, status=1, says="lack bcrypt"), ["KDFCAL_FAILED yes"])
        self.lines("--t-cost 5", status=1, says="lack yescrypt")
        self.lines("--kdf sha512crypt --t-cost 5000")
        self.file("usr/sbin/chpasswd", b"\x7fELF\0BCRYPT_MIN_ROUNDS\0")
        self.file("etc/pam.d/passwd", "password\trequired pam_unix.so obscure # sha512\n")
        self.lines(bcrypt, status=1, says="blowfish to its password line in /etc/pam.d/passwd")
        self.file(
            "etc/pam.d/passwd", "auth required pam_unix.so\npassword required pam_unix.so blowfish"
        )
        self.assertEqual(
            self.lines(bcrypt)[1:4],
            ["ENCRYPT_METHOD BCRYPT", "BCRYPT_MIN_ROUNDS 6", "BCRYPT_MAX_ROUNDS 6"],
        )


class Examples(Case):
    def example(self, name, *arguments, status=0, env=None):
        done = run("sh", EXAMPLES / name, *arguments, env={**ON_PATH, **(env or {})})
        self.assertEqual(done.returncode, status, done.stderr)
        return " ".join(done.stdout.split())

    def blank_volume(self):
        os.truncate(self.file("image", ""), 20 << 20)
        return Volume(self.dir / "image")

    def test_format_volume_falls_back_but_not_on_a_mistake(self):
        volume, key = self.blank_volume(), self.file("key", "secret")
        self.example("format-volume.sh", volume.path, key, "32 1s", status=1)
        self.assertEqual(volume.path.read_bytes()[:4], bytes(4))
        self.example("format-volume.sh", volume.path, key, "32M 1ms 16M")
        self.assertEqual(volume.cost(0)[:3], ("argon2id", 16384, 4))
        self.assertTrue(volume.opens(b"secret"))

    def test_retune_after_install(self):
        ours, theirs = Volume.format(self.dir / "a"), Volume.format(self.dir / "b", passphrase=b"b")
        table = f"# comment\n\nswap {self.file('swap', bytes(4096))}\nb {theirs.path} none\na {ours.path}"
        env = {"CRYPTTAB": str(self.file("crypttab", table))}
        for _ in range(2):
            self.example("retune-after-install.sh", self.file("key", "old"), FROM_BOARD, env=env)
            self.assertEqual((ours.cost(0)[1:3], theirs.cost(0)[1:3]), ((8192, 9), (64, 4)))
        self.example(
            "retune-after-install.sh", self.file("key", "no"), FROM_BOARD, env=env, status=2
        )

    def test_retune_after_install_reports_luks1_and_an_absent_disk(self):
        (self.dir / "etc").mkdir()
        self.file("etc/crypttab", "usb /usb none nofail\nold /old none\nnew /new none\n")
        old = Volume.format(self.dir / "old", pbkdf2(600000), layout=LUKS1)
        new = Volume.format(self.dir / "new")
        options = f"--root {self.dir} --mem 9M --target 100ms --allow-slower --allow-disturbed"
        said = self.example("retune-after-install.sh", self.file("key", "old"), options)
        self.assertRegex(said, "is absent.*stays LUKS1")
        self.assertEqual((old.version(), new.cost(0)[1]), (1, 9216))

    def test_image_for_board(self):
        self.example("image-for-board.sh", BOARD, self.dir / "image", "20M", self.file("key", "k"))
        self.assertEqual(Volume(self.dir / "image").cost(0), ("argon2id", 24576, 12, 1))

    def test_kickstart_pre(self):
        self.example("kickstart-pre.sh", self.dir / "ks", FROM_BOARD)
        self.assertRegex((self.dir / "ks").read_text(), r"^autopart --encrypted .*iterations=9\n$")

    @installed("ksvalidator")
    def test_pykickstart_takes_our_line_and_rejects_a_failure(self):
        self.example("kickstart-pre.sh", self.dir / "ks", FROM_BOARD)
        self.assertEqual(run("ksvalidator", self.dir / "ks").returncode, 0)
        failed = self.kdfcal("--format kickstart --mem 0G", status=1).stdout
        self.assertNotEqual(run("ksvalidator", self.file("ks", f"autopart {failed}")).returncode, 0)

    @installed("ansible-playbook")
    def test_the_ansible_play_formats_an_image(self):
        self.assertEqual(self.play("8M", "1s", f"--profile {BOARD}"), ("argon2id", 8192, 9, 1))
        cost = self.play("8M", "50ms", "--kdf pbkdf2-sha512 --allow-disturbed --allow-slower")
        self.assertEqual(cost[:2], ("pbkdf2", "sha512"))

    def play(self, memory, target, options):
        volume = self.blank_volume()
        variables = {
            "device": self.loop_device(volume.path),
            "keyfile": str(self.file("key", "secret")),
            "ansible_python_interpreter": sys.executable,
            "memory": memory,
            "target": target,
            "options": options.split(),
        }
        env = {**ON_PATH, "HOME": str(self.dir), "LC_ALL": "C.UTF-8"}
        done = run(
            "ansible-playbook",
            "-i localhost, -c local -e",
            json.dumps(variables).encode(),
            EXAMPLES / "encrypt.yml",
            env=env,
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return volume.cost(0)

    @installed("systemd-analyze")
    def test_the_units_verify(self):
        units = [
            self.file(path.name, path.read_text().replace("/usr/bin/kdfcal", KDFCAL))
            for path in EXAMPLES.glob("kdfcal-audit.*")
        ]
        done = run("systemd-analyze", "verify --man=no", *units)
        self.assertEqual((len(units), done.returncode), (2, 0), done.stderr)
        self.assertNotIn("kdfcal-audit", done.stderr)


if __name__ == "__main__":
    unittest.main()
