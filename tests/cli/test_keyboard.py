# SPDX-License-Identifier: GPL-2.0-or-later
"""The layouts of the system and of its prompts, and what they do to a passphrase."""

import gzip
import json
import os
import re
import struct
import unittest
from pathlib import Path

from harness import EMULATED, KDFCAL, SANITIZED, Terminal, installed, memory_of, needs, run
from images import initramfs
from volume import CHEAP, PBKDF2, Volume

from system import IMAGE, UUID, SystemCase

MOVED, SPELLED = b"lazy-yak zebra/quiz7", b"layz/zak yebra&quiy7"
SAFE, UMLAUT = b"bridge honest maple cactus", "grüne Wiese".encode()
DEBIAN = "etc/default/keyboard"
VCONSOLE = "etc/vconsole.conf"
KMAP = "etc/console-setup/cached_UTF-8_del.kmap"
CRYPTROOT = "scripts/local-top/cryptroot"
SYSTEMD = "usr/lib/systemd/systemd-cryptsetup"

# The rows of a keyboard by their first key code, alone and with Shift.
ROWS = {
    "us": {2: "1234567890-= !@#$%^&*()_+", 16: "qwertyuiop[] QWERTYUIOP{}",
           30: "asdfghjkl;' ASDFGHJKL:\"", 44: "zxcvbnm,./ ZXCVBNM<>?"},
    "de": {2: '1234567890ß !"§$%&/()=?', 16: "qwertzuiopü+ QWERTZUIOPÜ*",
           30: "asdfghjklöä ASDFGHJKLÖÄ", 44: "yxcvbnm,.- YXCVBNM;:_"},
}  # fmt: skip

with_data = unittest.skipUnless(Path("/usr/share/X11/xkb/symbols/de").exists(), "needs XKB's data")


def keys(name):
    found = {57: "  "}
    for first, row in ROWS[name].items():
        found.update(enumerate(zip(*row.split()), first))
    return found


def text_map(name):
    lines = [f"keycode {k} = +U+{ord(a):04x} U+{ord(b):04x}\n" for k, (a, b) in keys(name).items()]
    # ckbcomp writes a key that has a gap in this other form.
    lines[-1] = "plain {0} = {1}\nshift {0} = {2}\nalt {0} = U+0021\n".format(
        *re.findall(r"keycode \d+|\+?U\+\w+", lines[-1])
    )
    return "keymaps 0-1\n" + "".join(lines)


def binary_map(name):
    def value(character):
        return ord(character) ^ (0 if character.isascii() else 0xF000)

    tables = [value(keys(name).get(key, "\0\0")[level]) for level in (0, 1) for key in range(128)]
    # The byte order is that of the program, which may run under an emulator.
    order = "<" if Path(KDFCAL).read_bytes()[5] == 1 else ">"
    return b"bkeymap" + b"\1\1".ljust(256, b"\0") + struct.pack(f"{order}256H", *tables)


def said(done):
    return " ".join((done.stdout + done.stderr).split())


