// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/writer.h"

#include <math.h>

#include "base/message.h"
#include "luks/edit.h"

/* Far more than binding every token twice takes. */
#define STEPS_MAX 200

void writer_free(struct writer *writer)
{
	snapshot_free(&writer->snapshot);
	secret_free(&writer->passphrase);
	secret_free(&writer->volume_key);
}

static const struct trial *find_trial(const struct writer *writer, const struct label *salt,
				      size_t first)
{
	for (size_t i = writer->trial_count; i > first; i--)
		if (text_equal(writer->trials[i - 1].salt.text, salt->text))
			return &writer->trials[i - 1];
	return NULL;
}

double writer_unlock_ms(const struct writer *writer, const struct label *salt)
{
	const struct trial *trial = find_trial(writer, salt, 0);

	return trial ? trial->ms : NAN;
}

int writer_opens(struct writer *writer, const struct keyslot *keyslot)
{
	CLEANUP(secret_free) struct secret key = { 0 };
	const struct trial *known = find_trial(writer, &keyslot->salt, writer->outdated_trials);
	struct trial trial = { .salt = keyslot->salt };
	int r;

	if (known)
		return known->opens;
	writer->announce(writer->context, label_printf("opening keyslot %d", keyslot->number).text,
			 &keyslot->kdf);
	r = snapshot_unlock(&writer->snapshot, keyslot, &writer->passphrase, &key, &trial.ms);
	if (r < 0 && r != -EPERM)
		return r;
	trial.opens = r == 0;
	if (writer->trial_count < ARRAY_SIZE(writer->trials))
		writer->trials[writer->trial_count++] = trial;
	if (trial.opens && keyslot->bound && !writer->volume_key.data) {
		writer->volume_key = key;
		key = (struct secret){ 0 };
	}
	return trial.opens;
}

/* An unbound keyslot opens, but not the volume, so it never counts as one of the plan's. */
static const struct keyslot *find(const struct writer *writer, const struct plan_keyslot *planned)
{
	const struct keyslot *keyslot =
		header_keyslot_with_salt(&writer->snapshot.header, &planned->salt);

	return keyslot && keyslot->bound ? keyslot : NULL;
}

static bool is_taken(const struct writer *writer, int number)
{
	return number < 0 || writer->snapshot.header.used_numbers & 1U << number;
}

static int recognise(struct writer *writer, struct plan_keyslot *planned)
{
	const struct keyslot *keyslot =
		plan_unrecorded(&writer->plan, planned, &writer->snapshot.header);
	int r = keyslot ? writer_opens(writer, keyslot) : 0;

	if (r > 0)
		planned->salt = keyslot->salt;
	else if (r == 0 && keyslot)
		notice("keyslot %d has the number and the cost of the interrupted write, but this "
		       "passphrase does\n"
		       "not open it, so it stays. If it is nobody's key, use 'cryptsetup "
		       "luksKillSlot'.",
		       keyslot->number);
	return MIN(r, 0);
}

int writer_recognise(struct writer *writer)
{
	int r = writer->plan.is_retune ? recognise(writer, &writer->plan.spare) : 0;

	return r < 0 ? r : recognise(writer, &writer->plan.new);
}

/* Brings the plan up to date with the header, before each step. */
static void revise_plan(struct writer *writer)
{
	struct plan *plan = &writer->plan;
	const struct header *header = &writer->snapshot.header;
	const struct keyslot *new = find(writer, &plan->new);

	/* The user now wants another cost than the interrupted run wrote. */
	if (new && plan->is_retune && !keyslot_same_cost(&new->kdf, &plan->new.kdf)) {
		plan->old = (struct plan_keyslot){ new->number, new->salt, new->kdf,
						   plan->old.priority };
		new = NULL;
	}
	if (new)
		return;
	*plan->new.salt.text = '\0';
	if (plan->is_retune && !find(writer, &plan->spare)) {
		*plan->spare.salt.text = '\0';
		if (is_taken(writer, plan->spare.number) && header_free_number(header, true) >= 0)
			plan->spare.number = header_free_number(header, true);
	}
	if (find(writer, &plan->old) || !is_taken(writer, plan->new.number))
		return;
	/* Somebody else's key has taken the number. */
	if (find(writer, &plan->spare) && keyslot_same_cost(&plan->spare.kdf, &plan->new.kdf)) {
		plan->new.number = plan->spare.number;
		plan->new.salt = plan->spare.salt;
		*plan->spare.salt.text = '\0';
	} else if (header_free_number(header, false) >= 0) {
		plan->new.number = header_free_number(header, false);
	}
}

