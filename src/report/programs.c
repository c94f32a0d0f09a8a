// SPDX-License-Identifier: GPL-2.0-or-later
/* The formats for programs: each reader's own names and units for one cost. */
#include <ctype.h>
#include <inttypes.h>

#include "base/json.h"
#include "base/units.h"
#include "kdf/registry.h"
#include "report/csv.h"
#include "report/document.h"
#include "report/formats.h"

struct line args_for_cryptsetup(const struct result *result)
{
	const struct kdf *kdf = result->cell.kdf;
	const struct kdf *in_luks = registry_find(kdf->name, "libcryptsetup");
	const struct kdf_cost *cost = &result->cost;

	if (!in_luks || kdf->stands_in || !result_has_cost(result) ||
	    !kdf_is_within_limits(in_luks, cost))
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

static void write_variable(FILE *out, const char *key, json_object *value)
{
	struct line text = csv_flatten(value);

	/* A shell has no fractions; these are milliseconds and rough rates. */
	if (json_object_is_type(value, json_type_double))
		text = line_printf("%.0f", json_object_get_double(value));
	fputs("KDFCAL_", out);
	for (; *key; key++)
		fputc(toupper((unsigned char)*key), out);
	fprintf(out, "=%s\n", value ? text_shell_word(text.text).text : "");
}

void env_write(FILE *out, const struct report *report)
{
	CLEANUP(json_release) json_object *result = document_result(&report->results[0]);

	json_object_object_del(result, "below");
	json_object_object_del(result, "above");
	json_object_object_foreach (result, key, value)
		write_variable(out, key, value);
}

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

/* passwd goes through PAM, where the options of pam_unix.so win over this file. */
static void write_pam_advice(FILE *out, const char *warning, const char *method, uint32_t cost)
{
	fprintf(out,
		"# %s\n"
		"# Give pam_unix.so these options on its password line in /etc/pam.d:\n"
		"#   pam_unix.so %s rounds=%u\n",
		warning, method, cost);
}

void login_defs_write(FILE *out, const struct report *report)
{
	const struct result *result = report->results;
	const char *overruled = "PAM ignores these lines if it is told a method of its own.";
	uint32_t cost = result->cost.t_cost;

	fprintf(out, "# A login takes about %s", format_time(result->predicted_ms).text);
	if (result->cell.kdf->family == KDF_YESCRYPT) {
		fprintf(out, " and %s.\nENCRYPT_METHOD YESCRYPT\nYESCRYPT_COST_FACTOR %u\n",
			format_size(UINT64_C(1) << YESCRYPT_LOG2_KIB(cost)).text, cost);
		write_pam_advice(out, "PAM before 1.6 ignores this factor when a password is set.",
				 "yescrypt", cost);
	} else if (result->cell.kdf->family == KDF_BCRYPT) {
		fputs(".\nENCRYPT_METHOD BCRYPT\n", out);
		fprintf(out, "BCRYPT_MIN_ROUNDS %u\nBCRYPT_MAX_ROUNDS %u\n", cost, cost);
		write_pam_advice(out, overruled, "blowfish", cost);
	} else {
		fputs(".\nENCRYPT_METHOD SHA512\n", out);
		fprintf(out, "SHA_CRYPT_MIN_ROUNDS %u\nSHA_CRYPT_MAX_ROUNDS %u\n", cost, cost);
		write_pam_advice(out, overruled, "sha512", cost);
	}
}
