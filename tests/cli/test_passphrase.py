# SPDX-License-Identifier: GPL-2.0-or-later
"""Passphrases from pipes, files and a real terminal, and where they must not end up."""

import contextlib
import gzip
import os
import signal
import subprocess
import unittest
from pathlib import Path

from harness import EMULATED, SANITIZED, Case, Terminal, children_of, memory_of, wait_until
from images import cpio
from volume import Volume

COST = "--mem 128K --t-cost 5 --threads 1 --allow-weak"


class Passphrases(Case):
    def setUp(self):
        super().setUp()
        self.volume = Volume.format(self.dir / "image")

    def check_added(self, expected, *options, stdin=b"old\n"):
        volume = Volume.format(self.dir / "image")
        self.kdfcal("add-key", volume.path, COST, *options, stdin=stdin)
        self.assertTrue(volume.opens(expected, 1))

    def test_a_pipe_stops_at_the_line_feed_and_keeps_a_carriage_return(self):
        self.check_added(b"new\r", stdin=b"old\nnew\r\nmore\n")
        self.check_added(b"n\0w", stdin=b"old\nn\0w")
        self.kdfcal("retune", self.volume.path, COST, stdin=b"old\r\n", status=2)

    def test_an_empty_passphrase_is_valid_but_no_input_is_not(self):
        self.kdfcal("add-key", self.volume.path, COST, status=1, says="no passphrase supplied")
        self.kdfcal(
            "add-key", self.volume.path, COST, stdin=b"old\n", status=1, says="no passphrase"
        )
        self.kdfcal("add-key", self.volume.path, COST, stdin=b"old\n\n")
        self.volume.cryptsetup("open --test-passphrase --key-slot 1", stdin=b"\n")

    def test_key_files_are_read_whole_or_by_offset_and_size(self):
        key = self.file("key", b"..old\n\0tail\n")
        self.check_added(b"..old\n\0tail\n", "--new-keyfile", key)
        self.check_added(
            b"d\n\0", "--new-keyfile", key, "--new-keyfile-offset 4 --new-keyfile-size 3"
        )
        self.check_added(
            b"a\nb\n", "-d", key, "--keyfile-offset 2 -l 3 --new-keyfile -", stdin=b"a\nb\n"
        )
        self.kdfcal("retune", self.volume.path, COST, "--key-file -", stdin=b"old\n", status=2)
        self.kdfcal(
            "retune", self.volume.path, COST, "-d", self.dir / "no", status=1, says="No such"
        )

    def test_a_terminal_hides_verifies_and_asks(self):
        with Terminal("add-key", self.volume.path, COST) as terminal:
            terminal.answer(b"Enter passphrase for", b"old\n")
            terminal.answer(b"Enter new passphrase", "gr\u00fcn tea \n".encode())
            terminal.answer(b"Verify passphrase", "gr\u00fcn tea \n".encode())
            terminal.answer(b"[y/N]", b"yes\n")
            self.assertEqual(terminal.finish(), 0)
            self.assertNotIn(b"tea", terminal.screen)
        self.assertTrue(self.volume.opens("gr\u00fcn tea ".encode()))

    def test_a_typing_error_or_a_no_changes_nothing(self):
        before = self.volume.path.read_bytes()
        with Terminal("add-key", self.volume.path, COST) as terminal:
            terminal.answer(b"Enter passphrase for", b"old\n")
            terminal.answer(b"Enter new passphrase", b"one\n")
            terminal.answer(b"Verify passphrase", b"two\n")
            self.assertEqual(terminal.finish(), 2)
        with Terminal("retune", self.volume.path, COST) as terminal:
            terminal.answer(b"Enter passphrase for", b"old\n")
            terminal.answer(b"[y/N]", b"\n")
            self.assertEqual(terminal.finish(), 1)
            self.assertRegex(
                terminal.screen, rb"0 +yours +now +argon2id, 64 KiB,.*\s+after +argon2id, 128 KiB,"
            )
        self.assertEqual(self.volume.path.read_bytes(), before)

    def test_batch_mode_skips_only_the_question(self):
        with Terminal("retune -q", self.volume.path, COST) as terminal:
            terminal.answer(b"Enter passphrase for", b"old\n")
            self.assertEqual(terminal.finish(), 0)

    def test_signals_restore_the_terminal(self):
        for number in [
            signal.SIGINT,
            signal.SIGTERM,
            signal.SIGHUP,
            signal.SIGQUIT,
            signal.SIGPROF,
            *([] if EMULATED else [signal.SIGRTMAX]),  # qemu-user renumbers real-time signals.
        ]:
            with Terminal("retune", self.volume.path, COST) as terminal:
                terminal.expect(b"Enter passphrase for")
                self.assertFalse(terminal.echoes())
                terminal.process.send_signal(number)
                self.assertEqual(terminal.finish(), -number)
                self.assertTrue(terminal.echoes())

    @unittest.skipIf(SANITIZED, "the sanitizer's address space is too large to search")
    @unittest.skipIf(EMULATED, "qemu-user ignores MADV_DONTFORK")
    def test_measuring_children_hold_no_secret(self):
        secret, key = os.urandom(16).hex().encode(), os.urandom(32)
        options = (
            f"--pbkdf pbkdf2 --pbkdf-force-iterations 1000 --master-key-file {self.file('vk', key)}"
        )
        volume = Volume.format(self.dir / "secret", options, secret)
        # The same key also comes from the child that unpacks an initramfs.
        for folder in "boot", "etc":
            (self.dir / folder).mkdir()
        self.file("etc/crypttab", "root /secret none\n")
        self.file("boot/initrd.img", gzip.compress(cpio({"root.key": secret})))
        arguments = "retune --kdf argon2id --mem 8M --target 60s --verify --threads 1 --key-file"
        operands = self.file("key", secret), "--root", self.dir, volume.path
        process = self.start(arguments, *operands, stdin=subprocess.DEVNULL)

        uuid = volume.cryptsetup("luksUUID").strip().encode()

        def read_a_child():
            for child in children_of(process.pid):
                with contextlib.suppress(OSError):
                    memory = memory_of(child)
                    # Only a child that comes after the unpacking knows the header.
                    return memory if uuid in memory else None
            return None

        memory = wait_until(read_a_child)
        # The estimate of its strength has read the passphrase by now, also backwards.
        pieces = [text[at : at + 8] for text in (secret, secret[::-1]) for at in range(0, 25, 4)]
        self.assertEqual([piece for piece in [*pieces, key] if piece in memory], [])
        self.assertRegex(Path(f"/proc/{process.pid}/status").read_text(), r"VmLck:\s+[1-9]")
        self.assertRegex(Path(f"/proc/{process.pid}/limits").read_text(), r"core file size\s+[01] ")


if __name__ == "__main__":
    unittest.main()
