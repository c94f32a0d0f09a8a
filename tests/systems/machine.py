# SPDX-License-Identifier: GPL-2.0-or-later
"""What the guests share: a Debian root on an encrypted disk, QEMU, and the serial line."""

import os
import re
import select
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

UUID = "0b0071e5-7e57-4d15-b007-00000000cafe"
PASSPHRASE = "correct horse"
TYPED = f"printf '{PASSPHRASE}' |"
KEY_FILE = "/etc/keys/root.key"
MIB = 1 << 20
BOOT_MIB = 256
HEADER_BYTES = 16 * MIB
PATIENCE_S = 600
PROMPT = r"Enter passphrase for hd|Please unlock disk|Please enter (passphrase|recovery key)"
SHELL = r"root@\S+:/# "
CHEAP = "--pbkdf pbkdf2 --pbkdf-force-iterations 1000"
CONVERSION = "cryptsetup convert --type luks2"
SHELL_UNIT = "[Service]\nExecStart=/bin/bash\nStandardInput=tty\nTTYPath=/dev/ttyS0\n"


def run(*command: object, stdin: str = "") -> None:
    subprocess.run([str(word) for word in command], input=stdin.encode(), check=True)


def drive(image: Path) -> list[str]:
    return ["-drive", f"file={image},format=raw,if=virtio"]


def check(holds: object, what: str) -> None:
    if not holds:
        sys.exit(f"failed: {what}")


class Console:
    """A guest's serial line."""

    def __init__(self, process: "subprocess.Popen[bytes]", log: Path) -> None:
        assert process.stdin and process.stdout
        self.keys, self.screen = process.stdin.fileno(), process.stdout.fileno()
        self.log, self.unread = log, ""

    def until(self, pattern: str) -> str:
        deadline = time.monotonic() + PATIENCE_S
        while not (found := re.search(pattern, self.unread)):
            ready = select.select([self.screen], [], [], max(deadline - time.monotonic(), 0))[0]
            data = os.read(self.screen, 65536) if ready else b""
            check(data, f"no {pattern!r} on the console; see {self.log}")
            with self.log.open("ab") as log:
                log.write(data)
            self.unread = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|\r", "", self.unread + data.decode("l1"))
        text, self.unread = self.unread[: found.end()], self.unread[found.end() :]
        return text

    def type(self, line: str, pause_s: float = 0.002) -> None:
        for key in line + "\r":
            os.write(self.keys, key.encode())
            time.sleep(pause_s)

    def answer_prompt(self, key: str = PASSPHRASE) -> str:
        prompt = self.until(PROMPT)
        # The firmware polls the serial line, and drops keys that come early or fast.
        time.sleep(2)
        self.type(key, pause_s=0.1)
        return prompt

    def log_in(self, device: str) -> None:
        self.until(SHELL)
        self.type(f"stty -echo cols 500; dmesg -n 1; device={device}; set +H")
        self.type("export PATH=/usr/local/bin:/usr/sbin:/usr/bin DM_DISABLE_UDEV=1")

    def shell(self, command: str, status: int | None = 0) -> tuple[int, str]:
        self.type(f'echo "BEGIN"s; {{ {command}; }} 2>&1 | cat; echo "END"s ${{PIPESTATUS[0]}}')
        self.until("BEGINs\n")
        text, _, got = self.until(r"ENDs \d+\n").rpartition("ENDs ")
        check(status in (None, int(got)), f"{command} gave {got}{text}")
        return int(got), text

    def upgrade(self, status: int, options: str = "") -> str:
        command = "kdfcal upgrade --allow-disturbed --header-backup-dir /var/backups/luks"
        text = self.shell(f"{TYPED} {command} {options}", status)[1]
        print(text)
        return " ".join(text.split())


