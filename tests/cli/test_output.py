# SPDX-License-Identifier: GPL-2.0-or-later
"""What people read. Every run through Case.kdfcal() is also held to 80 columns."""

import json
import os
import re
import subprocess
import unittest

from harness import (
    KDFCAL,
    ON_PATH,
    SOURCE,
    Terminal,
    address_limit,
    needs,
    needs_lab,
    run,
    too_wide,
)
from volume import PBKDF2, Volume

from system import LAYOUT, SystemCase

BOARD = SOURCE / "tests/data/profile-schema-1.json"


class Width(SystemCase):
    def screen(self, columns, *arguments):
        with Terminal(
            *arguments, "--no-progress", columns=columns, env={"NO_COLOR": "1"}
        ) as terminal:
            terminal.finish()
            return terminal.screen.decode()

    def test_a_terminal_sets_the_width(self):
        for arguments in (
            ("audit --system", self.in_root, self.board()),
            ("--mem 8M,24M --target 1s,2s --unlock-mem 32M", self.board()),
        ):
            narrow, wide = self.screen(60, *arguments), self.screen(200, *arguments)
            self.assertEqual(too_wide(narrow, 60), [])
            self.assertGreater(max(map(len, wide.splitlines())), 80)
            self.assertEqual(set(narrow.split()) - {"\\"}, set(wide.split()))

    def test_help_leads_with_an_example_and_the_main_options(self):
        text = self.kdfcal("--help").stdout
        self.assertRegex(text, r"(?s)^.{0,400}    kdfcal --mem 1G --target 20s.*?Main options")
        for command in re.findall(r"^  ([a-z-]+) ", text, re.M):
            (example,) = re.findall(
                r"^    kdfcal ([^>\n]*)", self.kdfcal(command, "--help").stdout, re.M
            )
            self.kdfcal(example, "--help")

    def test_a_wrapped_fix_can_be_pasted_whatever_the_name(self):
        for name in (
            b'it\'s a  long "name" with $spaces and a \\ in it, to be broken',
            b"\xff-%s\n\x1b'!",
        ):
            volume = Volume.format(self.dir / os.fsdecode(name), PBKDF2)
            done = self.kdfcal(
                "audit --mem 8M --target 1s --unlocker host", volume.path, self.board(), status=8
            )
            (fix,) = re.findall(r"^    kdfcal retune(?:.*\\\n)+.*", done.stdout, re.M)
            self.assertEqual(run("sh", "-c", fix.encode(), stdin=b"old", env=ON_PATH).returncode, 0)
            self.assertEqual(volume.cost(0), ("argon2id", 8192, 9, 1))

    @needs_lab
    @needs("libgcrypt")
    def test_a_vector_file_shows_how_far_it_is(self):
        self.kdfcal("selftest --kdf pbkdf2 --write-vectors", self.dir / "vectors")
        self.assertNotIn("checking", self.screen(80, "selftest --vectors", self.dir / "vectors"))
        with Terminal("selftest --vectors", self.dir / "vectors") as terminal:
            self.assertEqual(terminal.finish(), 0)
            self.assertRegex(terminal.screen.decode(), r"checking vector (\d+) of \1\b")


