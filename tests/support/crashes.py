# SPDX-License-Identifier: GPL-2.0-or-later
"""A scratch --root whose volume is written to with a fault."""

import re
import signal

from faulty import fault_environment
from harness import KDFCAL, run
from volume import LUKS1, PBKDF2, Volume

from system import UUID, SystemCase


class CrashCase(SystemCase):
    """The volume is the root, and /boot lies outside it."""

    def setUp(self):
        super().setUp()
        self.install_grub("2.12", opens=False)
        self.on_board = self.board()

    def format_luks1(self, options=PBKDF2):
        self.volume = Volume.format(self.root / "disk", options, layout=f"{LUKS1} --uuid {UUID}")

    def faulty(self, kind, at):
        return fault_environment(self.volume, kind, at, self.dir / "log")

    def crashes(self, *arguments, kind="kill", stdin=b"old\n", names_volume=True):
        """Leaves the volume in each different state in which a kill leaves it."""
        image, seen = self.volume.path.read_bytes(), []
        arguments += (self.volume.path,) * names_volume
        for at in range(1, 200):
            self.volume.path.write_bytes(image)
            log = self.file("log", "")
            done = run(KDFCAL, *arguments, self.in_root, stdin=stdin, env=self.faulty(kind, at))
            if done.returncode != -signal.SIGKILL:
                self.assertIn(done.returncode, (0, 8), done.stderr)
                return
            # A kill comes before its operation, and a sync changes no byte of an image. A wipe
            # has dozens of passes, which all leave the same.
            state = re.sub("w{3,}", "ww", log.read_text()[:-1]).rstrip("s")
            if kind != "kill" or state not in seen:
                seen.append(state)
                yield at

    def kill_once(self, is_there, *arguments, **options):
        """Leaves the volume in the first interrupted state for which `is_there` holds."""
        self.assertTrue(any(is_there() for _ in self.crashes(*arguments, **options)))

    def leave_only_the_spare(self, *arguments, **options):
        self.kill_once(lambda: set(self.volume.slots()) == {31}, *arguments, **options)
