# SPDX-License-Identifier: GPL-2.0-or-later
"""Types the commands of docs/guide.md, as they are written, into a root shell of a made-up machine.

That machine is a directory, entered through private user and mount namespaces. It borrows this
one's programs and /proc. Its /etc, /boot and /sys are the test's own, and its disks are files.
"""

import os
import re
import unittest
from pathlib import Path

from harness import BUILD, CRYPTSETUP, KDFCAL, SOURCE, Terminal, installed, run, slow, wait_until
from volume import PBKDF2, Volume

from system import LAYOUT, SOUND, SystemCase

SECTIONS = dict(
    re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", (SOURCE / "docs/guide.md").read_text(), re.M)
)
NAMESPACES = "--user --map-root-user --mount --propagation private"
ENTER = rb"""
cd "$0"
mkdir -p dev/pts dev/shm media/usb proc root run tmp
for name in usr bin sbin lib lib32 lib64; do
    if [ -L "/$name" ]; then
        ln -sfn "$(readlink "/$name")" "$name"
    elif [ -d "/$name" ]; then
        mkdir -p "$name"
        mount --rbind "/$name" "$name"
    fi
done
for name in null random tty urandom; do
    touch "dev/$name"
    mount --bind "/dev/$name" "dev/$name"
done
mount --rbind /proc proc
mount --bind made-up/meminfo proc/meminfo
mount --bind made-up/cmdline proc/cmdline
[ ! -d proc/sys/crypto ] || mount -t tmpfs none proc/sys/crypto
[ ! -f /etc/ld.so.cache ] || cp /etc/ld.so.cache etc
PATH=$PATH:/usr/sbin:/sbin
exec chroot . env -C /root -u ENV HOME=/root TMPDIR=/tmp PS1='[status $?] ' PATH="$1" sh -i
"""
SHELL_PROMPT = rb"\[status (\d+)\] $"
ANSWERS = {
    rb"Enter new passphrase: $": b"new",
    rb"Enter (?!new)[^:]*passphrase[^:]*: $": b"old",
    rb"\(Enter\s+skips\): $": b"old",
    rb"\[y/N\] $": b"y",
    rb"in capital letters\): $": b"YES",
}
FINDINGS, DISTURBED = 8, 7
NAGIOS_FINDINGS = 1, 2
ATTEMPTS = 20


def commands_of(title):
    text = "".join(re.findall(r"```sh\n(.*?)```", SECTIONS[title], re.S))
    return text.replace("&&\n", "&&").splitlines()


class Shell(Terminal):
    def converse(self):
        """Answers every question until the shell's prompt is back, and returns the status."""
        start, answer = len(self.screen), None
        while True:
            pattern, match = wait_until(lambda: self.next_prompt(start))  # noqa: B023
            if pattern == SHELL_PROMPT:
                return int(match[1])
            # cryptsetup prompts first, and then drops what was typed as it turns the echo off.
            if b"passphrase" in pattern:
                wait_until(lambda: not self.echoes())
            start, answer = len(self.screen), ANSWERS.get(pattern, answer)
            os.write(self.master, answer + b"\n")

    def next_prompt(self, start):
        assert self.process.poll() is None, self.read()
        text = self.read()[start:]
        for pattern in [SHELL_PROMPT, rb"Verify passphrase: $", *ANSWERS]:
            if match := re.search(pattern, text):
                return pattern, match
        return None

    def enter(self, command):
        os.write(self.master, command.encode() + b"\n")
        return self.converse()


class Sections(unittest.TestCase):
    def test_every_section_has_a_test(self):
        tested = re.findall(r'self\.follow\("([^"]*)"', Path(__file__).read_text())
        self.assertEqual(tested, list(SECTIONS))


