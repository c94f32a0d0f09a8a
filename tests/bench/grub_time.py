#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""kdfcal's prediction beside GRUB's boot code. Usage: grub_time.py KDFCAL [ROUNDS]

The boot code is the installed x86_64-efi kernel and modules. They are relocatable ELF, so they
link into a program of this machine, where they run on GRUB's own allocator.
"""

import hashlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

INSTALLED = Path("/usr/lib/grub/x86_64-efi")
MODULES = ["crypto", "pbkdf2", "gcry_sha1", "gcry_sha256", "gcry_sha512"]
NEWER_MODULES = ["argon2", "gcry_blake2", "gcry_hwfeatures", "gcry_kdf"]
C_LIBRARY_NAMES = ["_start", "free", "malloc", "memcmp", "memcpy", "memmove", "memset"]
PASSWORD, SALT = b"passphrase", b"a salt of thirty-two characters."
ERROR_LIMIT = 0.35


@dataclass
class Case:
    kdf: str
    t_cost: int
    memory_kib: int
    by_hand: bool
    # For each round, each of these over the boot code's time.
    measured: list[float] = field(default_factory=list)
    estimated: list[float] = field(default_factory=list)
    library: list[float] = field(default_factory=list)
    in_range: int = 0


def output(*command: object, path: str = os.environ["PATH"]) -> str:
    words = [str(word) for word in command]
    return subprocess.run(
        words, env={"PATH": path}, check=True, capture_output=True
    ).stdout.decode()


def link(scratch: Path) -> Path:
    renames = [f"--redefine-sym={name}=boot_{name}" for name in C_LIBRARY_NAMES]
    output("objcopy", *renames, INSTALLED / "kernel.img", scratch / "kernel.o")
    for name in MODULES + [name for name in NEWER_MODULES if (INSTALLED / "argon2.mod").exists()]:
        entry = [f"--redefine-sym=grub_mod_init=init_{name}", f"--globalize-symbol=init_{name}"]
        options = [*renames, *entry, "--weaken-symbol=grub_gcry_hwf_enabled"]
        output("objcopy", *options, INSTALLED / f"{name}.mod", scratch / f"{name}.o")
    source, program = Path(__file__).with_name("grub_boot_code.c"), scratch / "boot_code"
    output("cc", "-O2", "-no-pie", "-znoexecstack", "-o", program, source, *scratch.glob("*.o"))
    return program


def install_turns_features_on() -> bool:
    """They count only after cryptomount -A, so this looks at what grub-install writes."""
    commands = re.findall(rb"cryptomount[ -~]*", Path("/usr/sbin/grub-install").read_bytes())
    if not commands:
        sys.exit("grub-install has no cryptomount")
    return any(b" -A" in command for command in commands)


def make_root(scratch: Path, by_hand: bool) -> Path:
    """An EFI system as grub-install leaves it, or one whose owner has added -A."""
    root = scratch / f"root-{by_hand}"
    directory = root / "boot/grub/x86_64-efi"
    directory.mkdir(parents=True)
    for file in [INSTALLED / "modinfo.sh", *INSTALLED.glob("argon2.mod")]:
        (directory / file.name).write_bytes(file.read_bytes())
    option = "-A" if by_hand or install_turns_features_on() else ""
    (directory / "load.cfg").write_text(f"cryptomount {option} -u {'1' * 32}\n")
    return root


def time_boot_code(program: Path, case: Case) -> float:
    name = case.kdf.removeprefix("pbkdf2-")
    features = case.by_hand or install_turns_features_on()
    ms, key = output(program, name, case.t_cost, case.memory_kib, int(features)).split()
    if (
        not case.memory_kib
        and key != hashlib.pbkdf2_hmac(name, PASSWORD, SALT, case.t_cost, 64).hex()
    ):
        sys.exit(f"the boot code derived a wrong key for {case.kdf}")
    return float(ms)


def run_round(kdfcal: Path, program: Path, root: Path, case: Case) -> None:
    command = [str(kdfcal), "--unlocker=grub", f"--root={root}", "--format=json"]
    command += [f"--kdf={case.kdf}", f"--t-cost={case.t_cost}"]
    command += [f"--mem={case.memory_kib}K"] if case.memory_kib else []
    (measured,) = json.loads(output(*command))["results"]
    boot_ms = time_boot_code(program, case)
    (estimated,) = json.loads(output(*command, path="/nonexistent"))["results"]
    case.measured.append(measured["predicted_ms"] / boot_ms)
    case.estimated.append(estimated["predicted_ms"] / boot_ms)
    case.library.append(estimated["predicted_ms"] / estimated["slowdown"] / boot_ms)
    case.in_range += estimated["low_ms"] <= boot_ms <= estimated["high_ms"]


def describe(ratios: list[float]) -> str:
    errors = [ratio - 1 for ratio in ratios]
    within = sum(abs(error) <= ERROR_LIMIT for error in errors)
    return f"{statistics.median(errors):+.0%} ({within}/{len(errors)})"


def main() -> None:
    kdfcal, rounds = Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 9
    (version,) = re.findall(r'grub_version="(\d\.\d\d)', (INSTALLED / "modinfo.sh").read_text())
    is_newer = (INSTALLED / "argon2.mod").exists()
    costs = [(f"pbkdf2-{name}", 300000, 0) for name in ["sha256", "sha512", "sha1"]]
    costs += [("argon2id", 6, 102400)] if is_newer else []
    cases = [Case(*cost, by_hand) for cost in costs for by_hand in sorted({False, is_newer})]
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        program = link(scratch)
        roots = {by_hand: make_root(scratch, by_hand) for by_hand in (False, True)}
        for _ in range(rounds):
            for case in cases:
                run_round(kdfcal, program, roots[case.by_hand], case)
    print("| GRUB | KDF | With -A | Boot code / libgcrypt | Error | Without | In range |")
    for case in cases:
        print(
            f"| {version} | {case.kdf} | {'yes' if case.by_hand else 'no'} "
            f"| {1 / statistics.median(case.library):.1f} | {describe(case.measured)} "
            f"| {describe(case.estimated)} | {case.in_range}/{rounds} |"
        )
    sys.exit(any(abs(statistics.median(case.measured) - 1) > ERROR_LIMIT for case in cases))


if __name__ == "__main__":
    main()
