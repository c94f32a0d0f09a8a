#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Times an audit of ten large images beside their mere unpacking, and of ten times as many
members, links and volumes. It needs a quiet machine.

Usage: images.py KDFCAL [ROUNDS]
"""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

KDFCAL = Path(sys.argv[1]).resolve()
ROUNDS = int(sys.argv[2]) if sys.argv[2:] else 5
IMAGES = 10
IMAGE_BYTES = 100 * 10**6
FSTAB = "/dev/mapper/root / ext4\n/dev/sda1 /boot ext4\n"
FORMAT = "luksFormat -q -d - --pbkdf argon2id --pbkdf-memory 32768 --pbkdf-force-iterations 4"


def timed(command: str, directory: Path) -> tuple[float, float]:
    """Seconds, and the peak of the largest process in MiB."""
    start = time.monotonic()
    with subprocess.Popen(command, shell=True, cwd=directory, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.monotonic() - start, usage.ru_maxrss / 1024


def make_system(root: Path) -> None:
    for folder in ("boot", "etc", "tree/usr/lib"):
        (root / folder).mkdir(parents=True)
    (root / "etc/crypttab").write_text("root /disk none\n")
    (root / "etc/fstab").write_text(FSTAB)
    timed(f"truncate -s 20M disk && echo key | cryptsetup {FORMAT} disk", root)
    (root / "tree/init").touch()
    # Hexadecimal text shrinks to about half, as programs do.
    for number in range(2000):
        (root / f"tree/usr/lib/{number}").write_text(os.urandom(IMAGE_BYTES // 2100).hex())


def pack(root: Path, count: int, are_links: bool) -> None:
    """An image of that many files called *.key, which are no keys."""
    with (root / "boot/initrd.img").open("wb") as image:
        for number, name in enumerate(["init", *(f"{n}.key" for n in range(count)), "TRAILER!!!"]):
            is_link = are_links and 0 < number <= count
            data = b"" if number > count or (is_link and number < count) else b"no key\n\n"
            fields = 1 if is_link else number + 2, 0o100600, 0, 0, count if is_link else 1, 0
            header = "".join(f"{n:08x}" for n in (*fields, len(data), 0, 0, 0, 0, len(name) + 1, 0))
            start = f"070701{header}{name}\0".encode()
            image.write(start + bytes(-len(start) % 4) + data)


def add_volumes(root: Path, count: int) -> None:
    small = "--luks2-keyslots-size 256k --offset 2048"
    timed(f"truncate -s 2M small && echo key | cryptsetup {FORMAT} {small} small", root)
    timed(f"for n in $(seq {count}); do cp --sparse=always small v$n; done", root)
    numbers = range(2, count + 1)
    lines = [f"v{n} /v{n} /etc/key\n" for n in numbers]
    (root / "etc/key").write_text("key\n")
    (root / "etc/crypttab").write_text("".join(["root /v1\n", *lines]))
    lines = [f"/dev/mapper/v{n} /srv/{n} ext4\n" for n in numbers[:-1]]
    (root / "etc/fstab").write_text("".join([FSTAB, *lines]))


def time_growth(audit: str, root: Path) -> None:
    kinds: list[tuple[str, int, Callable[[int], None]]] = [
        ("*.key members", 20000, lambda count: pack(root, count, are_links=False)),
        ("hard links", 100000, lambda count: pack(root, count, are_links=True)),
        ("volumes", 1000, lambda count: add_volumes(root, count)),
    ]
    for name, most, make in kinds:
        seconds = []
        for count in (most // 10, most):
            timed("rm -f boot/*; touch boot/vmlinuz", root)
            make(count)
            seconds.append(statistics.median(timed(audit, root)[0] for _ in range(ROUNDS)))
        few, many = seconds
        print(f"{most} {name}: {many:.2f} s, {many / few:.1f} times that of a tenth of them")


def main() -> None:
    audit = f"{shlex.quote(str(KDFCAL))} audit --system --no-measure --root ."
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        root = Path(scratch)
        make_system(root)
        for tool in ("zstd", "gzip"):
            timed(f"(cd tree && find . | cpio --quiet -o -H newc) | {tool} -1 >image", root)
            timed(f"for n in $(seq {IMAGES}); do cp image boot/initrd.img-$n; done; sync", root)
            rounds = [
                (timed(audit, root), timed(f"{tool} -t boot/* 2>&1", root)) for _ in range(ROUNDS)
            ]
            print(
                f"{tool}, {IMAGES} images of {(root / 'image').stat().st_size / 1e6:.0f} MB:",
                f"audit {statistics.median(own[0] for own, _ in rounds):.1f} s",
                f"in {max(own[1] for own, _ in rounds):.0f} MiB,",
                f"{tool} -t {statistics.median(other[0] for _, other in rounds):.1f} s",
            )
        time_growth(audit, root)


if __name__ == "__main__":
    main()