static uint32_t tokens_to_bind(const struct writer *writer)
{
	const struct plan *plan = &writer->plan;
	const struct keyslot *old = find(writer, &plan->old), *spare = find(writer, &plan->spare);
	uint32_t tokens = (old ? old->tokens : 0) | (spare ? spare->tokens : 0);

	/* A recorded token that now serves other keyslots only is not the same token any more. */
	for (unsigned int i = 0; i < TOKENS_MAX; i++) {
		const struct token *token = &writer->snapshot.header.tokens[i];

		if (*token->type.text && !token->keyslots &&
		    text_equal(token->type.text, plan->bound_token_types[i].text))
			tokens |= 1U << i;
	}
	return tokens;
}

static bool lacks_attributes(const struct writer *writer, const struct keyslot *keyslot,
			     enum priority priority)
{
	return keyslot->priority != priority || (tokens_to_bind(writer) & ~keyslot->tokens);
}

static int set_one_attribute(struct writer *writer, const struct keyslot *keyslot,
			     enum priority priority)
{
	uint32_t unbound = tokens_to_bind(writer) & ~keyslot->tokens;

	if (unbound)
		return edit_bind_token(&writer->snapshot, __builtin_ctz(unbound), keyslot->number);
	return edit_set_priority(&writer->snapshot, keyslot->number, priority);
}

static int add(struct writer *writer, struct plan_keyslot *planned)
{
	const struct keyslot *written;
	int r;

	if (is_taken(writer, planned->number))
		return fail(-ENODEV,
			    "all keyslots are in use now; free one with 'cryptsetup luksKillSlot'");
	writer->announce(writer->context, label_printf("writing keyslot %d", planned->number).text,
			 &planned->kdf);
	r = edit_add_keyslot(&writer->snapshot, &writer->plan, planned, &writer->volume_key,
			     &writer->passphrase);
	if (r < 0)
		return r;
	written = header_keyslot(&writer->snapshot.header, planned->number);
	if (!written || !keyslot_same_cost(&written->kdf, &planned->kdf))
		return fail(-ENODEV,
			    "libcryptsetup did not give keyslot %d the cost that was asked",
			    planned->number);
	planned->salt = writer->just_written = written->salt;
	return 0;
}

/* Removes one of our keyslots that does not open, provided that `survivor` does. */
static int discard(struct writer *writer, const struct keyslot *dead,
		   const struct keyslot *survivor)
{
	bool just_written = text_equal(dead->salt.text, writer->just_written.text);
	int number = dead->number;
	int r = survivor ? writer_opens(writer, survivor) : just_written && !writer->plan.is_retune;

	if (r == 0)
		return fail(-EPERM,
			    "the passphrase does not open keyslot %d, so the write cannot go on",
			    number);
	if (r > 0)
		r = edit_destroy_keyslot(&writer->snapshot, number);
	if (r == 0 && just_written)
		return fail(-ENODEV,
			    "keyslot %d did not open when read back, and was removed again;\n"
			    "the device may be losing writes",
			    number);
	return r;
}

static int step_with_spare(struct writer *writer, const struct keyslot *spare)
{
	struct plan *plan = &writer->plan;
	const struct keyslot *old = find(writer, &plan->old);
	int r = writer_opens(writer, spare);

	if (r <= 0)
		return r < 0 ? r : discard(writer, spare, old);
	if (lacks_attributes(writer, spare, plan->spare.priority))
		return set_one_attribute(writer, spare, plan->spare.priority);
	return old ? edit_destroy_keyslot(&writer->snapshot, old->number) : add(writer, &plan->new);
}

static int step_with_new(struct writer *writer, const struct keyslot *new, bool *out_done)
{
	struct plan *plan = &writer->plan;
	const struct keyslot *spare = find(writer, &plan->spare);
	int r = writer_opens(writer, new);

	if (r <= 0)
		return r < 0 ? r : discard(writer, new, spare);
	if (lacks_attributes(writer, new, plan->new.priority))
		return set_one_attribute(writer, new, plan->new.priority);
	if (spare)
		return edit_destroy_keyslot(&writer->snapshot, spare->number);
	*out_done = true;
	return edit_remove_token(&writer->snapshot, plan->token);
}

static int step(struct writer *writer, bool *out_done)
{
	struct plan *plan = &writer->plan;
	const struct keyslot *spare, *new;

	revise_plan(writer);
	if (!plan_is_stored(plan, &writer->snapshot.header))
		return edit_store_plan(&writer->snapshot, plan);
	new = find(writer, &plan->new);
	spare = find(writer, &plan->spare);
	if (new)
		return step_with_new(writer, new, out_done);
	if (spare)
		return step_with_spare(writer, spare);
	return add(writer, find(writer, &plan->old) ? &plan->spare : &plan->new);
}

int writer_finish(struct writer *writer)
{
	bool done = false;

	for (int i = 0; i < STEPS_MAX; i++) {
		int r = step(writer, &done);

		if (r < 0 || done)
			return r;
	}
	return fail(-ENODEV, "the header does not keep the changes that are made to it");
}
