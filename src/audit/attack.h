// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/audit.h"

#define ATTACK_GPU "RTX 4090"

/* To the two digits that the method can give. */
double attack_round(double figure);

/* The ceiling on that GPU, by which all is judged, and its likely rate. Rounded, or NAN. */
double attack_rounded_guesses_per_s(const struct keyslot_cost *cost);
double attack_likely_guesses_per_s(const struct keyslot_cost *cost);

/* "1,700" or "8.9 million". */
struct label attack_format_rate(double guesses_per_s);

/* " (at most 9)", with `where` after the figure; or "" if the likely rate is as high. */
struct label attack_describe_ceiling(const struct keyslot_cost *cost, const char *where);

/* Why there is no rate for a keyslot's cost; or NULL if there is one. */
const char *attack_why_unknown(const struct keyslot_cost *cost);

/* The randomness that outlasts 1000 such GPUs for 100 years, and that in words; or NAN. */
double attack_enough_bits(double guesses_per_s);
double attack_enough_words(double guesses_per_s);

/* "4 random words, or 8 random letters and digits". The rate has to be known. */
struct line attack_describe_enough(double guesses_per_s);

/* Whether one GPU would find a passphrase of so many bits within a year. */
bool attack_is_easy(const struct audited_keyslot *audited, double bits);

/* The passphrase keyslot that is cheapest to attack, or NULL. */
const struct keyslot *attack_weakest(const struct audited_device *device);

/* The one with the highest likely rate, which may be another; or NULL. */
const struct keyslot *attack_easiest(const struct audited_device *device);

/* The ceiling for the weakest, rounded; or NAN. */
double attack_weakest_guesses_per_s(const struct audited_device *device);
