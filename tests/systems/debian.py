# SPDX-License-Identifier: GPL-2.0-or-later
"""A guest whose initramfs and GRUB are Debian's own work. GRUB opens it if its layout says so."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from machine import BOOT_MIB, KEY_FILE, UUID, Console, Machine, check


class Debian(Machine):
    def __init__(self, layout: str, root: Path, scratch: Path) -> None:
        self.by_grub, self.is_luks1 = "grub" in layout, "luks1" in layout
        super().__init__(layout, root, scratch, start_mib=1 if self.by_grub else 1 + BOOT_MIB)
        self.device = "/dev/vda1" if self.by_grub else "/dev/vda2"
        self.options = "console=ttyS0 rw init=/bin/bash"
        if layout == "dracut":
            self.options += f" rd.luks.name={UUID}=root rd.luks.options=key-slot=0"
            self.options += " crashkernel=128M"

    def configuration(self) -> dict[str, str]:
        key = f"{KEY_FILE} luks,discard" if self.by_grub else "none luks,discard"
        files = {
            "etc/fstab": "/dev/mapper/root / ext4 defaults 0 0\n"
            + ("" if self.by_grub else "/dev/vda1 /boot ext4 defaults 0 0\n"),
            "etc/default/grub": f'GRUB_TIMEOUT=0\nGRUB_CMDLINE_LINUX="{self.options}"\n'
            + "GRUB_TERMINAL=console\n"
            + ("GRUB_ENABLE_CRYPTODISK=y\n" if self.by_grub else ""),
        }
        if self.layout != "dracut":
            files["etc/crypttab"] = f"root UUID={UUID} {key}\n"
            files["etc/cryptsetup-initramfs/conf-hook"] = 'KEYFILE_PATTERN="/etc/keys/*.key"\n'
            files["etc/initramfs-tools/conf.d/quick"] = (
                "MODULES=dep\nCOMPRESSLEVEL=1\nRESUME=none\n"
            )
        return files

    def make_disk(self) -> None:
        tree = self.make_tree(self.configuration())
        if not self.by_grub:
            self.make_boot_partition(tree)
        self.make_volume(tree, self.is_luks1, has_key_file=self.by_grub)
        self.partition(f"{self.start_mib}MiB,\n" if self.by_grub else f"1MiB,{BOOT_MIB}MiB\n,\n")

    @contextmanager
    def booted(self, *options: object) -> Iterator[Console]:
        """The passphrase is typed once. Under GRUB, the key file has to do the rest."""
        with self.started(*options) as console:
            prompt = console.answer_prompt()
            by_grub = self.by_grub and "-kernel" not in options
            check(by_grub == ("for hd" in prompt), "the wrong program asks")
            console.log_in(self.device)
            console.shell("true" if self.by_grub else "mount /boot")
            yield console
            console.shell("sync; umount /boot; mount -o remount,ro /; sync")

    def direct_options(self) -> str:
        """For a boot that gets its kernel from QEMU."""
        options = f"{self.options} root=/dev/mapper/root"
        if self.layout != "dracut":
            options += f" cryptopts=target=root,source={self.device},luks"
        return options

    def install(self) -> None:
        """Debian's own tools make the initramfs and install GRUB."""
        (kernel,), (initrd,) = self.root.glob("boot/vmlinuz-*"), self.root.glob("boot/initrd.img-*")
        options = self.direct_options()
        with self.booted("-kernel", kernel, "-initrd", initrd, "-append", options) as console:
            console.shell("true" if self.layout == "dracut" else "update-initramfs -u")
            console.shell("grub-install --target=i386-pc /dev/vda && update-grub")
