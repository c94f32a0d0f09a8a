# SPDX-License-Identifier: GPL-2.0-or-later
"""PHS() libraries as black boxes, with small ones that misbehave in each known way."""

import unittest

from harness import BUILD, SANITIZED, Case, needs, needs_lab, slow


def plugin(name):
    return f"phs:{BUILD}/libplugin_{name}.so"


@slow
@needs_lab
class Plugins(Case):
    def calibrate(self, name, options, **expected):
        document = self.json("--kdf", plugin(name).encode(), options, **expected)
        return document["results"], document["models"]

    def assert_near(self, value, expected, share):
        if self.can_check(not SANITIZED, "the sanitizer changes times and sizes"):
            self.assertAlmostEqual(value, expected, delta=share * expected)

    def test_linear_costs_are_found_despite_chatter_and_start_up(self):
        for name in ["linear", "chatty"]:
            results, models = self.calibrate(name, "--mem 1M,20M --target 300ms")
            self.assertEqual({model["scale"] for model in models}, {"linear"})
            self.assert_near(results[0]["m_cost"], 1024, 0.1)
            self.assert_near(results[1]["m_cost"], 20480, 0.1)

    def test_exponents_are_found(self):
        (result,), (model,) = self.calibrate("exponential", "--mem 25M --target 100s")
        self.assert_has(model, scale="exponential", growth=2, asked_memory_kib=25600)
        self.assert_near(result["m_cost"], 12, 0)
        self.assert_near(result["memory_kib"], 32768, 0.1)
        self.assert_has(result, status="coarse" if result["unused_percent"] else "ok")

    def test_least_costs_and_a_ceiling_are_found(self):
        (result,), (model,) = self.calibrate(
            "picky", "--mem 12M --target 20s", status=6, says="greatest cost (time cost 255)"
        )
        self.assert_has(model, min_t_cost=2, max_t_cost=255)
        self.assert_near(result["m_cost"], 512, 0.1)

    def test_a_raw_m_cost_is_used_and_its_memory_measured(self):
        (result,), _ = self.calibrate("picky", "--m-cost 200 --t-cost 5")
        self.assert_has(result, m_cost=200, t_cost=5, asked_memory_kib=None)
        self.assert_near(result["memory_kib"], 4800, 0.1)

    def test_a_library_without_a_memory_cost_gets_one_row(self):
        (result,), _ = self.calibrate("memoryless", "--mem 1M,1G --target 100ms", says="not apply")
        self.assert_has(result, memory_kib=None, m_cost=None, status="ok", key_size_bits=256)

    def test_only_a_default_size_gives_way_to_a_ceiling(self):
        results, _ = self.calibrate("fragile", "--target 100ms")
        self.assert_near(results[2]["m_cost"], 3000, 0.03)
        self.assertTrue(all(result["t_cost"] for result in results))
        self.calibrate(
            "fragile", "--mem 100M --target 100ms", status=1, says="no m_cost gives about"
        )

    @unittest.skipIf(SANITIZED, "the sanitizer's own memory hides such small sizes")
    def test_a_library_too_slow_for_any_size_gets_the_largest_that_it_can(self):
        text = self.kdfcal("--kdf", plugin("slow").encode(), "--t-cost 1 --format env").stdout
        self.assertRegex(text, r"KDFCAL_M_COST=(63|95|127)\n")

    @unittest.skipIf(SANITIZED, "the sanitizer's own memory hides such small sizes")
    def test_a_small_size_may_take_as_long_as_one_mib(self):
        (result,), _ = self.calibrate("slow", "--mem 200K --t-cost 1")
        self.assertGreater(result["memory_kib"], 150)
        slow_one = "--kdf", plugin("slow").encode(), "--mem 1M --t-cost 1"
        self.kdfcal(*slow_one, status=1, says="the limit is 3 s for each MiB")

    def test_a_t_cost_that_has_to_grow_with_an_odd_m_cost(self):
        (result,), (model,) = self.calibrate("coupled", "--mem 20M --target 100ms --allow-slower")
        self.assert_near(result["m_cost"], 20480, 0.1)
        self.assertEqual(result["m_cost"] % 2, 1)
        self.assertAlmostEqual(model["min_t_cost"], result["m_cost"] / 8, delta=20)

    def test_broken_libraries_fail_alone(self):
        reasons = {
            "rejects": "returned -1",
            "aborts": "crashed",
            "crashes_on_load": "crashed",
            "hangs": "did not return",
        }
        names = ",".join([*map(plugin, reasons), "argon2id"]).encode()
        *broken, good = self.json("--kdf", names, "--mem 1M --target 100ms --allow-slower")[
            "results"
        ]
        for result, reason in zip(broken, reasons.values()):
            self.assert_has(result, status="failed", t_cost=None)
            self.assertIn(reason, result["reason"])
        self.assertGreaterEqual(good["t_cost"], 4)

    @unittest.skipIf(SANITIZED, "AddressSanitizer refuses RTLD_DEEPBIND")
    def test_a_library_gets_its_own_functions_and_not_kdfcals(self):
        self.kdfcal("selftest --kdf", plugin("clashing").encode())

    def test_what_is_no_library_is_refused(self):
        self.kdfcal("--kdf phs:libc.so.6", status=1, says="./libc.so.6")
        self.kdfcal("--kdf", f"phs:{BUILD}/libinject.so".encode(), status=1, says="neither PHS")
        self.kdfcal("--kdf", plugin("linear").encode(), "--threads 2", status=1, says="one thread")

    def test_vectors_in_the_competitions_format(self):
        line = "password:01 salt:02 t_cost:1 m_cost:0 -> e2030000e2"
        good = self.file("good", f"# ERROR 32 1 0 2000\n{line}\n")
        options = ["selftest --kdf", plugin("linear").encode(), "--vectors"]
        self.assertIn("1 passed, 0 failed", self.kdfcal(*options, good).stdout)
        self.kdfcal(*options, self.file("bad", line[:-1] + "3"), status=1, says="1 of 1 checks")
        self.kdfcal("selftest --vectors", good, status=1, says="--kdf has to name one")

    def test_a_vector_file_cannot_load_code(self):
        line = f"kdf:{plugin('linear')} password:01 salt:02 t_cost:1 m_cost:0 -> e2"
        self.kdfcal("selftest --vectors", self.file("v", line), status=1, says="nothing")

    @needs("libargon2")
    def test_the_example_wraps_libargon2_with_threads(self):
        example = plugin("example").encode()
        (row,) = self.json("list --kdf", example)["kdfs"]
        self.assertTrue(row["max_threads"] > 1 and row["code_bytes"] > 0)
        cost = "--m-cost 64 --t-cost 2 --threads 2 --count 3"
        expected = self.kdfcal("stream --impl libargon2", cost).raw
        self.assertEqual(self.kdfcal("stream --kdf", example, cost).raw, expected)


if __name__ == "__main__":
    unittest.main()
