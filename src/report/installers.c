// SPDX-License-Identifier: GPL-2.0-or-later
/* Each installer's own names and units for a keyslot's cost. */
#include <inttypes.h>

#include "base/json.h"
#include "report/formats.h"

void kickstart_write(FILE *out, const struct report *report)
{
	const struct result *result = report->results;

	fprintf(out, "--luks-version=luks2 --pbkdf=%s", kdf_luks_type(result->cell.kdf));
	if (result->cost.memory_kib)
		fprintf(out, " --pbkdf-memory=%" PRIu64, result->cost.memory_kib);
	fprintf(out, " --pbkdf-iterations=%u\n", result->cost.t_cost);
}

void ansible_write(FILE *out, const struct report *report)
{
	const struct result *result = report->results;
	const struct kdf *kdf = result->cell.kdf;

	fprintf(out, "pbkdf:\n  algorithm: %s\n  iteration_count: %u\n", kdf_luks_type(kdf),
		result->cost.t_cost);
	if (kdf->family == KDF_PBKDF2)
		fprintf(out, "hash: %s\n", kdf->hash);
	else
		fprintf(out, "  memory: %" PRIu64 "\n  parallel: %u\n", result->cost.memory_kib,
			result->cost.threads);
}

void osbuild_write(FILE *out, const struct report *report)
{
	CLEANUP(json_release) json_object *options = json_object_new_object();
	json_object *pbkdf = json_set_object(options, "pbkdf");
	const struct result *result = report->results;

	json_set_text(pbkdf, "method", kdf_luks_type(result->cell.kdf));
	json_set_count(pbkdf, "iterations", result->cost.t_cost);
	if (result->cost.memory_kib) {
		json_set_count(pbkdf, "memory", (int64_t)result->cost.memory_kib);
		json_set_count(pbkdf, "parallelism", result->cost.threads);
	}
	json_print(out, options, true);
	fputc('\n', out);
}

void homectl_write(FILE *out, const struct report *report)
{
	const struct result *result = report->results;
	const struct kdf *kdf = result->cell.kdf;

	fprintf(out, "--luks-pbkdf-type=%s --luks-pbkdf-force-iterations=%u", kdf_luks_type(kdf),
		result->cost.t_cost);
	if (kdf->family == KDF_PBKDF2)
		fprintf(out, " --luks-pbkdf-hash-algorithm=%s\n", kdf->hash);
	else
		fprintf(out,
			" --luks-pbkdf-memory-cost=%" PRIu64 " --luks-pbkdf-parallel-threads=%u\n",
			result->cost.memory_kib * 1024, result->cost.threads);
}
