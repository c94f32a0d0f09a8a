// SPDX-License-Identifier: GPL-2.0-or-later
#include "keys/verify.h"

#include "base/activity.h"
#include "base/units.h"
#include "calibrate/sampling.h"
#include "luks/conversion.h"
#include "luks/volume.h"
#include "measure/child.h"

struct attempt {
	const char *header_path;
	const struct keyslot *keyslot;
	double ms;
};

/* A child has none of its parent's files, so it makes its own copy of the header. */
static int try_wrong_key(void *data)
{
	CLEANUP(volume_close) struct volume volume = { .device = DEVICE_CLOSED };
	struct attempt *attempt = data;
	char text[] = "kdfcal has no key";
	const struct secret key = { .data = text, .length = strlen(text) };
	const struct keyslot *keyslot;
	int r = device_open(attempt->header_path, DEVICE_LOOK, &volume.device);

	if (r == 0)
		r = conversion_take_snapshot(&volume.device, &volume.snapshot);
	if (r < 0)
		return r;
	keyslot = header_keyslot(volume_header(&volume), attempt->keyslot->number);
	if (!keyslot || !keyslot_same_cost(&keyslot->kdf, &attempt->keyslot->kdf))
		return fail(-EBUSY, "another program has changed it meanwhile");
	r = volume_unlock(&volume, keyslot, &key, &attempt->ms);
	return MIN(r, 0);
}

int verify_check(const struct timings *timings, const struct keyslot *keyslot, double expected_ms)
{
	const struct memory_room *room = &timings->machine.room;
	uint64_t kib = keyslot->kdf.cost.memory_kib;

	if (kib > kdf_room_within(room->kib))
		return fail(-ENOMEM, "it needs %s, but %s leaves %s",
			    format_size(kdf_unlock_kib(kib)).text, room->limit.text,
			    format_size(room->kib).text);
	if (expected_ms > TIME_LIMIT_MS)
		return fail(-ERANGE, "it would take about %s, and the limit is %s",
			    format_time(expected_ms).text, format_time((double)TIME_LIMIT_MS).text);
	return 0;
}

int verify_keyslot(const char *header_path, const struct keyslot *keyslot, double expected_ms,
		   double *out_ms)
{
	struct attempt attempt = { header_path, keyslot, NAN };
	const struct child_task task = { try_wrong_key, &attempt, sizeof(attempt), "the unlock",
					 0 };
	int r;

	activity_begin(line_printf("running keyslot %d of %s", keyslot->number, header_path).text,
		       expected_ms);
	r = child_run(&task, sampling_deadline_ms(expected_ms));
	activity_end();
	*out_ms = attempt.ms;
	return r;
}