class KeyboardCase(SystemCase):
    def board(self):
        """With GRUB's times too, so that nothing is measured."""
        option = super().board()
        profile = json.loads((self.dir / "board.json").read_text())
        profile["models"].append({**profile["digest"], "impl": "libgcrypt"})
        self.file("board.json", json.dumps(profile))
        return f"{option} --slowdown 1"

    @property
    def quick(self):
        return f"{self.board()} --allow-weak --kdf pbkdf2 --t-cost 1000"

    def under_grub(self, layout="de"):
        self.install_grub("2.12")
        self.put("etc/crypttab", f"root UUID={UUID} none luks\n")
        self.put(DEBIAN, f'XKBMODEL="pc105"\nXKBLAYOUT="{layout}"\nXKBVARIANT=""\n')
        self.put(IMAGE, initramfs({VCONSOLE: f"KEYMAP={layout}\n"}))

    def with_image(self, files=None, program=SYSTEMD):
        self.install_grub("2.12", opens=False)
        self.put("etc/crypttab", f"root UUID={UUID} none luks\n")
        self.put(VCONSOLE, "KEYMAP=de\n")
        self.put(IMAGE, gzip.compress(initramfs(files, program)))

    def layouts(self, **options):
        arguments = "audit --no-measure", self.volume.path, self.in_root
        (device,) = self.json(*arguments, status=8, **options)["devices"]
        self.fact = " ".join(fact for fact in device["boot_facts"] if "keyboard" in fact)
        self.found = {finding["id"] for finding in device["findings"]}
        return device["keyboard"]["system"], device["keyboard"]["prompt"]

    def piped(self, new, command="change-key", old=b"old", **options):
        arguments = command, self.volume.path, self.in_root, self.quick
        text = said(self.kdfcal(*arguments, stdin=old + b"\n" + new + b"\n", **options))
        self.assertTrue(self.volume.opens(new))
        return text

    def typed(self, command="change-key"):
        terminal = Terminal(command, self.volume.path, self.in_root, self.quick)
        terminal.answer(b"passphrase for", b"old\n")
        terminal.expect(b"Enter new passphrase")
        return terminal

    def add(self, key, old):
        self.volume.add_key(key, PBKDF2, old)


