# SPDX-License-Identifier: GPL-2.0-or-later
"""The built-in KDFs: list, selftest, vectors, stream and crypt(3) settings."""

import ctypes
import hashlib
import json
import unittest

from harness import CRYPTSETUP, SOURCE, Case, needs, needs_lab, run

VECTORS = SOURCE / "tests/data/vectors-format-1.txt"


def system_crypt(password, setting):
    library = ctypes.CDLL("libcrypt.so.1")
    library.crypt.restype = ctypes.c_char_p
    return library.crypt(password, setting.encode()).decode()


class Kdfs(Case):
    def test_every_listed_kdf_calibrates(self):
        for row in self.json("list")["kdfs"]:
            memory = "--mem 1M" if row["max_memory_kib"] else ""
            options = (
                f"--kdf {row['kdf']} --impl {row['impl']} {memory} --target 40ms --allow-slower"
            )
            with self.subTest(options):
                result = self.result(options)
                self.assertIn(result["status"], ["ok", "coarse"])
                self.assertGreaterEqual(result["t_cost"], row["min_t_cost"])

    def test_the_running_libcryptsetup_is_named_from_its_debug_line(self):
        version = run(CRYPTSETUP, "--version").stdout.split()[1]
        machine = self.json("list")["machine"]
        self.assertEqual(machine["libraries"]["libcryptsetup"], version)
        self.assertTrue(machine["crypto_backend"])

    @needs_lab
    def test_selftest_passes_and_covers_every_implementation(self):
        report = self.kdfcal("selftest").stdout
        for row in self.json("list")["kdfs"]:
            self.assertRegex(report, rf"ok +{row['kdf']} +{row['impl']} ")

    @needs("libgcrypt", "libxcrypt", "libsodium")
    def test_lists_pair_up_and_impossible_things_are_named(self):
        options = "--kdf argon2d,bcrypt --impl libgcrypt,libxcrypt --mem 64K,1M --t-cost 4"
        rows = [(r["kdf"], r["impl"], r["memory_kib"]) for r in self.json(options)["results"]]
        self.assertEqual(
            rows,
            [
                ("argon2d", "libgcrypt", 64),
                ("argon2d", "libgcrypt", 1024),
                ("bcrypt", "libxcrypt", None),
            ],
        )
        for options, cause in [
            ("--kdf argon2d --format args", "cannot go into a keyslot"),
            ("--kdf bcrypt --mem 1M", "no memory cost"),
            ("--kdf bcrypt --impl libgcrypt", "libxcrypt does"),
            ("--impl libsodium --threads 2", "one thread"),
            ("--kdf scrypt --format login.defs", "cannot express"),
            ("--impl libgcrypt --t-cost 1 --format args", "time cost of 4 to"),
        ]:
            self.kdfcal(options, status=1, says=cause)
        (row,) = self.json("list --kdf argon2id --impl libgcrypt")["kdfs"]
        if row["version"].startswith("1.10"):
            self.kdfcal("--impl libgcrypt --mem 4G", status=1, says="libgcrypt 1.10")

    @needs("libargon2", "libxcrypt")
    def test_a_list_is_timed_through_one_library_where_one_has_it_all(self):
        def libraries(*options):
            document = self.json(*options, "--mem 64K --t-cost 4 --threads 1")
            return [row["impl"] for row in document["results"]], document

        shared, document = libraries("--kdf argon2i,argon2d")
        self.assertEqual((shared, document["results"][0]["args"]), (["libargon2"] * 2, None))
        self.assertEqual(libraries("--kdf argon2i,bcrypt")[0], ["libcryptsetup", "libxcrypt"])
        _, saved = libraries("--kdf argon2i,argon2d --impl libcryptsetup,libargon2")
        del saved["models"][1]
        profile = self.file("profile", json.dumps(saved))
        answer, _ = libraries("--kdf argon2i,argon2d --profile", profile)
        self.assertEqual(answer, ["libcryptsetup", "libargon2"])

    @needs("libgcrypt")
    def test_coarse_steps_and_stepped_memory_are_shown(self):
        text = self.kdfcal("--kdf sha512-chain --target 50ms --tolerance 0.0001").stdout
        self.assertRegex(text, r"(?s)baseline only.*with time cost \d+, which leaves \d+% of 50 ms")
        result = self.result("--kdf scrypt --mem 3M --t-cost 1")
        self.assert_has(result, asked_memory_kib=3072, memory_kib=4096, m_cost=12)

    @needs("libxcrypt")
    def test_settings_are_what_crypt_takes(self):
        for options, setting in [
            ("--kdf bcrypt --t-cost 5", "$2b$05$"),
            ("--kdf sha512crypt --t-cost 1234", "$6$rounds=1234$"),
            ("--kdf yescrypt --mem 16M --t-cost 0", "$y$j9T$"),
            ("--kdf yescrypt --mem 1M --t-cost 3", "$y$j75/0$"),
            ("--kdf yescrypt --mem 8K --t-cost 600", "$y$j05/s.b$"),
            ("--kdf scrypt --impl libxcrypt --mem 1M --t-cost 2", "$7$86....0...."),
        ]:
            self.assertEqual(self.result(options, "--max-time 2s")["setting"], setting)
            self.assertTrue(system_crypt(b"x", setting + "." * 22).startswith(setting))


@needs_lab
class Vectors(Case):
    @needs("libgcrypt")
    def test_a_format_1_file_checks_however_it_was_saved(self):
        text = VECTORS.read_text()
        expected = self.kdfcal("selftest --vectors", VECTORS).stdout
        for content in [
            ("\ufeff" + text.replace("\n", " \r\n\r\n")).encode(),
            text.upper().replace(" ", "\t").encode("utf-16"),
        ]:
            self.assertEqual(
                self.kdfcal("selftest --vectors", self.file("v", content)).stdout, expected
            )

    @needs("libgcrypt")
    def test_written_vectors_match_and_are_never_overwritten(self):
        path = self.dir / "vectors"
        self.kdfcal("selftest --write-vectors", path)
        self.assertLessEqual(
            set(path.read_text().splitlines()), set(VECTORS.read_text().splitlines())
        )
        self.kdfcal("selftest --write-vectors", path, status=1, says="File exists")

    def test_bad_files_are_named(self):
        for content, cause in [
            ("", "no vectors"),
            ("\n\nkdf:scrypt password:0 -> 00", "line 3: '0' is not whole bytes"),
            ("kdf:scrypt password:00 -> 00", "has no salt"),
            ("# kdfcal vectors, format 2\n", "newer format"),
            ("\0", "not a text file"),
        ]:
            self.kdfcal("selftest --vectors", self.file("v", content), status=1, says=cause)


@needs_lab
class Stream(Case):
    @needs("libgcrypt")
    def test_it_is_the_hashes_of_little_endian_counters(self):
        expected = b"".join(
            hashlib.pbkdf2_hmac("sha256", n.to_bytes(4, "little"), b"kdfcalstreamsalt", 1)
            for n in range(9000)
        )
        self.assertEqual(self.kdfcal("stream --kdf pbkdf2-sha256 --count 9000").raw, expected)

    @needs("libgcrypt")
    def test_a_closed_pipe_ends_it_quietly(self):
        process = self.start("stream")
        self.assertEqual(len(process.stdout.read(100)), 100)
        process.stdout.close()
        self.assertEqual((process.wait(), process.stderr.read()), (0, b""))


if __name__ == "__main__":
    unittest.main()
