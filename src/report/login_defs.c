// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/units.h"
#include "report/formats.h"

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
}