@needs("libarchive")
class Names(KeyboardCase):
    """These hold in a build without libxkbcommon too."""

    def test_an_audit_states_both_and_finds_nothing(self):
        self.under_grub("us")
        self.assertEqual((self.layouts(), self.fact), (("us", "us"), ""))
        usual = self.found
        self.under_grub()
        self.assertEqual((self.layouts(), self.found), (("de", "us"), usual))
        sentence = (
            f"has the layout 'de' ({self.root}/{DEBIAN}), but GRUB's prompt has the layout 'us'."
        )
        self.assertEqual(self.fact, f"The system's keyboard {sentence}")
        text = said(self.kdfcal("audit --no-measure", self.volume.path, self.in_root, status=8))
        self.assertIn(sentence, text)

    def test_settings_as_people_save_them(self):
        self.under_grub()
        (self.root / DEBIAN).unlink()
        for path, content, name in [
            (DEBIAN, "# XKBLAYOUT=gb\r\nXKBLAYOUT=us\r\nexport XKBLAYOUT='fr' # ok\r\n", "fr"),
            (DEBIAN, 'XKBLAYOUT="de"\nXKBVARIANT=nodeadkeys'.encode("utf-16"), "de(nodeadkeys)"),
            (DEBIAN, 'XKBLAYOUT="us, ru"\nXKBVARIANT=",phonetic"\n', "us,ru(phonetic)"),
            (VCONSOLE, 'FONT=eurlatgr\nKEYMAP="de-latin1"\n', "de"),
            (VCONSOLE, "KEYMAP=de-nodeadkeys\n", "de(nodeadkeys)"),
            ("etc/X11/xorg.conf.d/00-keyboard.conf", '\tOption "XkbLayout" "fr"\n', "fr"),
            ("etc/conf.d/keymaps", 'keymap="fr"\n', "fr"),
            ("etc/conf.d/loadkmap", "KEYMAP=/etc/keymap/de.bmap.gz\n", "de"),
        ]:
            with self.subTest(content):
                file = self.put(path, content)
                self.assertEqual(self.layouts(), (name, "us"))
                file.unlink()

    @unittest.skipUnless(Path("/usr/share/systemd/kbd-model-map").exists(), "needs systemd")
    def test_systemd_knows_other_names_of_the_console(self):
        self.with_image({VCONSOLE: "KEYMAP=dvorak\n"})
        self.put(VCONSOLE, "KEYMAP=uk\n")
        self.assertEqual(self.layouts(), ("gb", "us(dvorak)"))

    def test_the_image_decides(self):
        plymouth = {"usr/sbin/plymouthd": "", "usr/lib/libxkbcommon.so.0": ""}
        german = {VCONSOLE: "KEYMAP=de\n"}
        for files, program, name in [
            ({}, SYSTEMD, "us"),
            (german, SYSTEMD, "de"),
            ({VCONSOLE: "KEYMAP=fr\n"}, SYSTEMD, "fr"),
            ({**german, "etc/cmdline.d/a.conf": "rd.vconsole.keymap=fr"}, "cryptroot-ask", "fr"),
            ({DEBIAN: "XKBLAYOUT=de\n", **german}, CRYPTROOT, "us"),
            ({"keymap.bin": binary_map("de")}, SYSTEMD, "us"),
            ({"etc/keymap/fr.bmap.gz": ""}, "sbin/nlplug-findfs", "fr"),
            ({f"{KMAP}.gz": gzip.compress(b""), DEBIAN: "XKBLAYOUT=de"}, CRYPTROOT, "de"),
            ({KMAP: "", DEBIAN: "XKBLAYOUT=de"}, CRYPTROOT, None),
            ({KMAP: 'include "de-latin1"\n'}, CRYPTROOT, None),
            ({**plymouth, VCONSOLE: "KEYMAP=de\nXKBLAYOUT=fr\n"}, SYSTEMD, "fr"),
            ({**plymouth, **german}, SYSTEMD, None),
            ({"usr/sbin/plymouthd": "", **german}, SYSTEMD, "de"),
            (german, "bin/something-else", None),
        ]:
            with self.subTest(str(files)[:200]):
                self.with_image(files, program)
                self.assertEqual(self.layouts(), ("de", name))
                self.assertEqual(bool(self.fact), name != "de")
                self.assertEqual("cannot be told" in self.fact, name is None)

    def test_the_command_line_comes_before_the_image(self):
        self.with_image({VCONSOLE: "KEYMAP=de\n"})
        self.put("etc/kernel/cmdline", "quiet vconsole.keymap=fr\n")
        self.assertEqual(self.layouts(), ("de", "fr"))
        self.with_image()
        self.assertEqual(self.layouts(), ("de", None))

    def test_the_newest_image_counts_but_not_that_of_kdump(self):
        self.with_image({VCONSOLE: "KEYMAP=de\n"})
        os.utime(self.put("boot/initrd.img-5.10", initramfs()), (1, 1))
        os.utime(self.put("boot/initramfs-6.1kdump.img", initramfs()), (2**31 - 1, 2**31 - 1))
        self.put("boot/initramfs-0-rescue-1.img", initramfs())
        self.assertEqual(self.layouts(), ("de", "de"))

    def test_what_cannot_be_told_is_not_said_on_a_us_system(self):
        self.with_image(program="bin/something-else")
        self.put(VCONSOLE, "KEYMAP=us\n")
        self.assertEqual((self.layouts(), self.fact), (("us", None), ""))
        self.assertNotIn("prompt", self.piped(MOVED))
        self.put(VCONSOLE, "KEYMAP=de\n")
        self.assertIn("not known whether the new passphrase", self.piped(SAFE, old=MOVED))

    def test_only_a_prompt_that_is_used_counts(self):
        self.under_grub()
        self.put(IMAGE, initramfs())
        self.layouts()
        self.assertIn(
            "GRUB's prompt has the layout 'us', and the initramfs's prompt has the", self.fact
        )
        key = self.add_key_file()
        self.layouts()
        self.assertIn("initramfs", self.fact)
        self.put(IMAGE, initramfs({"etc/keys/root.key": key.read_bytes()}))
        self.layouts()
        self.assertNotIn("initramfs", self.fact)

    def test_a_keymap_of_grubs_counts_only_before_the_prompt(self):
        self.under_grub()
        mount, driver = f"cryptomount -u {UUID}\n", "terminal_input at_keyboard\n"
        for path, script, name in [
            ("grub.cfg", f"{driver}keymap de\n{mount}", "us"),
            ("i386-pc/load.cfg", f"keymap de\n{mount}", "us"),
            ("i386-pc/load.cfg", f"{mount}{driver}keymap de\n", "us"),
            ("i386-pc/load.cfg", f"{driver}keymap (memdisk)/de.gkb\n{mount}", None),
        ]:
            with self.subTest(script):
                self.put(f"boot/grub/{path}", script)
                self.assertEqual(self.layouts(), ("de", name))

    def test_a_character_that_the_prompt_lacks_is_no_way_in(self):
        self.with_image()
        for option in ("", "--allow-unknown-boot"):
            says = "cannot be typed at the initramfs's prompt, which has the layout 'us'"
            self.refused(1, says, self.quick, option, command="change-key", stdin=b"old\n" + UMLAUT)
        self.assertIn("cannot be typed at the initramfs", self.piped(UMLAUT, "add-key"))
        self.refused(
            1,
            "remaining passphrase has a",
            "-S 0",
            self.board(),
            command="remove-key",
            stdin=UMLAUT,
        )
        self.with_image({VCONSOLE: "KEYMAP=de\n"})
        self.write("-S 0", self.board(), command="remove-key", stdin=UMLAUT)
        self.assertNotIn("prompt", self.piped("blaue Bäche".encode(), old=UMLAUT))

    def test_a_prompt_that_ssh_reaches_may_get_any_character(self):
        self.with_image({"usr/sbin/dropbear": ""})
        self.assertIn("cannot be typed at the initramfs", self.piped(UMLAUT))

    def test_without_the_data_the_layouts_are_still_named(self):
        self.under_grub()
        # The directory has to exist, or libxkbcommon 1.13 takes its usual one instead.
        no_data = {"XKB_CONFIG_ROOT": str(self.dir)}
        self.assertEqual(self.layouts(env=no_data), ("de", "us"))
        text = self.piped(SAFE, env=no_data)
        self.assertIn("is typed differently at GRUB's prompt, which has the layout 'us'.", text)
        self.assertIn("It is not known", text)
        self.assertNotIn("xkbcommon:", text)

    def test_a_broken_setting_is_no_problem_of_the_boot(self):
        self.with_image()
        for content in (b"\0\1", "KEYMAP=\x1b[2J", "KEYMAP=" + "a" * 5000, "XKBLAYOUT=us+de"):
            with self.subTest(content[:20]):
                self.put(VCONSOLE, content)
                self.assertEqual(self.layouts(), (None, "us"))
                self.assertIn("The system's keyboard has a layout that cannot be told", self.fact)


