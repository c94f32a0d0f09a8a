// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/units.h"
#include "report/formats.h"

/* passwd goes through PAM, where the options of pam_unix.so win over this file. */
static void write_pam_advice(FILE *out, enum kdf_family family, uint32_t cost)
{
	fprintf(out,
		"# %s\n"
		"# Give pam_unix.so these options on its password line in /etc/pam.d:\n"
		"#   pam_unix.so %s rounds=%u\n",
		family == KDF_YESCRYPT
			? "PAM before 1.6 ignores this factor when a password is set."
			: "PAM ignores these lines if it is told a method of its own.",
		family == KDF_YESCRYPT ? "yescrypt"
		: family == KDF_BCRYPT ? "blowfish"
				       : "sha512",
		cost);
}

void login_defs_write(FILE *out, const struct report *report)
{
	const struct result *result = report->results;
	uint32_t cost = result->cost.t_cost;

	fprintf(out, "# A login takes about %s", format_time(result->predicted_ms).text);
	switch (result->cell.kdf->family) {
	case KDF_YESCRYPT:
		fprintf(out, " and %s.\nENCRYPT_METHOD YESCRYPT\nYESCRYPT_COST_FACTOR %u\n",
			format_size(UINT64_C(1) << YESCRYPT_LOG2_KIB(cost)).text, cost);
		break;
	case KDF_BCRYPT:
		fprintf(out,
			".\nENCRYPT_METHOD BCRYPT\nBCRYPT_MIN_ROUNDS %u\nBCRYPT_MAX_ROUNDS %u\n",
			cost, cost);
		break;
	default:
		fprintf(out,
			".\nENCRYPT_METHOD SHA512\nSHA_CRYPT_MIN_ROUNDS %u\nSHA_CRYPT_MAX_ROUNDS "
			"%u\n",
			cost, cost);
	}
	write_pam_advice(out, result->cell.kdf->family, cost);
}
