# SPDX-License-Identifier: GPL-2.0-or-later
"""The option table, --help, the man pages and the completions stay in step."""

import re
import shutil
import sys
import unittest

from harness import KDFCAL, ON_PATH, SOURCE, Case, needs_lab, run
from volume import Volume

COMPLETIONS = SOURCE / "contrib/completions"
MANUAL = (SOURCE / "man/kdfcal.8").read_text()


def help_options(command):
    return set(re.findall(r"^ ....(--[a-z-]+)", run(KDFCAL, command, "--help").stdout, re.M))


def commands():
    return re.findall(r"^  ([a-z-]+) ", run(KDFCAL, "--help").stdout, re.M)


def documented_options(page):
    items = "".join(re.findall(r"^\.It .*", page, re.M))
    return {f"-{name}" for name in re.findall(r"Fl (-[a-z-]+)", items)}


class Manual(Case):
    @needs_lab
    def test_the_table_the_help_and_the_man_page_have_the_same_options(self):
        source = (SOURCE / "src/cli/option_table.c").read_text().partition("option_row_at")[0]
        table = {f"--{name}" for name in re.findall(r'^\t\{ "([a-z-]+)",', source, re.M)}
        self.assertEqual(set().union(*map(help_options, ["", *commands()])), table)
        self.assertEqual(documented_options(MANUAL), table)
        for command in commands():
            self.assertIn(f".It Cm {command}", MANUAL)

    def test_the_plot_man_page_has_its_options(self):
        usage = run(sys.executable, SOURCE / "contrib/kdfcal-plot", "--help").stdout
        page = (SOURCE / "man/kdfcal-plot.1").read_text()
        self.assertEqual(documented_options(page), set(re.findall(r"--[a-z]+", usage)))

    @needs_lab
    def test_the_man_page_has_every_json_key(self):
        keys = set()

        def collect(value):
            if isinstance(value, dict):
                keys.update(value)
            for member in value.values() if isinstance(value, dict) else value:
                if isinstance(member, (dict, list)):
                    collect(member)

        saved = self.file("saved", self.kdfcal("sweep --mem 1M --repeat 1 --format json").stdout)
        documents = [
            self.json("--mem 1M --target 100ms --allow-slower"),
            self.json("audit --no-measure", Volume.format(self.dir / "image").path, status=8),
            self.json("sweep --mem 1M --repeat 1"),
            self.json("compare", saved, self.file("copy", saved.read_text())),
            self.json("list"),
        ]
        for document in documents:
            document["machine"]["libraries"] = None
            collect(document)
        self.assertEqual(keys - set(re.findall(r"\w+", MANUAL.partition(".Sh JSON")[2])), set())

    def check_completion(self, complete):
        self.assertEqual(complete("kdfcal "), set(commands()))
        for command in ["", "retune ", "audit "]:
            self.assertEqual(complete(f"kdfcal {command}--"), help_options(command))
        self.assertEqual(complete("kdfcal --round "), {"nearest", "down", "up"})
        self.assertIn("argon2i", complete("kdfcal --kdf "))
        self.assertIn("kickstart", complete("kdfcal --format "))

    def shell_words(self, shell, script):
        env = {**ON_PATH, "HOME": str(self.dir)}
        output = run(shell, self.file("script", script), env=env).stdout
        return {line.split("\t")[0] for line in output.splitlines()}

    @unittest.skipUnless(shutil.which("bash"), "needs bash")
    def test_bash(self):
        def complete(line):
            words = line.split(" ")
            return self.shell_words(
                "bash",
                f". '{COMPLETIONS}/kdfcal.bash'; COMP_WORDS=({line}); COMP_CWORD={len(words) - 1}\n"
                f"_kdfcal kdfcal '{words[-1]}' '{words[-2]}'; printf '%s\\n' \"${{COMPREPLY[@]}}\"",
            )

        self.check_completion(complete)

    @unittest.skipUnless(shutil.which("fish"), "needs fish")
    def test_fish(self):
        script = f"source '{COMPLETIONS}/kdfcal.fish'; complete -C '%s'"
        self.check_completion(lambda line: self.shell_words("fish", script % line))

    @unittest.skipUnless(shutil.which("zsh"), "needs zsh")
    def test_zsh(self):
        for command in ["", *commands()]:
            specifications = self.shell_words(
                "zsh",
                f"_arguments() {{ print -rl -- $@ }}; words=(kdfcal {command} ''); CURRENT=$#words\n"
                f"() {{ . '{COMPLETIONS}/_kdfcal' }}",
            )
            names = set(re.findall(r"^\*(--[a-z-]+)", "\n".join(specifications), re.M))
            self.assertEqual(names, help_options(command))


if __name__ == "__main__":
    unittest.main()