@needs("libarchive", "libxkbcommon")
@with_data
class Keys(KeyboardCase):
    def test_the_safe_characters_come_before_the_prompt(self):
        for layout, safe in [
            ("de", "the letters except y z; all digits; of the signs only !$%,."),
            ("fr", "the letters except a m q w z; of the signs only +=~"),
            ("gb", 'all letters; all digits; the signs except "#@\\|~'),
            ("ru,us", "all letters; all digits; all signs"),
            ("fr,us", "the letters except a m q w z; of the signs only +=~"),
        ]:
            self.under_grub(layout)
            self.put("etc/crypttab", f"root UUID={UUID} none luks,headless\n")
            with self.subTest(layout), self.typed("add-key") as terminal:
                screen = " ".join(terminal.screen.decode().split())
                self.assertRegex(screen, f"'us'. Safe in both: spaces; {re.escape(safe)} Enter new")

    def test_a_terminal_is_asked_and_may_choose_another(self):
        self.under_grub()
        with self.typed() as terminal:
            os.write(terminal.master, MOVED + b"\n" + MOVED + b"\n")
            terminal.answer(b"Keep this passphrase?", b"no\n")
            terminal.screen = b""
            terminal.answer(b"Enter new passphrase", SAFE + b"\n" + SAFE + b"\n")
            terminal.answer(b"[y/N]", b"yes\n")
            self.assertEqual(terminal.finish(), 0)
        self.assertNotIn(b"prompt", terminal.screen)
        self.assertNotIn(b"maple", terminal.screen)
        self.assertEqual((self.volume.opens(SAFE), self.volume.opens(MOVED)), (True, False))

    def test_a_terminal_may_keep_it(self):
        self.under_grub()
        with self.typed("add-key") as terminal:
            os.write(terminal.master, MOVED + b"\n" + MOVED + b"\n")
            terminal.answer(b"Keep this passphrase?", b"yes\n")
            terminal.answer(b"[y/N]", b"yes\n")
            self.assertEqual(terminal.finish(), 0)
        self.assertEqual(terminal.screen.count(b"is typed differently"), 1)
        self.assertEqual((self.volume.opens(MOVED), self.volume.opens(SPELLED)), (True, False))

    def test_a_script_is_told_the_same_whichever_keys_have_moved(self):
        self.under_grub()
        pattern = r"the new passphrase is typed differently at GRUB's prompt.*? the volume\."
        told = re.findall(pattern, self.piped(MOVED))
        self.assertEqual(len(told), 1)
        self.assertEqual(re.findall(pattern, self.piped(b"honest maple?", old=MOVED)), told)
        self.assertNotRegex(self.piped(SAFE, old=b"honest maple?"), "prompt|keyboard|layout")

    def test_a_compiled_map_is_known_by_its_keys(self):
        for path, program, make in [
            (KMAP, CRYPTROOT, text_map),
            ("keymap.bin", "hooks/encrypt", binary_map),
            ("console/keymap", "etc/booster.init.yaml", binary_map),
        ]:
            for name in ("de", "us"):
                with self.subTest(f"{path} {name}"):
                    self.with_image({path: make(name)}, program)
                    self.assertEqual(self.layouts(), ("de", name))

    def test_a_us_map_does_not_get_the_name_of_a_layout_that_has_more(self):
        self.with_image({KMAP: text_map("us")}, CRYPTROOT)
        for layout in ("de,us", "pl"):
            self.put(DEBIAN, f"XKBLAYOUT={layout}\n")
            self.assertEqual(self.layouts(), (layout, "us"))

    def test_your_word_for_grub_is_enough(self):
        self.put("etc/crypttab", "")
        self.put(DEBIAN, "XKBLAYOUT=de\n")
        arguments = "change-key --unlocker grub", self.volume.path, self.in_root, self.quick
        self.kdfcal(
            *arguments, stdin=b"old\n" + MOVED, says="is typed differently at GRUB's prompt"
        )

    def test_a_map_of_an_earlier_layout_is_judged_without_a_name(self):
        self.with_image({KMAP: text_map("de")}, CRYPTROOT)
        self.put(VCONSOLE, "KEYMAP=us\n")
        self.assertEqual(self.layouts(), ("us", None))
        self.assertIn("has another layout", self.fact)
        self.assertNotIn("prompt", self.piped(SAFE))
        self.assertIn("is typed differently", self.piped(MOVED, old=SAFE))

    def test_dead_keys_may_compose_a_letter_but_no_other_script(self):
        self.with_image({VCONSOLE: "KEYMAP=de\n"})
        other = b"old\n" + "щи и лук".encode()
        self.refused(1, "cannot be typed", self.quick, command="change-key", stdin=other)
        self.assertNotIn("prompt", self.piped("café crème".encode()))

    @installed("strace")
    def test_a_name_loads_nothing_from_the_root(self):
        self.under_grub()
        plain = self.dir / "symbols"
        for file in (plain, self.put("usr/share/X11/xkb/symbols/own", "")):
            file.write_text('xkb_symbols "basic" { include "de" };\n')
        for name in ("own", plain, f"../../../../..{plain}", f"de({plain})"):
            with self.subTest(name):
                self.put(DEBIAN, f'XKBLAYOUT="{name}"\n')
                self.assertEqual(self.layouts(), (None, "us"))
                audit = KDFCAL, "audit --no-measure", self.volume.path, self.in_root
                calls = run("strace", "-f -s 999 -e trace=%file", *audit).stderr.splitlines()
                self.assertTrue(any("/usr/share/X11/xkb/symbols/us" in call for call in calls))
                loaded = [c for c in calls if str(self.dir) in c and re.search("xkb|symbols", c)]
                self.assertEqual(loaded, [])


