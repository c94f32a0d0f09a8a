// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include "base/list.h"

struct example {
	const char *text;
	uint64_t value;
};

static void check_accepts(value_parser *parse, const struct example *examples)
{
	for (; examples->text; examples++) {
		uint64_t value = 0;

		assert_int_equal(parse(examples->text, &value), 0);
		assert_int_equal(value, examples->value);
	}
}

static void check_refuses(value_parser *parse, const char *text, const char *cause)
{
	CLEANUP(list_free) struct list list = { 0 };

	assert_int_equal(list_parse(text, parse, &list), -EINVAL);
	assert_contains(failure_message(), cause);
}

static void check_list(value_parser *parse, const char *text, const char *expected)
{
	CLEANUP(list_free) struct list list = { 0 };
	struct line joined = { "" };

	assert_int_equal(list_parse(text, parse, &list), 0);
	for (size_t i = 0; i < list.count; i++)
		line_append(&joined, "%s%llu", i ? " " : "", (unsigned long long)list.values[i]);
	assert_string_equal(joined.text, expected);
}

TEST(sizes_are_read_as_typed)
{
	check_accepts(parse_size_kib, (const struct example[]){ { "1G", 1048576 },
								{ "1g", 1048576 },
								{ "1GB", 1048576 },
								{ "1GiB", 1048576 },
								{ " 1 GB\r\n", 1048576 },
								{ "1024M", 1048576 },
								{ "1 024 MiB", 1048576 },
								{ "1\u00a0G", 1048576 },
								{ "1.5G", 1572864 },
								{ "+.5m", 512 },
								{ "0.1G", 104858 },
								{ "32k", 32 },
								{ 0 } });
}

TEST(times_are_read_as_typed)
{
	check_accepts(parse_time_ms, (const struct example[]){ { "20s", 20000 },
							       { "20sec", 20000 },
							       { "20 S", 20000 },
							       { ".5s", 500 },
							       { "500ms", 500 },
							       { "2min", 120000 },
							       { "2 minutes", 120000 },
							       { "1h", 3600000 },
							       { "0.001s", 1 },
							       { 0 } });
}

TEST(ambiguous_values_name_both_readings)
{
	check_refuses(parse_size_kib, "1024", "1024K or 1024M");
	check_refuses(parse_time_ms, "20", "20s or 20ms");
	check_refuses(parse_size_kib, "1,5G", "1.5G or a list of 1 and 5G");
	check_refuses(parse_size_kib, "1,024M", "1.024M or 1024M");
	check_refuses(parse_time_ms, "1s,0,5s", "0.5s");
}

TEST(bad_values_name_the_cause)
{
	check_refuses(parse_size_kib, "-1G", "negative");
	check_refuses(parse_size_kib, "0M", "zero");
	check_refuses(parse_size_kib, "99999999999999999999999G", "too large");
	check_refuses(parse_size_kib, "1e3M", "unknown unit");
	check_refuses(parse_size_kib, "1.2.3M", "not a number");
	check_refuses(parse_size_kib, "1G,", "empty");
	check_refuses(parse_time_ms, "nan", "not a number");
	check_refuses(parse_time_ms, "0.1ms", "too small");
	check_refuses(parse_time_ms, "61min", "1ms to 60min");
	check_refuses(parse_count, "4.5", "whole number");
	check_refuses(parse_count, "18446744073709551616", "too large");
}

TEST(lists_and_ranges_expand)
{
	check_list(parse_size_kib, "1M, 2M,5K", "1024 2048 5");
	check_list(parse_count, "4,8..10", "4 8 9 10");
	check_list(parse_size_kib, "10M..35M+10M", "10240 20480 30720");
	check_list(parse_size_kib, "128K..1Mx2,3K", "128 256 512 1024 3");
	check_list(parse_count, "1..4x1.1", "1 2 3 4");
	check_refuses(parse_count, "5..4", "backwards");
	check_refuses(parse_count, "1..4+0", "never ends");
	check_refuses(parse_count, "1..4x1", "never ends");
	check_refuses(parse_count, "0..4x2", "start at 0");
	check_refuses(parse_size_kib, "1M..2M", "needs a step");
	check_refuses(parse_count, "1..4000000000", "at most 100000");
}

TEST(printed_options_parse_back)
{
	for (uint64_t value = 1; value <= TIME_LIMIT_MS; value += value / 3 + 1) {
		uint64_t parsed = 0;

		assert_int_equal(parse_size_kib(format_size_option(value * 64).text, &parsed), 0);
		assert_int_equal(parsed, value * 64);
		assert_int_equal(parse_time_ms(format_time_option(value).text, &parsed), 0);
		assert_int_equal(parsed, value);
	}
	assert_string_equal(format_size(1572864).text, "1.5 GiB");
	assert_string_equal(format_time(19840).text, "19.8 s");
}

RUN_TESTS(cmocka_unit_test(sizes_are_read_as_typed), cmocka_unit_test(times_are_read_as_typed),
	  cmocka_unit_test(ambiguous_values_name_both_readings),
	  cmocka_unit_test(bad_values_name_the_cause), cmocka_unit_test(lists_and_ranges_expand),
	  cmocka_unit_test(printed_options_parse_back))
