// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/audit.h"

#include <math.h>

#include "luks/snapshot.h"
#include "luks/token.h"

void audit_survey(const struct header *header, const struct unlocker *unlocker,
		  struct audited_device *device)
{
	const struct keyslot *order[KEYSLOTS_MAX];
	size_t tried = unlocker_order_tried(unlocker, header, order), count = tried;
	int blocker = -1;

	device->header = header_copy(header);
	for (size_t i = 0; i < header->keyslot_count; i++)
		if (!header->keyslots[i].bound || header->keyslots[i].priority == PRIORITY_IGNORE)
			order[count++] = &header->keyslots[i];
	for (size_t i = 0; i < count; i++) {
		bool fits = !order[i]->bound || order[i]->kdf.cost.memory_kib <= unlocker->room.kib;

		device->keyslots[i] = (struct audited_keyslot){
			.keyslot = *order[i],
			.passphrase = token_leaves_passphrase(header, order[i]),
			.tried = i < tried,
			.fits = fits,
			.blocker = i < tried && !token_skips_queue(header, order[i]) ? blocker : -1,
			.own.ms = NAN,
			.ahead_ms = i > 0 && i < tried ? NAN : 0,
		};
		if (!fits && blocker < 0 && unlocker->rules->stops_without_memory)
			blocker = order[i]->number;
	}
	device->keyslot_count = count;
}

int audit_read(const struct unlocker *unlocker, struct audited_device *device)
{
	CLEANUP(device_close) struct device file = DEVICE_CLOSED;
	CLEANUP(snapshot_free) struct snapshot snapshot = { 0 };
	int r = device_open(device->path, DEVICE_LOOK, &file);

	if (r == 0)
		r = snapshot_take(&file, &snapshot);
	if (r < 0) {
		device->error = line_printf("%s", failure_message());
		return r;
	}
	device->being_written = device_is_being_written(&file);
	audit_survey(&snapshot.header, unlocker, device);
	return 0;
}

int audit_time(const struct keyslot_timer *timer, struct audited_device *device)
{
	double ahead_ms = 0;
	int first = 0;

	for (struct audited_keyslot *audited = device->keyslots;
	     audited < device->keyslots + device->keyslot_count; audited++) {
		const struct keyslot *keyslot = &audited->keyslot;
		int r = keyslot->bound ? timer->time(timer->context, keyslot, &audited->own) : 0;

		if (r < 0 && first == 0) {
			device->error = line_printf("%s: cannot time keyslot %d: %s", device->path,
						    keyslot->number, failure_message());
			first = r;
		}
		audited->ahead_ms = audited->tried ? ahead_ms : 0;
		ahead_ms += audited->own.ms;
	}
	return first;
}

void audited_device_free(struct audited_device *device)
{
	header_free(&device->header);
	free(device->findings);
}

const struct audited_keyslot *audit_keyslot(const struct audited_device *device, int number)
{
	for (size_t i = 0; i < device->keyslot_count; i++)
		if (device->keyslots[i].keyslot.number == number)
			return &device->keyslots[i];
	return NULL;
}

double audit_wrong_passphrase_ms(const struct audited_device *device)
{
	double ms = NAN;

	for (size_t i = 0; i < device->keyslot_count && device->keyslots[i].tried; i++)
		ms = audit_wait_ms(&device->keyslots[i]);
	return ms;
}

static void add_if_known(double *sum_ms, double ms)
{
	if (!isnan(ms))
		*sum_ms = fmax(*sum_ms, 0) + ms;
}

struct audit_totals audit_add_up(const struct audited_device *devices, size_t count)
{
	struct audit_totals totals = { NAN, NAN, NAN };

	for (const struct audited_device *device = devices; device < devices + count; device++) {
		double least_ms = NAN, most_ms = NAN;

		for (size_t i = 0; i < device->keyslot_count; i++) {
			const struct audited_keyslot *audited = &device->keyslots[i];
			double ms = audited->passphrase ? audit_wait_ms(audited) : NAN;

			least_ms = fmin(least_ms, ms);
			most_ms = fmax(most_ms, ms);
		}
		add_if_known(&totals.least_ms, least_ms);
		add_if_known(&totals.most_ms, most_ms);
		add_if_known(&totals.wrong_passphrase_ms, audit_wrong_passphrase_ms(device));
	}
	return totals;
}
