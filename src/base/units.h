// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/text.h"

#define SIZE_LIMIT_KIB (1024 * KIB_PER_GIB)
#define TIME_LIMIT_MS (UINT64_C(3600) * 1000)

/* Parsers for values as people type them. They ignore spaces and the locale. */
typedef int value_parser(const char *text, uint64_t *out_value);

/* 1 KiB to SIZE_LIMIT_KIB, to the nearest KiB. The unit is required, and binary. */
int parse_size_kib(const char *text, uint64_t *out_kib);

/* 1 ms to TIME_LIMIT_MS, to the nearest millisecond. The unit is required. */
int parse_time_ms(const char *text, uint64_t *out_ms);

/* A whole number from 0 up. */
int parse_count(const char *text, uint64_t *out_count);

/* A positive decimal number, optionally followed by `suffix`. */
int parse_decimal(const char *text, const char *suffix, double *out_number);

/* For people: "1 GiB", "340 ms". */
struct label format_size(uint64_t kib);
struct label format_time(double ms);

/* Exact, and readable by the parsers above: "1G", "1536K", "20s". */
struct label format_size_option(uint64_t kib);
struct label format_time_option(uint64_t ms);
