// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "kdf/registry.h"
#include "report/formats.h"

struct line args_for_cryptsetup(const struct result *result)
{
	const struct kdf *kdf = result->cell.kdf;
	const struct kdf *in_luks = registry_find(kdf->name, "libcryptsetup");
	const struct kdf_cost *cost = &result->cost;

	if (!in_luks || !result_has_cost(result) || !kdf_is_within_limits(in_luks, cost))
		return (struct line){ "" };
	if (kdf->family == KDF_PBKDF2)
		return line_printf("--pbkdf=pbkdf2 --hash=%s --pbkdf-force-iterations=%u",
				   kdf->hash, cost->t_cost);
	return line_printf("--pbkdf=%s --pbkdf-memory=%" PRIu64
			   " --pbkdf-force-iterations=%u --pbkdf-parallel=%u",
			   kdf->name, cost->memory_kib, cost->t_cost, cost->threads);
}

void args_write(FILE *out, const struct report *report)
{
	fprintf(out, "%s\n", args_for_cryptsetup(&report->results[0]).text);
}
