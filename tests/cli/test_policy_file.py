# SPDX-License-Identifier: GPL-2.0-or-later
"""--policy. The board takes 100 ms a pass at 8 MiB, and 400 ms at 24 MiB."""

import random
import unittest

from faulty import fault_environment
from harness import KDFCAL, ON_PATH, run, slow
from volume import LUKS1, PBKDF2, Volume, pbkdf2

from system import SystemCase

RULES = "kdf = argon2id\nmin-mem = 12M\nmax-mem = 24M\nmin-time = 1s\nmax-wait = 9s\n"


def argon2(mib, t_cost):
    return (
        f"--pbkdf argon2id --pbkdf-memory {mib << 10} --pbkdf-force-iterations {t_cost} "
        "--pbkdf-parallel 1"
    )


class PolicyCase(SystemCase):
    def setUp(self):
        super().setUp()
        self.install_grub("2.12", opens=False)
        self.on_board = self.board()
        self.use(RULES)

    def use(self, rules):
        self.policy = self.on_board, "--policy", self.file("the site's policy", rules)

    def found(self, *options):
        done = run(KDFCAL, "audit --system --format csv", self.in_root, *self.policy, *options)
        return self.findings(*self.policy, *options) if done.returncode else set()

    def upgrade(self, *options, stdin=b"old\n", **expected):
        arguments = "upgrade", self.in_root, *self.policy, *options
        return self.json(*arguments, stdin=stdin, **expected)["results"]

    def assert_settled(self, stdin=b"old\n"):
        before = self.volume.path.read_bytes()
        self.assertEqual(self.found(), set())
        self.assertEqual({r["action"] for r in self.upgrade(stdin=stdin)}, {"unchanged"})
        self.assertEqual(self.write(*self.policy)["action"], "unchanged")
        self.assertTrue(self.volume.path.read_bytes() == before)
        self.assertTrue(self.volume.opens(b"old"))


