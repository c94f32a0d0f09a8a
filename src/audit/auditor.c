// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/auditor.h"

#include "audit/judge.h"
#include "base/activity.h"
#include "keys/trials.h"
#include "luks/conversion.h"

static void run_stage(const struct auditor *auditor, const struct header *header,
		      const struct opener *opener, struct audited_device *stage)
{
	audit_survey(header, opener, stage);
	opener_aim(opener, auditor->timings);
	if (auditor->timer.time)
		failure_keep(&stage->untimed, audit_time(&auditor->timer, stage));
}

int auditor_judge(const struct auditor *auditor, const struct header *header,
		  struct audited_device *device)
{
	const struct openers *openers = &device->openers;
	const struct timing_spec asked = auditor->timings->spec;
	bool by_linux = openers->by_linux;

	run_stage(auditor, header, openers_first(openers), device);
	FOR_EACH_AUDITED (audited, device)
		by_linux |= audited->past_grub;
	if (openers->by_grub && by_linux) {
		device->after_grub = calloc(1, sizeof(*device->after_grub));
		if (!device->after_grub)
			return fail_no_memory();
		device->after_grub->keys = device->keys;
		device->after_grub->openers = *openers;
		run_stage(auditor, header, &openers->host, device->after_grub);
	}
	auditor->timings->spec = asked;
	device->is_disturbed = !goal_trusts_times(auditor->goal, auditor->timings);
	activity_end();
	return judge_device(auditor->goal, device);
}

static int find_keys(struct volume *volume, bool tries, struct keys *keys,
		     struct audited_device *out)
{
	const struct keyslot *order[KEYSLOTS_MAX];
	size_t count = opener_order_tried(&out->openers.host, volume_header(volume), order);
	int r = 0;

	if (tries)
		r = keys_try_as_linux(keys, volume, order, count);
	else
		keys_trust_key_slot(keys);
	out->keys.table = keys;
	for (int number = 0; number < KEYSLOTS_MAX; number++)
		out->keys.of[number] = keys_opening(keys, number);
	return r;
}

int auditor_examine(const struct auditor *auditor, struct listed_volume *listed,
		    struct opener_claim claim, bool tries_key_file, struct audited_device *out)
{
	CLEANUP(volume_close) struct volume volume = { .device = DEVICE_CLOSED };
	const struct header *header = volume_header(&volume);
	struct volume_boot *boot = &listed->boot;
	int r = device_open(boot->location.header_path.text, DEVICE_LOOK, &volume.device);

	if (r == 0)
		r = conversion_take_snapshot(&volume.device, &volume.snapshot);
	if (r < 0)
		return r;
	boot_describe(auditor->timings->spec.system, boot->location, header, boot);
	out->openers = openers_resolve(boot, claim, auditor->timings);
	out->being_written = device_is_being_written(&volume.device);
	out->in_use = header->version == 1 && device_is_in_use(boot->location.path.text);
	r = keys_begin(boot, auditor->timings, header, &listed->keys);
	if (r == 0)
		r = find_keys(&volume, tries_key_file, &listed->keys, out);
	if (r < 0)
		return r;
	return auditor_judge(auditor, header, out);
}
