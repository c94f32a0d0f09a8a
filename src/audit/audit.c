// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/audit.h"

#include "luks/token.h"

/* The keyslots in the order tried, then the rest. Returns how many are tried. */
static size_t list_keyslots(const struct header *header, const struct opener *opener,
			    const struct keyslot *out[KEYSLOTS_MAX])
{
	size_t tried = opener_order_tried(opener, header, out), count = tried;
	uint32_t listed = 0;

	for (size_t i = 0; i < tried; i++)
		listed |= 1U << out[i]->number;
	for (size_t i = 0; i < header->keyslot_count; i++)
		if (!(listed & 1U << header->keyslots[i].number))
			out[count++] = &header->keyslots[i];
	return tried;
}

static struct audited_keyslot survey_keyslot(const struct header *header,
					     const struct opener *opener,
					     const struct keyslot *keyslot)
{
	const char *manager = opener_keyslot_manager(opener->boot, header, keyslot);
	struct audited_keyslot audited = {
		.keyslot = *keyslot,
		.passphrase = token_leaves_passphrase(header, keyslot) && !manager,
		.direct = opener_goes_straight_to(opener, header, keyslot),
		.unattended = opener->rules->uses_tokens &&
			      (manager || token_opens_at_boot(header, keyslot)),
		.fits = !keyslot->bound || keyslot->kdf.cost.memory_kib <= opener->room.kib,
		.supported = opener_supports(opener, keyslot) && opener_has_format(opener, header),
		.blocker = -1,
		.own.ms = NAN,
		.measured_ms = NAN,
	};

	audited.pin_fits = !audited.direct || keyslot->pin.memory_kib <= opener->room.kib;
	if (audited.direct && keyslot->pin.memory_kib)
		audited.ahead_ms = NAN;
	audited.skipped =
		!audited.supported || (!audited.fits && !opener->rules->stops_without_memory);
	return audited;
}

void audit_survey(const struct header *header, const struct opener *opener,
		  struct audited_device *device)
{
	const struct keyslot *order[KEYSLOTS_MAX];
	size_t tried = list_keyslots(header, opener, order);
	int blocker = -1;

	device->boot = opener->boot;
	device->path = opener->boot->location.path.text;
	device->opener = *opener;
	device->opener.room = opener_room_for(opener, header);
	device->by_grub = opener->kind == OPENER_GRUB;
	device->header = header_copy(header);
	device->keyslot_count = header->keyslot_count;
	for (size_t i = 0; i < header->keyslot_count; i++) {
		const struct keyslot *unbound = opener_stumbles_before(opener, header, order[i]);
		struct audited_keyslot *audited = &device->keyslots[i];
		const struct key *key = device->keys.of[order[i]->number];
		enum key_form form = key ? key->form : KEY_PASSPHRASE;
		uint32_t bit = 1U << order[i]->number;

		*audited = survey_keyslot(header, &device->opener, order[i]);
		audited->tried = i < tried;
		audited->passphrase |= (device->keys.chosen & bit) != 0;
		audited->passphrase &= !(device->keys.random & bit);
		audited->past_grub =
			openers_for_key(&device->openers, form) != openers_first(&device->openers);
		audited->typed = opener_may_be_given(opener, key);
		audited->key_file = key && key->is_unattended;
		audited->unattended |= audited->key_file && opener->kind == OPENER_HOST;
		if (audited->tried && !audited->direct) {
			audited->blocker = unbound ? unbound->number : blocker;
			audited->ahead_ms = i > 0 ? NAN : 0;
		}
		if (!audited->fits && blocker < 0 && opener->rules->stops_without_memory)
			blocker = order[i]->number;
	}
}

static int time_pin(const struct keyslot_timer *timer, struct audited_keyslot *audited)
{
	const struct keyslot pin = { .number = -1,
				     .kdf = { KDF_ARGON2ID, .cost = audited->keyslot.pin } };
	struct estimate estimate = { .ms = NAN };
	int r = timer->time(timer->context, &pin, &estimate);

	audited->ahead_ms = estimate.ms;
	return r;
}

int audit_time(const struct keyslot_timer *timer, struct audited_device *device)
{
	struct failure first = { 0 };
	double ahead_ms = 0;

	FOR_EACH_AUDITED (audited, device) {
		const struct keyslot *keyslot = &audited->keyslot;
		int r = 0;

		if (keyslot->bound && !audited->skipped)
			r = timer->time(timer->context, keyslot, &audited->own);
		if (r == 0 && audited->direct && keyslot->pin.memory_kib)
			r = time_pin(timer, audited);
		if (r < 0)
			failure_keep(&first, fail_in(r, "%s: cannot time keyslot %d", device->path,
						     keyslot->number));
		if (audited->tried && !audited->direct)
			audited->ahead_ms = ahead_ms;
		ahead_ms += audit_attempt_ms(audited);
	}
	return failure_raise(&first);
}

void audited_device_free(struct audited_device *device)
{
	if (device->after_grub)
		header_free(&device->after_grub->header);
	free(device->after_grub);
	header_free(&device->header);
	free(device->findings);
	*device = (struct audited_device){ 0 };
}

const struct audited_keyslot *audit_keyslot(const struct audited_device *device, int number)
{
	for (size_t i = 0; i < device->keyslot_count; i++)
		if (device->keyslots[i].keyslot.number == number)
			return &device->keyslots[i];
	return NULL;
}

const struct key_file *audit_key_file(const struct audited_device *device, int number)
{
	return device->keys.of[number]->file ?: &device->boot->volume.key;
}

const struct audited_keyslot *audit_in_linux(const struct audited_device *device, int number)
{
	const struct audited_device *stage = audit_stage(device, OPENER_HOST);

	return stage->by_grub ? NULL : audit_keyslot(stage, number);
}

const struct audited_device *audit_stage(const struct audited_device *device,
					 enum opener_kind opener)
{
	return opener == OPENER_HOST && device->after_grub ? device->after_grub : device;
}

uint32_t audit_findings_about(const struct audited_device *device, int keyslot)
{
	uint32_t found = 0;

	FOR_EACH (finding, device->findings, device->finding_count)
		if (finding->keyslot == keyslot && !finding->is_of_options)
			found |= 1U << finding->kind;
	return found;
}

double audit_rough_ms(const struct audited_keyslot *audited)
{
	if (!isnan(audit_attempt_ms(audited)))
		return audit_attempt_ms(audited);
	return kdf_rough_ms(&audited->keyslot.kdf.cost);
}

uint64_t audit_memory_on_the_way_kib(const struct audited_device *stage,
				     const struct audited_keyslot *audited)
{
	uint64_t kib = audited->keyslot.kdf.cost.memory_kib;

	if (!audited->tried || audited->direct)
		return kib;
	FOR_EACH (earlier, stage->keyslots, audited - stage->keyslots)
		if (!earlier->skipped)
			kib = MAX(kib, earlier->keyslot.kdf.cost.memory_kib);
	return kib;
}