@slow
class Mending(PolicyCase):
    def test_each_way_mends_what_the_audit_finds(self):
        def run_the_fix():
            (fix,) = {finding["fix"] for finding in self.audit(*self.policy)["findings"]}
            self.assertEqual(
                run("sh", "-c", fix.encode(), stdin=b"old\n", env=ON_PATH).returncode, 0
            )

        for mend in (self.upgrade, lambda: self.write(*self.policy), run_the_fix):
            self.format(PBKDF2)
            ids = {"weak-kdf", "below-minimum", "policy-memory", "policy-time"}
            self.assertEqual(self.found(), {(name, 0) for name in ids})
            mend()
            self.assertEqual(self.volume.cost(0), ("argon2id", 24576, 4, 1))
            self.assert_settled()

    def test_a_stronger_keyslot_passes_and_a_slower_one_keeps_its_work(self):
        self.format(argon2(24, 20))
        self.assert_settled()
        self.format(argon2(8, 45))
        self.assertEqual(self.found(), {("policy-memory", 0)})
        self.upgrade()
        self.assertEqual(self.volume.cost(0), ("argon2id", 24576, 16, 1))
        self.assert_settled()

    def test_a_limit_weakens_a_keyslot_only_with_consent(self):
        for rules, finding in (("max-wait = 3s", "policy-wait"), ("max-mem=16M", "policy-memory")):
            self.format(argon2(24, 20))
            self.use(rules)
            self.assertEqual(self.found(), {(finding, 0)})
            self.refused(1, "--allow-weak", *self.policy)
            (result,) = self.upgrade(status=8, says="1 keyslot remains outside the policy")
            self.assert_has(result, action="unchanged", weak=False, outside_policy=True)
            self.assertIn("--allow-weak", result["reason"])
            self.upgrade("--allow-weak")
            self.assert_settled()

    def test_passphrases_share_the_longest_wait(self):
        self.volume.add_key(b"two", PBKDF2)
        self.volume.add_key(b"three", PBKDF2)
        self.use("target = 3s\nmax-wait = 5s\n")
        keys = b"old\ntwo\nthree\n"
        waits = [result["cumulative_ms"] for result in self.upgrade(stdin=keys)]
        self.assertTrue(2500 < max(waits) <= 5000, waits)
        self.assert_settled(keys)

    def test_a_policy_that_cannot_be_met_writes_nothing(self):
        self.use("min-mem = 24M\nmax-wait = 1s\n")
        self.refused(6, "the policy cannot be met here", *self.policy)
        self.assertIn("takes 1.90 s", self.upgrade(status=6)[0]["reason"])
        self.assertEqual(self.volume.cost(0)[0], "pbkdf2")

    def test_options_win(self):
        self.write(*self.policy, "--mem 8M --target 1s")
        self.assertEqual(self.volume.cost(0), ("argon2id", 8192, 9, 1))
        self.assertEqual(self.found(), {("policy-memory", 0)})
        self.assertEqual(self.found("--mem 8M"), set())
        self.assertEqual(self.write(*self.policy, "--mem 8M")["action"], "unchanged")
        self.upgrade("--target 5s")
        self.assertEqual(self.volume.cost(0), ("argon2id", 24576, 12, 1))

    def test_ignored_findings_are_not_mended(self):
        self.use("ignore = weak-kdf:0, below-minimum\n")
        self.assert_settled()

    def test_a_key_file_is_mended_too(self):
        self.add_key_file()
        self.assertEqual([result["action"] for result in self.upgrade()], ["written"] * 2)
        self.assertEqual(self.found(), set())

    def test_a_site_may_keep_pbkdf2(self):
        self.use("kdf = pbkdf2\n")
        self.assertEqual(self.found(), {("below-minimum", 0)})
        self.upgrade()
        self.assertEqual(self.volume.cost(0), ("pbkdf2", "sha256", 600000))
        self.assert_settled()

    def test_grub_keeps_a_keyslot_that_it_can_open(self):
        self.install_grub("2.12")
        self.use("kdf = argon2id\nmin-mem = 24M\n")
        self.policy = *self.policy[1:], "--slowdown 4 --allow-disturbed"
        self.write(*self.policy)
        self.assertEqual(self.volume.cost(0)[0], "pbkdf2")
        self.assertEqual(self.write(*self.policy)["action"], "unchanged")

    def test_luks1_is_not_rewritten_for_what_only_a_conversion_mends(self):
        self.volume = Volume.format(self.volume.path, pbkdf2(600000), layout=LUKS1)
        self.assertEqual(self.upgrade(status=8)[0]["action"], "unchanged")
        self.assertEqual(
            self.write(*self.policy, status=8, says="LUKS1 has only PBKDF2")["action"], "unchanged"
        )

    def test_a_policy_does_not_answer_for_grub(self):
        self.put("etc/crypttab", "")
        self.put("boot/grub/grub.cfg", "cryptomount -a\n")
        self.refused(1, "--unlocker", *self.policy)
        self.refused(1, "was refused", *self.policy, command="upgrade")

    def test_argon2_behind_an_old_grub_never_becomes_pbkdf2(self):
        self.install_grub("2.12")
        self.volume.add_key(b"two", argon2(4, 4))
        self.policy = (
            "--policy",
            self.file("policy", "max-mem = 2M"),
            "--slowdown 4 --allow-disturbed",
        )
        self.assertNotIn(("policy-memory", 1), self.findings(*self.policy[:2], "--no-measure"))
        result = self.write(*self.policy, "--allow-weak", stdin=b"two", status=8, says="never puts")
        self.assertEqual(result["action"], "unchanged")

    def test_a_keyslot_that_does_not_fit_is_mended(self):
        self.format(argon2(24, 8))
        self.policy = *self.policy, "--unlock-mem 36M"
        self.assertEqual(self.found(), {("too-large", 0)})
        self.upgrade(status=8)
        self.upgrade("--allow-weak")
        self.assert_settled()

    def test_less_memory_is_tried_before_a_weaker_cost(self):
        self.format(argon2(8, 54))
        self.use("min-mem = 12M\nmax-wait = 6500ms\n")
        self.upgrade()
        self.assertEqual(self.volume.cost(0), ("argon2id", 12288, 37, 1))

    def test_the_target_gives_way_beside_a_slow_keyslot_that_stays(self):
        self.format(argon2(24, 12))
        self.volume.add_key(b"two", PBKDF2)
        self.use("target = 3s\nmax-wait = 6s\n")
        self.upgrade(stdin=b"old\ntwo\n")
        self.assertEqual(self.found(), {("waits-behind", 1)})

    def test_a_named_kdf_counts_though_the_keyslot_passes(self):
        self.format(argon2(24, 4))
        self.use("max-mem = 24M\n")
        self.refused(1, "--allow-weak", *self.policy, "--kdf pbkdf2")
        self.write(*self.policy, "--kdf pbkdf2 --allow-weak")
        self.assertEqual(self.volume.cost(0)[0], "pbkdf2")

    def test_a_given_t_cost_keeps_the_least_memory(self):
        policy = self.file("policy", "min-mem = 128M")
        self.refused(3, "", "--t-cost 4 --unlock-mem 110M --policy", policy)

    def test_an_interrupted_write_is_finished_by_the_same_command(self):
        self.use("max-wait = 3s\n")
        for command in ("retune", "upgrade"):
            for point in (6, 14, 30):
                self.format(argon2(8, 40))
                arguments = command, self.volume.path, self.in_root, *self.policy, "--allow-weak"
                env = fault_environment(self.volume, "kill", point, self.dir / "log")
                self.assertLess(run(KDFCAL, *arguments, stdin=b"old", env=env).returncode, 0)
                self.kdfcal(*arguments, stdin=b"old")
                self.assert_settled()

    def test_whatever_the_policy_a_second_run_changes_nothing(self):
        generator = random.Random(15)
        for _ in range(8):
            rules = generator.sample(
                [
                    f"min-mem = {generator.randint(9, 16)}M",
                    f"max-mem = {generator.randint(16, 24)}M",
                    f"min-time = {generator.randint(500, 2000)}ms",
                    f"target = {generator.randint(2000, 3000)}ms",
                    f"max-wait = {generator.randint(3000, 6000)}ms",
                ],
                generator.randint(1, 5),
            )
            old = generator.choice([PBKDF2, argon2(8, 5), argon2(8, 70), argon2(24, 4)])
            with self.subTest(rules=rules, old=old):
                self.use("\n".join(rules))
                self.format(old)
                self.upgrade("--allow-weak")
                self.assert_settled()


