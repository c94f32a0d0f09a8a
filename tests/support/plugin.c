// SPDX-License-Identifier: GPL-2.0-or-later
/* A PHS() library that behaves, or misbehaves, as the name in BEHAVIOUR says. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifndef BEHAVIOUR
#define BEHAVIOUR "linear"
#endif

#define IS(name) (strcmp(BEHAVIOUR, name) == 0)

int PHS(void *out, size_t out_length, const void *in, size_t in_length, const void *salt,
	size_t salt_length, unsigned int t_cost, unsigned int m_cost);

static void touch(size_t bytes, bool keep)
{
	static volatile char *volatile memory;

	memory = malloc(bytes + 1);
	for (size_t i = 0; i < bytes; i += 1024)
		memory[i] = 1;
	if (!keep)
		free((void *)memory);
}

/* CPU time, so that the work is the same on a busy machine. */
static void work(double ms)
{
	clock_t start = clock();

	while ((double)(clock() - start) * 1e3 / CLOCKS_PER_SEC < ms)
		continue;
}

/* libcryptsetup has a function of this name, which returns something else. */
int crypt_keyslot_max(const char *type);

int crypt_keyslot_max(const char *type)
{
	return type ? 0 : 1;
}

__attribute__((constructor)) static void on_load(void)
{
	if (IS("crashes_on_load"))
		abort();
}

static size_t bytes_for(unsigned int m_cost)
{
	if (IS("exponential"))
		return m_cost < 19 ? (size_t)8192 << m_cost : ~(size_t)0 / 4;
	return IS("memoryless") ? 0 : (size_t)m_cost * (IS("picky") ? 24576 : 1024);
}

static double ms_for(unsigned int t_cost)
{
	if (IS("exponential"))
		return t_cost < 60 ? 0.01 * (double)(1ULL << t_cost) : 1e18;
	if (IS("coupled"))
		return 0.002 * t_cost;
	return 0.5 * (IS("chatty") && t_cost < 3 ? 3 : t_cost);
}

int PHS(void *out, size_t out_length, const void *in, size_t in_length, const void *salt,
	size_t salt_length, unsigned int t_cost, unsigned int m_cost)
{
	static bool started;
	unsigned int state;

	if (IS("rejects") || (IS("picky") && (t_cost < 2 || t_cost > 255 || m_cost < 3)))
		return -1;
	if (IS("memoryless") && out_length != 32)
		return -1;
	if (IS("clashing") && ((int (*volatile)(const char *))crypt_keyslot_max)("LUKS2") != 0)
		return -2;
	if (IS("coupled") && (m_cost % 2 == 0 || 8 * t_cost < m_cost))
		abort();
	if (IS("aborts") || (IS("fragile") && m_cost > 3000) || (IS("memoryless") && m_cost == 1))
		abort();
	if (IS("hangs"))
		pause();
	/* It also has a large start-up, and raises small costs silently. */
	if (IS("chatty")) {
		puts("chatter");
		fflush(stdout);
		touch(started ? 0 : 2560 << 10, true);
		started = true;
	}
	/* Twice, so that counting page faults alone would overstate the peak. */
	touch(bytes_for(m_cost), false);
	touch(bytes_for(m_cost), false);
	work(ms_for(t_cost) + (IS("slow") ? 0.035 * m_cost * m_cost : 0));
	state = t_cost + 7 * m_cost;
	for (size_t i = 0; i < in_length + salt_length; i++)
		state = state * 31 + (i < in_length ? ((const unsigned char *)in)[i]
						    : ((const unsigned char *)salt)[i - in_length]);
	for (size_t i = 0; i < out_length; i++)
		((unsigned char *)out)[i] = (unsigned char)(state >> (8 * (i % 4)));
	return 0;
}