class Brevity(SystemCase):
    def setUp(self):
        super().setUp()
        self.install_grub("2.12", opens=False)

    def said(self, *arguments, status=0, stdin=b"old"):
        done = self.kdfcal(*arguments, self.in_root, self.board(), stdin=stdin, status=status)
        return (done.stderr + done.stdout).replace(str(self.root), "")

    @needs("libarchive")
    def test_an_ordinary_upgrade_of_one_keyslot_fits_in_15_lines(self):
        key = b"Lp4-canyon-Wd8-thistle-Rj3"
        self.volume = Volume.format(self.root / "disk", PBKDF2, key, layout=LAYOUT)
        done = self.kdfcal("upgrade", self.in_root, self.board(), stdin=key)
        lines = (done.stderr + done.stdout).splitlines()
        self.assertLessEqual(len(lines), 15, "\n".join(lines))
        self.assertRegex(done.stderr, r"now +pbkdf2-sha256, 1000 iterations.*\n +after +argon2id")
        self.assertRegex(done.stdout, r"^.*disk: keyslot 0 is written")

    def test_a_terminal_hears_once_of_what_remains_and_before_it_answers(self):
        self.volume.add_key(b"other", PBKDF2)
        key = self.file("key", b"old")
        with Terminal("upgrade -d", key, self.in_root, self.board()) as terminal:
            terminal.answer(b"skips): ", b"\n")
            terminal.answer(b"[y/N]", b"y\n")
            self.assertEqual(terminal.finish(), 8)
        parts = terminal.screen.split(b"[y/N]")
        for text in (b"Keyslot 1 remains weak", b"kdfcal remove-key"):
            self.assertEqual([part.count(text) for part in parts], [1, 0])

    def test_a_keyslot_without_its_key_has_one_name(self):
        self.volume.add_key(b"other", PBKDF2)
        for command, status in [
            ("upgrade", 8),
            ("change-key root", 0),
            ("remove-key root -S 1 --allow-unknown-boot", 0),
        ]:
            weak = "--allow-weak --priority prefer" * command.startswith("change")
            text = self.said(
                command, "--dry-run", weak, status=status, stdin=b"old\nnew\n" if weak else b"old"
            )
            self.assertRegex(text, r"\n  1 +not given ")

    def test_an_audit_does_not_offer_to_remove_every_passphrase(self):
        self.volume.add_key(b"other", PBKDF2)
        text = self.said("audit --system", status=8)
        self.assertRegex(text, r"(?s)kdfcal retune.*kdfcal retune.*If nobody has its key")
        self.assertNotIn("\n      kdfcal remove-key", text)

    def test_sentences_are_plain(self):
        self.assertIn(
            "the key on standard input opens no", self.said("upgrade -d -", status=2, stdin=b"no")
        )
        empty = self.dir / "empty"
        empty.mkdir()
        for command in ("upgrade", "audit --system"):
            done = self.kdfcal(command, "--root", empty, status=4, says="mounted there?")
            self.assertNotIn("?.", done.stderr)


class Faults(SystemCase):
    def test_a_full_disk_is_named(self):
        commands = ["list", "--mem 1M --t-cost 4 --format json", "audit --no-measure disk"]
        for command in commands + ["sweep --mem 1M --repeat 1"] * (
            "sweep" in run(KDFCAL, "--help").stdout
        ):
            with open("/dev/full", "wb") as full:
                process = self.start(command, stdout=full, cwd=self.root, stdin=subprocess.DEVNULL)
                self.assertIn(b"No space left", process.communicate()[1])
            self.assertEqual(process.returncode, 1)

    def test_a_profile_of_empty_values_is_refused_in_little_memory(self):
        for value in ("{}", "[]", "0", '{"a":{}}'):
            profile = self.file(
                "profile", "[" + f"{value}," * ((15 << 20) // (len(value) + 1)) + "0]"
            )
            self.kdfcal(
                "--profile",
                profile,
                status=1,
                says="far more values",
                preexec_fn=address_limit(128),
            )

    def test_json_stays_valid_after_a_profile_that_is_not_utf8(self):
        profile = self.file("profile", BOARD.read_bytes().replace(b"An inv", b"\xff\xc3 inv"))
        done = self.kdfcal("--mem 8M --target 1s --format json --profile", profile)
        self.assertTrue(
            json.loads(done.raw.decode())["machine"]["cpu"].startswith("\ufffd\ufffd inv")
        )

    def test_a_path_that_is_too_long_is_refused(self):
        directory = self.dir.joinpath(*["d" * 200] * 6)
        directory.mkdir(parents=True)
        path = self.volume.path.rename(directory / "disk")
        self.kdfcal("audit --no-measure", path, status=4, says="bytes")


if __name__ == "__main__":
    unittest.main()
