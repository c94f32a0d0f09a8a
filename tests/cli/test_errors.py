# SPDX-License-Identifier: GPL-2.0-or-later
"""What a script gets after a failure: one JSON object, and a status that the examples check."""

import fcntl
import json
import os
import re
import signal
import struct
import unittest

from harness import SOURCE, children_of, needs_lab, run, wait_until
from volume import PBKDF2

from system import SOUND, SystemCase

COST = "--mem 12M --t-cost 4 --threads 1"


class Errors(SystemCase):
    def check(self, status, kind, option, *arguments, stdin=b"old\nnew\n"):
        done = self.kdfcal(*arguments, "--format json --progress-json", stdin=stdin, status=status)
        document, event = json.loads(done.stdout), json.loads(done.stderr.splitlines()[-1])
        self.assert_has(document["error"], id=kind, option=option)
        self.assertEqual({"event": "error", **document["error"]}, event)
        self.assertEqual(document["schema"], 1)
        return document

    def test_a_success_has_none(self):
        self.volume.add_key(b"other", PBKDF2)
        for arguments in [
            ("list",),
            (self.board(), "--mem 8M --target 1s"),
            ("remove-key -S 1", self.volume.path),
            ("retune --unlocker host", COST, self.volume.path),
            ("upgrade", self.board(), self.volume.path),
            ("audit --no-measure", self.volume.path),
        ]:
            self.assertIsNone(self.json(*arguments, stdin=b"old")["error"])

    def test_wrong_use(self):
        for arguments in "--nonsense", "nonsense", "retune", "audit":
            self.check(1, "usage", None, arguments)
        for option in "--mem", "--profile", "--policy", "--root", "--key-file":
            for command, value in ("retune", "/none"), ("upgrade", "/none"), ("retune", ""):
                self.check(1, "usage", option, command, self.volume.path, option, value)
        self.check(1, "usage", "--key-slot", "remove-key", self.volume.path)

    def test_each_kind_and_its_option(self):
        path, board = self.volume.path, self.board()
        for command in "retune", "add-key", "change-key", "upgrade":
            self.check(2, "wrong-key", None, command, path, board, stdin=b"typo\nnew\n")
        for command in "retune", "add-key", "change-key", "upgrade", "audit", "remove-key -S 1":
            self.check(4, "device", None, command, self.dir / "missing")
        for command in "retune", "upgrade":
            self.check(2, "wrong-key", "--keyfile-size", command, "-d -", path, stdin=b"old\n")
        self.check(3, "no-memory", "--mem", board, "--mem 24M --target 2s --unlock-mem 30M")
        self.check(6, "unreachable", "--allow-slower", board, "--mem 24M --target 100ms")
        self.check(8, "findings", None, "audit --no-measure", path)
        self.check(8, "findings", "--key-file", "upgrade", path, board, stdin=b"")

    def test_a_disturbed_machine(self):
        option = self.board()
        profile = json.loads((self.dir / "board.json").read_text())
        profile["models"][0]["high_factor"] = 3
        self.file("board.json", json.dumps(profile))
        arguments = "add-key", self.volume.path, option, "--mem 8M --target 1s"
        self.check(7, "disturbed", "--allow-disturbed", *arguments)

    def test_a_busy_device(self):
        with self.volume.path.open("r+b") as image:
            lock = struct.pack("hhqqi", fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0)
            fcntl.fcntl(image, fcntl.F_OFD_SETLK, lock)
            for command in "retune", "upgrade":
                self.check(5, "busy", None, command, self.volume.path, COST)

    def test_the_option_of_a_refusal_lifts_it(self):
        self.volume.add_key(b"slow", SOUND.replace("iterations 4", "iterations 30"))
        arguments = ["retune --mem 1M --t-cost 4 --threads 1", self.volume.path]
        for option, value in ("--unlocker", "host"), ("--allow-weak", ""), ("--priority", "normal"):
            self.check(1, "refused", option, *arguments)
            arguments.append(f"{option} {value}")
        self.assertEqual(self.result(*arguments, stdin=b"old")["action"], "written")

    def test_an_upgrade_has_the_refusal_of_each_keyslot(self):
        self.volume.add_key(b"other", SOUND)
        arguments = "upgrade -q", self.volume.path, self.board()
        refused, other = self.check(1, "refused", "--unlocker", *arguments)["results"]
        self.assert_has(refused["refusal"], id="refused", option="--unlocker")
        self.assertIn("GRUB", refused["refusal"]["message"])
        self.assertIsNone(other["refusal"])

    def check_signal(self, arguments):
        process = self.start(arguments, "--mem 8M --t-cost 4000000000 --format json")
        wait_until(lambda: children_of(process.pid))
        process.send_signal(signal.SIGTERM)
        document = json.loads(process.stdout.read())
        self.assert_has(document["error"], id="failed", option=None)
        return document

    def test_a_signal(self):
        self.check_signal("--verify")

    @needs_lab
    def test_a_sweep(self):
        self.assert_has(self.json("sweep --mem 1M --repeat 1"), complete=True, error=None)
        self.assert_has(self.check_signal("sweep"), complete=False, rows=[])
        self.check(1, "usage", None, "sweep --jobs 2 --repeat 2")

    def test_a_saved_failure_is_no_profile(self):
        saved = self.file("saved", self.kdfcal("--mem 1 --format json", status=1).stdout)
        self.kdfcal("--profile", saved, status=1, says="the command that wrote it failed: --mem")


class Examples(SystemCase):
    def test_none_formats_after_kdfcal_was_killed(self):
        pages = [SOURCE / "README.md", SOURCE / "man/kdfcal.8", *SOURCE.glob("docs/*.md")]
        blocks = r"^(?:```sh|\.Bd -literal[^\n]*)\n(.*?)^(?:```|\.Ed)"
        found = re.findall(blocks, "".join(page.read_text() for page in pages), re.S | re.M)
        examples = [block for block in found if re.search("cryptsetup luksFormat", block)]
        self.assertGreaterEqual(len(examples), 3)
        for example in examples:
            for kdfcal, formats in ("echo --pbkdf=pbkdf2", True), ("sh -c 'kill -9 $$'", False):
                stand_ins = f'kdfcal() {{ {kdfcal}; }}; cryptsetup() {{ echo "ran $1"; }}\n'
                done = run("sh", stdin=(stand_ins + example).encode(), cwd=self.dir)
                self.assertEqual("ran luksFormat" in done.stdout, formats, example)


if __name__ == "__main__":
    unittest.main()
