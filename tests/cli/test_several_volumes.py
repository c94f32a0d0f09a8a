# SPDX-License-Identifier: GPL-2.0-or-later
"""change-key where one passphrase opens several volumes."""

import unittest

from crashes import CrashCase
from harness import KDFCAL, Terminal, run, slow
from volume import LUKS1, PBKDF2, Volume

KEYS = b"old\nnew\n"


class SeveralCase(CrashCase):
    """The root and home have the old passphrase, and data has another."""

    def setUp(self):
        super().setUp()
        self.home = Volume.format(self.root / "home", PBKDF2, layout=LUKS1)
        self.data = Volume.format(self.root / "data", PBKDF2, b"other")
        self.table = "root /disk none\nhome /home none\ndata /data none\n"
        self.put("etc/crypttab", self.table)

    def images(self):
        return [volume.path.read_bytes() for volume in (self.volume, self.home, self.data)]

    def change(self, *options, stdin=KEYS, **expected):
        results = self.json("change-key", self.in_root, *options, stdin=stdin, **expected)
        return {r["path"].rpartition("/")[2]: r["action"] for r in results.get("results", [])}

    def changes_nothing(self, *options, **expected):
        before = self.images()
        actions = self.change(*options, **expected)
        self.assertTrue(self.images() == before)
        return actions

    def assert_changed(self, *volumes):
        for volume in volumes:
            self.assertEqual((volume.opens(b"old"), volume.opens(b"new", 0)), (False, True))


class Several(SeveralCase):
    def test_a_header_that_two_devices_share_is_written_once(self):
        for name in "one", "two":
            self.put(name, bytes(1 << 20))
        self.put(
            "etc/crypttab", "root /disk none\na /one none header=/home\nb /two none header=/home\n"
        )
        self.assertEqual(self.change(), {"disk": "written", "one": "written"})
        self.assert_changed(self.volume, self.home)

    def test_without_a_device_it_takes_all_that_the_passphrase_opens(self):
        data = self.data.path.read_bytes()
        self.assertEqual(self.changes_nothing("--dry-run"), {"disk": "dry-run", "home": "dry-run"})
        backups = self.dir / "backups"
        actions = self.change("--header-backup-dir", backups, says="/data, which stays")
        self.assertEqual(actions, {"disk": "written", "home": "written"})
        self.assertEqual([Volume(path).opens(b"old") for path in backups.iterdir()], [True] * 2)
        self.assert_changed(self.volume, self.home)
        self.assertTrue(self.data.path.read_bytes() == data)
        self.assertEqual(set(self.changes_nothing("root home").values()), {"unchanged"})

    def test_a_mistyped_passphrase_is_not_taken_for_a_change_that_is_done(self):
        self.change("root")
        self.changes_nothing(stdin=b"typo\nnew\n", status=2, says="may be done already")
        self.assertEqual(self.change(), {"home": "written"})

    def test_nor_does_an_interrupted_change_prove_it_right(self):
        self.kill_once(lambda: 31 in self.volume.slots(), "change-key", stdin=KEYS)
        actions = self.change(stdin=b"typo\nnew\n", status=2, says="may still open")
        self.assertEqual((actions, self.home.opens(b"old")), ({"disk": "resumed"}, True))

    def test_each_named_device_has_to_open(self):
        self.changes_nothing("root data", status=2, says="/data")
        self.changes_nothing(stdin=b"typo\nnew\n", status=2, says="opens no keyslot")
        done = self.kdfcal("change-key root home", self.in_root, stdin=KEYS)
        self.assertRegex(done.stdout, r"(?s)/disk.*0 is written.*/home.*0 is written")
        self.assert_changed(self.volume, self.home)

    def test_a_refusal_for_one_volume_stops_all(self):
        self.put("etc/crypttab", self.table.replace("/home none", "/home none keyscript=/bin/x"))
        self.changes_nothing(status=1, says="/home")
        self.change("--allow-unknown-boot")
        self.assert_changed(self.volume, self.home)

    def test_a_volume_that_cannot_be_tried_is_not_passed_over_in_silence(self):
        self.put("etc/crypttab", f"{self.table}usb /usb none nofail\n")
        self.changes_nothing("--dry-run", says="usb is absent")
        self.data.path.write_bytes(bytes(4096))
        self.changes_nothing(status=4, says="is not a LUKS device")
        self.change("root home", says="is not a LUKS device")

    def test_options_for_one_device(self):
        for option in ("--key-slot 0", "--header x", "--header-backup-file x", "--format args"):
            for devices in ("", "root home"):
                arguments = "change-key", self.in_root, option, devices
                self.kdfcal(*arguments, stdin=KEYS, status=1, says="exactly one device")

    def test_a_script_is_told_of_the_volume_that_it_did_not_name(self):
        done = self.kdfcal("change-key root", self.in_root, stdin=KEYS, says="also opens")
        self.assertTrue("/home" in done.stderr and "/data" not in done.stderr)
        self.assertTrue(self.volume.opens(b"new") and self.home.opens(b"old"))

    def test_a_terminal_is_offered_both_and_confirms_once(self):
        image = self.volume.path.read_bytes()
        for answer in (b"n\n", b"y\n"):
            self.volume.path.write_bytes(image)
            with Terminal("change-key root", self.in_root) as terminal:
                terminal.answer(b"old passphrase for", b"old\n")
                terminal.expect(b"[y/n]")
                self.assertTrue(terminal.echoes())
                terminal.answer(b"[y/n]", answer)
                terminal.answer(b"new passphrase:", b"new\n")
                terminal.answer(b"Verify", b"new\n")
                terminal.answer(b"[y/N]", b"y\n")
                self.assertEqual((terminal.finish(), terminal.screen.count(b"[y/N]")), (0, 1))
            self.assert_changed(self.volume)
            self.assertEqual(self.home.opens(b"new"), answer == b"y\n")


@slow
class Crashes(SeveralCase):
    def test_either_passphrase_opens_each_volume_and_a_second_run_finishes(self):
        self.volume.add_key(b"spouse", PBKDF2)
        volumes = self.volume, self.home
        images = self.images()
        for self.volume, beside in (volumes, volumes[::-1]):
            for volume, image in zip(volumes, images):
                volume.path.write_bytes(image)
            untouched = beside.path.read_bytes()
            for at in self.crashes("change-key", stdin=KEYS, names_volume=False):
                self.assertTrue(all(v.opens(b"old") or v.opens(b"new") for v in volumes), at)
                done = run(KDFCAL, "change-key", self.in_root, stdin=KEYS)
                # Once it opens nothing, the old passphrase may as well be a mistyped one.
                if "may be done already" not in " ".join(done.stderr.split()):
                    self.assertEqual(done.returncode, 0, done.stderr)
                self.assert_changed(*volumes)
                self.assertNotIn(("interrupted-write", 0), self.all_findings())
                beside.path.write_bytes(untouched)

    def all_findings(self):
        devices = self.json("audit --system --no-measure", self.in_root, status=8)["devices"]
        return {(f["id"], f["keyslot"]) for device in devices for f in device["findings"]}


if __name__ == "__main__":
    unittest.main()
