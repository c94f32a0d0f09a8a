# SPDX-License-Identifier: GPL-2.0-or-later
"""Initramfs archives and EFI programs, small enough to make for each test."""

import struct
import subprocess


def cpio(files):
    """A content of "-> TARGET" makes a symbolic link."""
    archive = b""
    for inode, (name, content) in enumerate([*files.items(), ("TRAILER!!!", "")]):
        data = content.encode() if isinstance(content, str) else content
        mode = 0o120777 if data.startswith(b"-> ") else 0o100600
        data = data.removeprefix(b"-> ")
        fields = inode, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0
        for part in (f"070701{'%08x' * 13 % fields}{name}\0".encode(), data):
            archive += part + bytes(-len(part) % 4)
    return archive


def initramfs(files=None, program="usr/lib/systemd/systemd-cryptsetup"):
    """An archive that starts a boot, and has a program that kdfcal understands."""
    return cpio({"init": "#!/bin/sh\n", program: "\x7fELF", **(files or {})})


def compressed(command, data):
    return subprocess.run(command.split(), input=data, capture_output=True, check=True).stdout


def efi_program(sections):
    """The sections are a dictionary, or pairs where a name comes twice."""
    sections = list(sections.items()) if isinstance(sections, dict) else sections
    first = 4096 + 40 * len(sections)
    start = b"MZ".ljust(0x3C, b"\0") + struct.pack("<I", 0x40)
    start += struct.pack("<4sHH12xH2xH238x", b"PE", 0x8664, len(sections), 240, 0x20B)
    body = b""
    for name, data in sections:
        size = len(data)
        start += struct.pack("<8s4I16x", name.encode(), size, 0, size, first + len(body))
        body += data
    return start.ljust(first, b"\0") + body


def uki(cmdline, initramfs=b""):
    return efi_program({".linux": b"kernel", ".cmdline": cmdline.encode(), ".initrd": initramfs})
