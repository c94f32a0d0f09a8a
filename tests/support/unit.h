// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* The project has a fail() of its own. */
#undef fail

#include "base/text.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define RUN_TESTS(...)                                             \
	int main(void)                                             \
	{                                                          \
		const struct CMUnitTest tests[] = { __VA_ARGS__ }; \
                                                                   \
		return cmocka_run_group_tests(tests, NULL, NULL);  \
	}

#define assert_contains(text, part) assert_string_equal(strstr(text, part) ? (part) : (text), part)

/* On failure this prints the value. */
#define assert_between(value, low, high)                                        \
	assert_string_equal((value) >= (low) && (value) <= (high)               \
				    ? "in range"                                \
				    : label_printf("%g", (double)(value)).text, \
			    "in range")