class Machine:
    """One disk, whose volume begins at `start_mib`."""

    def __init__(self, layout: str, root: Path, scratch: Path, start_mib: int) -> None:
        self.layout, self.root, self.scratch, self.start_mib = layout, root, scratch, start_mib
        self.disk = scratch / "disk"
        self.log = Path(f"{root}.{layout}.console")
        self.log.write_bytes(b"")

    def make_tree(self, files: dict[str, str]) -> Path:
        tree = self.scratch / "tree"
        run("cp", "-a", self.root, tree)
        shutil.copy(tree / "src/build/src/kdfcal", tree / "usr/local/bin")
        for unused in ["src", "usr/include", "usr/lib/gcc", "usr/libexec/gcc", "var/cache/apt"]:
            shutil.rmtree(tree / unused, ignore_errors=True)
        for name, text in files.items():
            (tree / name).write_text(text)
            if text.startswith("#!"):
                (tree / name).chmod(0o755)
        (tree / "etc/keys").mkdir(mode=0o700)
        (tree / KEY_FILE[1:]).write_bytes(os.urandom(64))
        return tree

    def place(self, image: Path, start_mib: int) -> None:
        operands = f"if={image}", f"of={self.disk}", f"seek={start_mib}"
        run("dd", *operands, "bs=1M", "conv=notrunc", "status=none")

    def make_boot_partition(self, tree: Path) -> None:
        boot = self.scratch / "boot"
        run("mke2fs", "-qt", "ext4", "-d", tree / "boot", boot, f"{BOOT_MIB}M")
        shutil.rmtree(tree / "boot")
        (tree / "boot").mkdir()
        self.place(boot, start_mib=1)

    def make_volume(self, tree: Path, is_luks1: bool, has_key_file: bool) -> None:
        """Offline encryption needs no device-mapper on the host."""
        volume = self.scratch / "volume"
        run("mke2fs", "-qt", "ext4", "-d", tree, volume, "1200M")
        os.truncate(volume, 1232 * MIB)
        encrypt = f"reencrypt -q --encrypt --reduce-device-size 32M --uuid {UUID} --key-file -"
        encrypt += f" --force-offline-reencrypt --sector-size 512 --resilience none {CHEAP}"
        run("env", "-C", self.scratch, "cryptsetup", *encrypt.split(), volume, stdin=PASSPHRASE)
        if is_luks1:
            same_key = f"-q --key-file - --volume-key-file {self.scratch}/key {volume}"
            luks1 = f"luksFormat --type luks1 --uuid {UUID} --offset {HEADER_BYTES // 512} {CHEAP}"
            for action in ("luksDump --dump-volume-key", luks1):
                run("cryptsetup", *f"{action} {same_key}".split(), stdin=PASSPHRASE)
        if has_key_file:
            add = f"luksAddKey -q --key-file - {CHEAP} {volume} {tree}{KEY_FILE}"
            run("cryptsetup", *add.split(), stdin=PASSPHRASE)
        self.place(volume, self.start_mib)

    def partition(self, table: str) -> None:
        run("sfdisk", "--quiet", "--wipe-partitions=never", self.disk, stdin=table)

    @contextmanager
    def started(self, *options: object, memory_mib: int = 3072) -> Iterator[Console]:
        command = "qemu-system-x86_64 -accel tcg -machine graphics=off -nodefaults -display none"
        words = [*command.split(), "-serial", "stdio", "-no-reboot", "-m", memory_mib]
        words += [*drive(self.disk), *options]
        pipe = subprocess.PIPE
        with subprocess.Popen([str(word) for word in words], stdin=pipe, stdout=pipe) as process:
            try:
                yield Console(process, self.log)
            finally:
                process.kill()

    def convert(self) -> None:
        """As a live system would, which has the volume closed."""
        attach = ["losetup", "--find", "--show", f"--offset={self.start_mib * MIB}", str(self.disk)]
        device = subprocess.check_output(attach, text=True).strip()
        try:
            run(*CONVERSION.split(), "-q", device)
        finally:
            run("losetup", "--detach", device)