@slow
class Commands(SystemCase):
    def setUp(self):
        super().setUp()
        probe = b'unshare "$@" mount --rbind /proc "$0"'
        if run("sh", "-c", probe, self.root, NAMESPACES).returncode != 0:
            self.skipTest("needs a user and a mount namespace")
        # With one CPU and little memory, a derivation leaves room for the other tests.
        self.put("sys/devices/system/cpu/online", "0\n")
        self.put("made-up/meminfo", "MemTotal: 262144 kB\nMemAvailable: 229376 kB\n")
        self.put("made-up/cmdline", "root=/dev/mapper/root\n")
        self.put("opt/kdfcal", Path(KDFCAL).read_bytes()).chmod(0o755)
        self.put("etc/crypttab", "root /dev/sda3 none luks\n")
        self.volume = self.disk("dev/sda3", layout=LAYOUT)
        self.install_grub("2.12", opens=False)

    def disk(self, name, **options):
        return Volume.format(self.put(name, ""), PBKDF2, **options)

    def follow(self, title, statuses=None):
        """Every command has to succeed, unless `statuses` has another status for it.

        A user who is told that the machine is disturbed repeats that command. One whose monitor
        has timed a new keyslot as too quick or too slow starts again.
        """
        path = f"/opt:{Path(CRYPTSETUP).parent}:/usr/bin:/bin".encode()
        arguments = NAMESPACES, "sh -ec", ENTER, self.root, path
        with Shell(*arguments, program="unshare", env={"TERM": "dumb"}) as shell:
            try:
                shell.converse()
                for _ in range(ATTEMPTS):
                    if all(self.passes(shell, line, statuses or {}) for line in commands_of(title)):
                        return shell.screen.decode()
                self.fail(f"no luck in {ATTEMPTS} attempts")
            finally:
                print(shell.read().decode(errors="replace"))

    def passes(self, shell, command, statuses):
        for _ in range(ATTEMPTS):
            if (status := shell.enter(command)) != DISTURBED:
                break
        if "--format nagios" in command and status in NAGIOS_FINDINGS:
            return False
        self.assertEqual(status, statuses.get(command, 0), command)
        return True

    def test_a_laptop(self):
        screen = self.follow("A laptop", {"kdfcal audit --system": FINDINGS})
        self.assertIn("/media/usb/headers/", screen.partition("shred")[0])
        self.assertEqual(list((self.root / "media/usb/headers").iterdir()), [])
        self.assertEqual(self.volume.cost(0)[0], "argon2id")
        self.assertTrue(self.volume.opens(b"new"))

    def test_which_memory_and_which_time(self):
        self.assertIn("guesses a second", self.follow("Which memory and which time?"))

    def test_is_it_enough(self):
        self.volume = Volume.format(self.volume.path, SOUND, layout=LAYOUT)
        self.assertRegex(self.follow("Is it enough?"), r"(?s)measured.*random words")

    def test_a_forgotten_passphrase(self):
        self.volume.add_key(b"forgotten", PBKDF2)
        self.follow("A forgotten passphrase")
        self.assertEqual(list(self.volume.slots()), [0])

    def test_an_encrypted_boot(self):
        self.install_grub("2.12")
        self.assertIn("opened by GRUB 2.12", self.follow("An encrypted /boot"))
        self.assertEqual(self.volume.cost(0)[:2], ("pbkdf2", "sha256"))
        self.assertGreaterEqual(self.volume.cost(0)[2], 600000)

    def test_many_disks(self):
        self.put("etc/crypttab", "root /dev/sda3\ndata /dev/sdb1\n")
        data = self.disk("dev/sdb1")
        screen = self.follow("Many disks")
        self.assertEqual(screen.count("Passphrase for"), screen.count("kdfcal upgrade --total"))
        self.assertEqual({self.volume.cost(0)[0], data.cost(0)[0]}, {"argon2id"})

    def test_a_portable_disk(self):
        stick = self.disk("dev/sdb1")
        self.assertIn("of free memory", " ".join(self.follow("A portable disk").split()))
        self.assertEqual(stick.cost(0)[0], "argon2id")
        self.assertLessEqual(stick.cost(0)[1], 100 * 1024)

    def test_a_small_board(self):
        image = self.disk("root/sd.img")
        self.follow("A small board")
        self.assertEqual(image.cost(0)[:2], ("argon2id", 32768))

    @installed("systemctl")
    def test_an_image_for_many_devices(self):
        unit = "kdfcal-firstboot.service"
        self.put(
            f"mnt/lib/systemd/system/{unit}", (BUILD / "../contrib/firstboot" / unit).read_text()
        )
        (self.root / "mnt/etc").mkdir()
        self.follow("An image for many devices")
        self.assertTrue(
            (self.root / "mnt/etc/systemd/system/multi-user.target.wants" / unit).is_symlink()
        )
        policy = self.root / "mnt/etc/kdfcal.policy"
        self.kdfcal("audit --no-measure --policy", policy, self.volume.path, status=8)

    def test_an_installer(self):
        self.put("run/passphrase", "old")
        formatted = Volume(self.put("dev/sdb1", bytes(20 << 20)))
        # Under --root, only a block device may lie in /dev.
        installed = self.disk("target/disk")
        self.put("target/etc/crypttab", "root /disk none luks\n")
        for name in ("boot", "etc/fstab"):
            (self.root / name).rename(self.root / "target" / name)
        self.follow("An installer")
        # cryptsetup's own choice would not follow the made-up machine's memory.
        self.assertLessEqual(formatted.cost(0)[1], 131072)
        self.assertEqual({formatted.cost(0)[0], installed.cost(0)[0]}, {"argon2id"})

    def test_a_fleet(self):
        self.assertIn("KDFCAL OK - ", self.follow("A fleet"))
        self.assertGreaterEqual(self.volume.cost(0)[1], 65536)


if __name__ == "__main__":
    unittest.main()
