# SPDX-License-Identifier: GPL-2.0-or-later
"""The rules of docs/architecture.md on what may include what."""

import graphlib
import re
import unittest
from pathlib import Path

SRC = Path(__file__).resolve().parents[2] / "src"
TEXTS = {str(path.relative_to(SRC)): path.read_text() for path in SRC.glob("*/*.[ch]")}
INCLUDES = {
    name: set(re.findall(r'^#include "(\w+/\w+\.h)"', text, re.M)) for name, text in TEXTS.items()
}

# Each may include those before it.
LAYERS = [
    "base",
    "kdf",
    "calibrate",
    "measure",
    "luks",
    "system",
    "timing",
    "keys",
    "audit",
    "plan",
    "write",
    "lab",
    "report",
    "commands",
    "cli",
]


def folder(name):
    return name.split("/")[0]


def reached(name):
    found, ahead = set(), [name]
    while ahead:
        new = INCLUDES[ahead.pop()] - found
        found |= new
        ahead += new
    return found


def includers(header):
    return {name for name in TEXTS if header in reached(name)}


class Layout(unittest.TestCase):
    def test_folders_include_only_those_below_them(self):
        self.assertEqual({folder(name) for name in TEXTS}, set(LAYERS))
        upward = [
            (name, header)
            for name, headers in INCLUDES.items()
            for header in headers
            if LAYERS.index(folder(header)) > LAYERS.index(folder(name))
        ]
        self.assertEqual(upward, [])

    def test_no_modules_include_each_other(self):
        graph = {}
        for name, headers in INCLUDES.items():
            graph.setdefault(name[:-2], set()).update({h[:-2] for h in headers} - {name[:-2]})
        self.assertEqual(set(graphlib.TopologicalSorter(graph).static_order()), set(graph))

    def test_the_lab_and_the_keys_never_meet(self):
        in_lab = {n for n in TEXTS if any(folder(h) == "lab" for h in reached(n) | {n})}
        self.assertIn("cli/lab.c", in_lab)
        self.assertEqual(in_lab & includers("base/secret.h"), set())

    def test_there_is_one_way_to_the_disk(self):
        for header in ("luks/writer.h", "luks/backup.h", "luks/edit.h"):
            outside = {name for name in includers(header) if folder(name) != "luks"}
            self.assertLessEqual(outside, {"write/write.c", "write/header.c"})
        self.assertIn("write/write.c", includers("luks/writer.h"))

    def test_a_report_and_a_search_measure_nothing(self):
        timed = r"\b(estimate_\w+|solve_cell|timings_(model|source|complete_profile))\("
        runners = {name for name, text in TEXTS.items() if re.search(timed, text)}
        self.assertIn("plan/search.c", runners)
        self.assertEqual({folder(name) for name in runners} & {"report", "audit"}, set())
        self.assertNotIn("calibrate", map(folder, includers("base/clock.h")))
        self.assertNotIn("calibrate", map(folder, includers("base/message.h")))

    def test_only_the_command_line_makes_consent(self):
        sets = r"consent(\.|->)[\w.]+ [|&]?= |\(struct consent\)|\.consent = "
        makers = {name for name, text in TEXTS.items() if re.search(sets, text)}
        self.assertEqual(makers, {"cli/write.c"})

    def test_no_message_breaks_its_own_lines(self):
        source, strings = "".join(TEXTS.values()), r'"(?:[^"\\\n]|\\.)*"'
        messages = re.findall(rf"\b(?:fail\w*|notice)\([^;\"]*((?:{strings}\s*)+)", source)
        self.assertTrue(messages)
        self.assertEqual([message for message in messages if "\\n" in message], [])


if __name__ == "__main__":
    unittest.main()