class Reading(PolicyCase):
    def test_files_as_people_save_them(self):
        expected = self.audit(*self.policy)["findings"]
        for saved in (
            RULES.replace("\n", "\r\n").encode("utf-8-sig"),
            RULES.replace("\n", "\r\n").replace(" ", "\xa0").encode("utf-16"),
            RULES.replace("\n", "\r"),
            RULES.upper().replace("-", "_").replace("\n", "  # für alle\n\n\t").rstrip(),
            RULES.replace(" = ", '="').replace("\n", '"\n').replace("12M", "12\xa0MiB") * 2,
        ):
            self.use(saved)
            self.assertEqual(self.audit(*self.policy)["findings"], expected)

    def test_errors_name_their_line(self):
        for rules, says in {
            "# ours\r\n\r\nmin-men = 1G": "line 3: 'min-men' is an unknown name",
            "min-mem 1G": "line 1: 'min-mem 1G' is not of the form name = value",
            "min-mem =": "line 1: min-mem has no value",
            "\ntarget = 2": "line 2: target:",
            "min-mem = 5G": "no keyslot can have more than 4 GiB",
            "kdf = bcrypt": "'bcrypt' is not one of",
            "ignore = luks1 weak": "line 1: ignore: weak: there is no such finding",
            "target = 1s\ntarget = 2s": "line 2: target is already set to another value on line 1",
            "max-mem = 1G\nmin-mem = 2G": "min-mem on line 2 is more than max-mem on line 1",
            "min-time = 3s\nmax-wait = 2s": "line 2: min-time on line 1 is more than max-wait",
            "min-time = 3s\ntarget = 2s": "is more than target on line 2",
            "max-wait = 1s\ntarget = 2s": "target on line 2 is more than max-wait",
            "kdf = pbkdf2\nmin-mem = 1G": "cannot meet min-mem on line 2",
            "# nothing\n": "it has no rule",
            "\0": "not a text file",
            "#" * (2 << 20): "limit of 1 MiB",
        }.items():
            self.use(rules)
            self.kdfcal("audit", self.volume.path, *self.policy, status=1, says=says)
            self.refused(1, says, *self.policy)


if __name__ == "__main__":
    unittest.main()