@needs("libarchive", "libxkbcommon")
@with_data
class SecondSpelling(KeyboardCase):
    def setUp(self):
        super().setUp()
        self.under_grub()
        self.piped(MOVED)

    def test_adding_it_needs_no_warning(self):
        self.assertNotIn("prompt", self.piped(SPELLED, "add-key", old=MOVED))

    def test_it_is_no_excuse_in_a_keyslot_that_grub_cannot_open(self):
        self.piped(SAFE, old=MOVED)
        self.volume.add_key(SPELLED, CHEAP, SAFE)
        self.assertIn("is typed differently", self.piped(MOVED, "add-key", old=SAFE))

    def test_the_boot_needs_each_at_its_prompt(self):
        self.add(SPELLED, MOVED)
        for number, key, prompt in [(1, MOVED, "GRUB's"), (0, SPELLED, "the initramfs's")]:
            says = f"needs keyslot {number}: it holds what your passphrase's keystrokes give at"
            options = f"-S {number} --allow-unknown-boot"
            self.refused(
                1, f"{says} {prompt}", options, self.board(), command="remove-key", stdin=key
            )

    def test_the_old_spelling_is_no_way_in_for_a_change(self):
        self.add(SPELLED, MOVED)
        self.refused(
            1, "GRUB's prompt", self.quick, command="change-key", stdin=MOVED + b"\n" + UMLAUT
        )

    def test_a_volume_without_such_a_prompt_may_have_it_too(self):
        home = Volume.format(self.root / "home", PBKDF2, MOVED)
        home.add_key(SPELLED, PBKDF2, MOVED)
        self.put("etc/crypttab", "root /disk none luks\nhome /home none luks\n")
        done = self.kdfcal("change-key", self.in_root, self.quick, stdin=MOVED + b"\n" + SAFE)
        self.assertRegex(said(done), "kdfcal remove-key .*/home' .*--key-slot 1")

    def test_one_of_two_copies_may_go(self):
        self.add(SPELLED, MOVED)
        self.add(SPELLED, MOVED)
        self.write(
            "-S 1",
            self.board(),
            command="remove-key",
            stdin=MOVED,
            says="Keyslot 1 holds what your",
        )
        self.assertTrue(self.volume.opens(SPELLED))

    def test_a_removal_says_that_what_remains_has_moved(self):
        self.add(SAFE, MOVED)
        says = "the remaining passphrase is typed differently at GRUB's prompt"
        self.write("-S 1", self.board(), command="remove-key", stdin=MOVED, says=says)

    def test_a_change_names_it_and_the_command_that_ends_it(self):
        self.add(SPELLED, MOVED)
        text = self.piped(SAFE, old=MOVED)
        self.assertIn("keyslot 1 holds what the old passphrase's keystrokes give", text)
        self.assertRegex(text, "kdfcal remove-key .* --key-slot 1")
        self.assertTrue(self.volume.opens(SPELLED))
        self.write("-S 1", self.board(), command="remove-key", stdin=SAFE)
        self.assertFalse(self.volume.opens(SPELLED))

    @unittest.skipIf(SANITIZED, "the sanitizer's address space is too large to search")
    @unittest.skipIf(EMULATED, "the memory would be qemu-user's")
    @unittest.skipIf(os.geteuid(), "needs root, since kdfcal lets nobody else read its memory")
    def test_each_spelling_lies_only_in_its_locked_pages(self):
        with Terminal("change-key", self.volume.path, self.in_root, self.quick) as terminal:
            terminal.answer(b"passphrase for", MOVED + b"\n")
            terminal.expect(b"Enter new passphrase")
            memory = memory_of(terminal.process.pid)
        for text in (MOVED, SPELLED):
            self.assertEqual([memory.count(text[at : at + 8]) for at in (0, 3, 12)], [1, 1, 1])
            self.assertNotIn(text[:6].decode().encode("utf-32-le"), memory)

    def test_an_umlaut_has_a_spelling_both_ways(self):
        self.add(UMLAUT, MOVED)
        self.add(b"gr[ne Wiese", MOVED)
        self.refused(1, "needs keyslot 2", "-S 2", self.board(), command="remove-key", stdin=UMLAUT)
        self.assertIn("keyslot 1 holds what the old", self.piped(SAFE, old=b"gr[ne Wiese"))


if __name__ == "__main__":
    unittest.main()
