# SPDX-License-Identifier: GPL-2.0-or-later
"""What the command-line tests share: the built program, cryptsetup and a terminal."""

import contextlib
import fcntl
import functools
import json
import os
import re
import resource
import select
import shutil
import signal
import struct
import subprocess
import tempfile
import termios
import time
import unittest
from pathlib import Path

KDFCAL = os.environ["KDFCAL"]
CRYPTSETUP = os.environ["CRYPTSETUP"]
BUILD = Path(os.environ["TEST_BUILD_DIR"])
SOURCE = Path(__file__).resolve().parents[2]
EXAMPLES = SOURCE / "contrib/examples"
ON_PATH = {"PATH": f"{Path(KDFCAL).parent}:{Path(CRYPTSETUP).parent}:{os.environ['PATH']}"}
# kdfcal itself names __asan_init, so that is no sign.
SANITIZED = b"__asan_report_" in Path(KDFCAL).read_bytes()
MUSL = b"/ld-musl-" in Path(KDFCAL).read_bytes()
EMULATED = "TEST_EMULATED" in os.environ
PATIENCE = 120

# A background job or nohup ignores these, and kdfcal would inherit and honour that. Unlike
# SIG_IGN, a handler does not survive exec.
for _number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(_number) == signal.SIG_IGN:
        signal.signal(_number, lambda *_: None)


def words(arguments):
    """Splits strings at spaces; other arguments, such as paths and bytes, stay whole."""
    return [
        word
        for argument in arguments
        for word in (argument.split() if isinstance(argument, str) else [os.fsdecode(argument)])
    ]


def run(program, *arguments, stdin=b"", env=None, **options):
    done = subprocess.run(
        [program, *words(arguments)],
        input=stdin,
        capture_output=True,
        env={**os.environ, **(env or {})},
        timeout=PATIENCE,
        check=False,
        **options,
    )
    done.raw = done.stdout
    done.stdout = done.stdout.decode(errors="replace")
    done.stderr = done.stderr.decode(errors="replace")
    return done


@functools.cache
def libraries():
    return json.loads(run(KDFCAL, "list --format json").stdout)["machine"]["libraries"]


def has(library):
    """The program lists only the libraries that have KDFs."""
    return library in libraries() or f"{library}.so".encode() in Path(KDFCAL).read_bytes()


def needs(*names):
    return unittest.skipUnless(all(map(has, names)), f"needs a build with {', '.join(names)}")


def installed(*programs):
    return unittest.skipUnless(all(map(shutil.which, programs)), f"needs {', '.join(programs)}")


converts = unittest.skipUnless(
    Path("/sys/block").exists(), "needs /sys, without which libcryptsetup converts no header"
)


def has_lab():
    return "sweep" in run(KDFCAL, "--help").stdout


def needs_lab(test):
    return unittest.skipUnless(has_lab(), "needs a build with the lab")(test)


def _mark(test_class):
    """runner.py finds a mark by its name in the file's text, so a subclass does not inherit it."""
    assert isinstance(test_class, type), "only a whole class can be marked"
    return test_class


# Each is a suite that a plain 'meson test' leaves out.
slow = published = _mark
# The class runs only in a build with -Dlab=false.
without_lab = _mark


def too_wide(text, columns=80):
    """A path is never broken, so a line with a long one may be wider."""
    return [
        line
        for line in text.splitlines()
        if len(line) > columns and not re.search(r"(?=\S*/)\S{36}|'[^']*/[^']*'", line)
    ]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)
    return value


def process_stat(pid):
    """The fields after the command name, or None once the process is gone."""
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return None


def children_of(pid):
    pids = [int(entry) for entry in os.listdir("/proc") if entry.isdigit()]
    return [child for child in pids if (process_stat(child) or [0, 0])[1] == str(pid)]


def memory_of(pid):
    chunks = []
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            if line.split()[1].startswith("rw"):
                with contextlib.suppress(OSError):
                    chunks.append(os.pread(memory.fileno(), end - start, start))
    return b"".join(chunks)


def address_limit(mib):
    if SANITIZED:
        raise unittest.SkipTest("AddressSanitizer needs a huge address space")
    if EMULATED:
        raise unittest.SkipTest("the limit would apply to qemu-user itself")
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (mib << 20, mib << 20))


class Terminal:
    """kdfcal with a real pseudo-terminal as its controlling terminal."""

    def __init__(self, *arguments, env=None, program=KDFCAL, columns=0):
        try:
            self.master, self.slave = os.openpty()
        except OSError as error:
            raise unittest.SkipTest("needs pseudo-terminals") from error
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        self.screen = b""
        self.process = subprocess.Popen(
            [program, *words(arguments)],
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **(env or {})},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),  # noqa: PLW1509
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)

    def read(self):
        while select.select([self.master], [], [], 0)[0]:
            self.screen += os.read(self.master, 4096)
        return self.screen

    def expect(self, text):
        """A line may break at any space of the text."""
        pattern = re.compile(rb"\s+".join(map(re.escape, text.split(b" "))))
        wait_until(lambda: self.process.poll() is not None or pattern.search(self.read()))
        assert pattern.search(self.read()), self.screen

    def answer(self, prompt, keys):
        self.expect(prompt)
        os.write(self.master, keys)

    def echoes(self):
        return bool(termios.tcgetattr(self.slave)[3] & termios.ECHO)

    def finish(self):
        wait_until(lambda: self.read() is not None and self.process.poll() is not None)
        self.read()
        return self.process.returncode


class Case(unittest.TestCase):
    parent_directory = None

    def setUp(self):
        directory = tempfile.TemporaryDirectory(prefix="kdfcal-", dir=self.parent_directory)
        self.addCleanup(directory.cleanup)
        self.dir = Path(directory.name)

    def file(self, name, content):
        path = self.dir / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def can_check(self, condition, reason):
        """Whether a part of a case can run. If not, the rest goes on, and counts as skipped."""
        if not condition:
            with self.subTest():
                self.skipTest(f"in part: {reason}")
        return bool(condition)

    def loop_device(self, image, options=""):
        done = run(
            "sh", "-c", b'PATH=$PATH:/sbin; losetup "$@"', "sh --find --show", options, image
        )
        if done.returncode != 0:
            self.skipTest("needs root and loop devices")
        self.addCleanup(run, "sh", "-c", b'PATH=$PATH:/sbin; losetup -d "$0"', done.stdout)
        return done.stdout.strip()

    def kdfcal(self, *arguments, status=0, says="", **options):
        done = run(KDFCAL, *arguments, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertIn(says, " ".join(done.stderr.split()))
        if not {"--format", "--progress-json", "stream"} & set(words(arguments)):
            self.assertEqual(too_wide(done.stdout), [])
        if "--progress-json" not in words(arguments):
            self.assertEqual(too_wide(done.stderr), [])
        return done

    def json(self, *arguments, **options):
        return json.loads(self.kdfcal(*arguments, "--format json", **options).stdout)

    def result(self, *arguments, **options):
        (result,) = self.json(*arguments, **options)["results"]
        return result

    def assert_has(self, mapping, **expected):
        self.assertEqual({key: mapping[key] for key in expected}, expected)

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        process = subprocess.Popen([KDFCAL, *words(arguments)], **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process
