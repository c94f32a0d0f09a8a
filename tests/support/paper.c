// SPDX-License-Identifier: GPL-2.0-or-later
#include "paper.h"

#include "plan/guards.h"
#include "plan/rehearse.h"
#include "plan/resume.h"
#include "plan/volumes.h"

struct keyslot_cost paper_argon2(uint64_t mib, uint32_t t_cost)
{
	uint32_t kib = (uint32_t)(mib * KIB_PER_MIB);

	return (struct keyslot_cost){ KDF_ARGON2ID, { "sha512" }, { kib, kib, t_cost, 1, 64 } };
}

struct keyslot_cost paper_pbkdf2(uint32_t iterations)
{
	return (struct keyslot_cost){ KDF_PBKDF2, { "sha256" }, { 0, 0, iterations, 1, 64 } };
}

static void limit_boot_memory(void *context, struct memory_room *room)
{
	memory_room_lower(room, ((const struct paper *)context)->room_kib, "the limit");
}

void paper_init(struct paper *paper, uint64_t mib)
{
	*paper = (struct paper){
		.spec = { .goal.cost.tolerance = 0.1,
			  .timing.system = &paper->system,
			  .new_keyslot = -1 },
		.plan = { .spec = &paper->spec,
			  .disks = calloc(1, sizeof(struct disk)),
			  .disk_count = 1 },
		.room_kib = mib * KIB_PER_MIB,
	};
	paper->plan.timings.source =
		(struct timed_machine){ .times.context = paper,
					.limit_boot_memory = limit_boot_memory };
	paper->disk = paper->plan.disks;
	if (!paper->disk)
		abort();
	paper->disk->plan = &paper->plan;
	paper->disk->spec = &paper->spec;
	paper->disk->keys.boot = &paper->disk->boot;
	paper->disk->volume.device.fd = paper->disk->journal.token = paper->disk->authorising = -1;
	paper->disk->boot.location.path = line_printf("/dev/sda3");
	paper->disk->found.version = 2;
}

void paper_free(struct paper *paper)
{
	plan_free(&paper->plan);
}

struct keyslot *paper_add(struct paper *paper, int number, struct keyslot_cost cost, bool opens)
{
	struct header *header = &paper->disk->found;
	struct keyslot *keyslot = &header->keyslots[header->keyslot_count++];

	*keyslot = (struct keyslot){ .number = number,
				     .bound = true,
				     .kdf = cost,
				     .salt = label_printf("salt %d", number),
				     .cipher = { PAPER_CIPHER },
				     .priority = PRIORITY_NORMAL };
	header->used_numbers |= 1U << number;
	paper->opens |= (uint32_t)opens << number;
	return keyslot;
}

void paper_bind(struct paper *paper, struct keyslot *keyslot, int token, const char *type)
{
	paper->disk->found.tokens[token].type = label_printf("%s", type);
	paper->disk->found.tokens[token].keyslots |= 1U << keyslot->number;
	keyslot->tokens |= 1U << token;
}

struct key *paper_key(struct paper *paper, uint32_t opens)
{
	struct given_key *given = &paper->plan.given[paper->plan.given_count++];
	const struct label text = label_printf("passphrase %zu", paper->plan.given_count);
	struct key *key = NULL;

	if (secret_copy(&given->secret, text.text, strlen(text.text)) == 0)
		key = keys_add(&paper->disk->keys, given, NULL);
	if (!key)
		abort();
	key->opens = opens;
	key->fails = ~opens;
	return key;
}

static int find_own(struct paper *paper, struct key *key, struct own_keyslots *out)
{
	int r = disk_pending(paper->disk) ? resume_find(paper->disk, key, NULL, out) : 0;

	if (r != 0)
		return MIN(r, 0);
	FOR_EACH_KEYSLOT (keyslot, &paper->disk->found) {
		*out = own_keyslot(keyslot);
		if (key->opens & 1U << keyslot->number)
			return 0;
	}
	return fail(-EPERM, "the passphrase opens no keyslot");
}

int paper_hold(struct paper *paper, enum operation operation, struct consent consent)
{
	struct disk *disk = paper->disk;
	struct own_keyslots own = NO_KEYSLOTS;
	struct key *key;
	int r = 0;

	keys_free(&disk->keys);
	key = paper_key(paper, operation == OPERATION_ADD_KEY ? 0 : paper->opens);
	disk_take_consent(disk, &consent);
	if (operation != OPERATION_ADD_KEY)
		r = find_own(paper, key, &own);
	if (r < 0)
		return r;
	disk->change_count = 0;
	free(disk->changes);
	disk->changes = NULL;
	paper->change = disk_add_change(disk, operation, key, own);
	if (operation != OPERATION_ADD_KEY)
		return 0;
	paper->change->margin.is_exact = true;
	return resume_add_key(disk, paper->change);
}

static int time_on_paper(void *context, const struct keyslot *keyslot, struct estimate *out)
{
	(void)context;
	out->ms = (double)keyslot->kdf.cost.memory_kib / KIB_PER_MIB * keyslot->kdf.cost.t_cost;
	return 0;
}

static void audit(struct paper *paper, const struct header *header, struct audited_device *out)
{
	audited_device_free(out);
	out->openers = paper->disk->openers;
	audit_survey(header, paper->change->opener, out);
	audit_time(&(struct keyslot_timer){ time_on_paper, NULL }, out);
}

int paper_write(struct paper *paper, enum operation operation, struct keyslot_cost cost,
		struct consent consent)
{
	struct disk *disk = paper->disk;
	int r = paper_hold(paper, operation, consent);

	if (r < 0)
		return r;
	paper->change->cost = cost;
	paper->change->margin.is_final = paper->change->spare_has_old_cost = true;
	paper->question.kind = QUESTION_NONE;
	paper->after = disk->found;
	r = rehearse(disk, paper->change, &paper->after, &paper->journal, &paper->question);
	if (r < 0)
		return r;
	audit(paper, &disk->found, &disk->now);
	audit(paper, &paper->after, &disk->after);
	return guard_wait(disk, paper->change, &paper->question);
}
