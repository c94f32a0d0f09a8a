# SPDX-License-Identifier: GPL-2.0-or-later
"""The first boot's script over the real kdfcal. tests/systems/firstboot-guest has real systemd."""

import unittest

from harness import BUILD, ON_PATH, SOURCE, installed, run
from volume import PBKDF2, Volume

from system import SOUND, SystemCase

FIRSTBOOT = SOURCE / "contrib/firstboot"
UNIT = "kdfcal-firstboot.service"


class Script(SystemCase):
    def setUp(self):
        super().setUp()
        self.install_grub("2.12", opens=False)
        self.done, self.policy = self.dir / "firstboot.done", self.dir / "policy"
        self.stand_in("sleep", "")
        self.stand_in("systemd-ask-password", "printf 'another disk\\nold\\n'")

    def stand_in(self, program, text):
        self.file(program, f"#!/bin/sh\n{text}\n").chmod(0o755)

    def boot(self, status, says, options=""):
        env = {"PATH": f"{self.dir}:{ON_PATH['PATH']}", "STATE_DIRECTORY": str(self.dir)}
        script = FIRSTBOOT / "kdfcal-firstboot"
        done = run(script, self.policy, self.in_root, self.board(), options, env=env)
        log = (self.dir / "firstboot.log").read_text()
        self.assertEqual((done.returncode, self.done.exists()), (status, status == 0), log)
        (line,) = (done.stdout + done.stderr).splitlines()
        self.assertIn(says, line)
        self.assertNotIn("another disk", log)

    def test_it_upgrades_with_whichever_cached_passphrase_opens(self):
        self.boot(0, "changed 1 of")
        self.assertEqual(self.volume.cost(0)[0], "argon2id")
        self.assertTrue(self.volume.opens(b"old"))

    def test_a_failure_leaves_the_work_to_the_next_boot(self):
        self.format(SOUND)
        for answer in "exit 1", "echo", "echo wrong":
            self.stand_in("systemd-ask-password", answer)
            self.boot(1, "lacked the passphrase of a keyslot")

    def test_an_empty_attempt_in_the_cache_hides_no_later_one(self):
        self.stand_in("systemd-ask-password", "printf 'wrong\\n\\nold\\n'")
        self.boot(0, "changed 1 of")

    def test_it_asks_until_a_second_volume_has_its_passphrase_too(self):
        other = Volume.format(self.root / "other", SOUND)
        other.cryptsetup("luksChangeKey -q", SOUND, stdin=b"old\nsecond\n")
        self.put("etc/crypttab", "root /disk none\nhome /other none\n")
        self.boot(1, "lacked the passphrase of a keyslot")
        self.stand_in(
            "systemd-ask-password", "case $* in *Another*) echo second;; *) echo old; esac"
        )
        self.boot(0, "are calibrated")

    def test_a_system_without_any_passphrase_gets_done(self):
        self.volume.add_token("systemd-tpm2", [0])
        self.stand_in("systemd-ask-password", "exit 1")
        self.boot(0, "changed 0 of")

    def test_the_line_tells_of_a_partial_success(self):
        self.volume.add_key(b"forgotten", PBKDF2)
        self.boot(
            1, "changed 1 of them, lacked the passphrase of a keyslot, and ended with status 8"
        )

    def test_only_a_limit_in_the_policy_lowers_a_cost(self):
        self.format(SOUND.replace("12288", "32768"))
        self.policy.write_text("min-mem = 9M\n# max-mem = 16M\n")
        self.boot(0, "changed 0 of")
        self.policy.write_text("min-mem = 9M\n  Max_Mem = 16M\n")
        self.boot(0, "changed 1 of")
        self.assertLessEqual(self.volume.cost(0)[1], 16384)


@installed("systemctl")
class Unit(SystemCase):
    def test_it_is_off_until_it_is_enabled(self):
        self.put(
            f"usr/lib/systemd/system/{UNIT}", (BUILD / "../contrib/firstboot" / UNIT).read_text()
        )
        preset = (FIRSTBOOT / "90-kdfcal.preset").read_text()
        self.put("usr/lib/systemd/system-preset/90-kdfcal.preset", preset)
        for action, state in [("preset-all", "disabled"), (f"enable {UNIT}", "enabled")]:
            self.assertEqual(run("systemctl", self.in_root, action).returncode, 0)
            found = run("systemctl", self.in_root, "is-enabled", UNIT).stdout
            self.assertEqual(found.strip(), state)


if __name__ == "__main__":
    unittest.main()
