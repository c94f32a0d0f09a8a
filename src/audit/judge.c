// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/judge.h"

#include <stdarg.h>

#include "base/array.h"

struct finding *judge_report(struct judge *judge, enum finding_kind kind, int keyslot,
			     struct remedy remedy, const char *format, ...)
{
	struct audited_device *device = judge->device;
	struct finding *finding;
	struct line message;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message.text, sizeof(message.text), format, arguments);
	va_end(arguments);
	if (judge->goal->ignored[kind] >> (keyslot < 0 ? KEYSLOTS_MAX : keyslot) & 1 ||
	    (keyslot >= 0 && keyslot == judge->live_spare))
		return NULL;
	FOR_EACH (other, device->findings, device->finding_count)
		if (other->kind == kind && other->keyslot == keyslot &&
		    (kind != FINDING_KEY_FILE || text_equal(other->message.text, message.text)))
			return NULL;
	finding = ARRAY_APPEND(device->findings, device->finding_count);
	if (!finding) {
		judge->error = -ENOMEM;
		return NULL;
	}
	*finding = (struct finding){ kind, keyslot, .message = message, .remedy = remedy };
	return finding;
}

struct line judge_path(const struct volume_boot *boot)
{
	const char *path = boot->location.header_path.text;

	return text_pasteable_word(line_printf("%s%s", *path == '-' ? "./" : "", path).text);
}

int judge_device(const struct goal *goal, struct audited_device *device)
{
	struct judge judge = {
		.goal = goal,
		.device = device,
		.path = judge_path(device->boot),
		.live_spare = -1,
	};

	judge_header(&judge);
	/* Fixes for a leftover header's keyslots would write into another format's data. */
	if (*device->header.overwriter.text)
		return judge.error;
	judge_images(&judge);
	for (judge.stage = device; judge.stage; judge.stage = judge.stage->after_grub) {
		judge.opener = &judge.stage->opener;
		judge_unlocking(&judge);
		judge_goal(&judge);
	}
	judge_write_fixes(&judge);
	return judge.error;
}
