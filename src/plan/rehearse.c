// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/rehearse.h"

#include "kdf/libcryptsetup.h"
#include "luks/room.h"
#include "luks/token.h"
#include "plan/guards.h"
#include "plan/volumes.h"

static void record_bindings(const struct disk *disk, const struct own_keyslots *own,
			    const struct header *header, struct journal *journal)
{
	uint32_t tokens = 0;

	FOR_EACH_KEYSLOT (keyslot, header)
		if (keyslot->number == own->keyslot || keyslot->number == own->spare)
			tokens |= keyslot->tokens & ~journal_tokens(header);
	for (unsigned int i = 0; i < TOKENS_MAX; i++) {
		const struct label *hint = &disk->journal.bound_token_types[i];

		/* A keyslot with a systemd token is never retuned. */
		if (own->lost_old && !token_type_is_systemds(hint->text))
			journal->bound_token_types[i] = *hint;
		if (tokens & 1U << i)
			journal->bound_token_types[i] = header->tokens[i].type;
	}
}

/* The spare is tried no later than the old or the new keyslot. */
static void record_replacement(const struct change *change, const struct header *header,
			       struct journal *journal)
{
	const struct own_keyslots *own = &change->own;
	const struct keyslot *reference = own_reference(own, header);
	const struct keyslot *numbered = header_keyslot(header, own->keyslot);
	const struct keyslot *spare = header_keyslot(header, own->spare);

	journal->is_retune = true;
	journal->changes_key = change->operation == OPERATION_CHANGE_KEY;
	journal->cipher = reference->cipher;
	journal->cipher_key_length = reference->kdf.cost.output_length;
	journal->old = (struct journal_keyslot){ .number = own->number, .kdf = reference->kdf };
	if (numbered && !*journal->new.salt.text)
		journal->old = journal_keyslot_of(numbered);
	journal->old.priority = own->priority;
	journal->spare.kdf = change->spare_has_old_cost ? reference->kdf : journal->new.kdf;
	journal->spare.priority = MAX(MAX(own->priority, change->priority), PRIORITY_NORMAL);
	journal->has_interim = own->interim;
	if (own->interim)
		journal->interim =
			journal_keyslot_of(header_keyslot(header, __builtin_ctz(own->interim)));
	if (!spare)
		return;
	journal->spare.number = spare->number;
	journal->spare.salt = spare->salt;
	/* One that does not open is written again, and its cost may be anybody's. */
	if (own->opened & 1U << spare->number)
		journal->spare.kdf = spare->kdf;
}

/* A new journal, which takes the place of any that the header has. */
static struct journal make_journal(const struct disk *disk, const struct change *change,
				   const struct header *header)
{
	const struct keyslot *reference = own_reference(&change->own, header);
	struct journal journal = {
		.token = __builtin_ffs((int)journal_tokens(header)) - 1,
		.marks_random = change->as_random && header->version == 2,
		.request = line_printf("%s%s", keyslot_kdf_name(&change->cost).text,
				       disk->spec->request.text),
		.new = { .number = change->own.number,
			 .kdf = change->cost,
			 .priority = change->priority },
	};

	if (reference && keyslot_same_cost(&change->cost, &reference->kdf)) {
		journal.new.kdf = reference->kdf;
		if (reference->number == change->own.keyslot && !change->ended)
			journal.new.salt = reference->salt;
	}
	if (change->operation != OPERATION_ADD_KEY) {
		record_replacement(change, header, &journal);
		record_bindings(disk, &change->own, header, &journal);
		journal.keeps_number = reference && !*journal.new.salt.text &&
				       reference->number == change->own.number &&
				       disk->boot.volume.pinned & 1U << reference->number;
	}
	return journal;
}

/* libcryptsetup puts a new keyslot last in the metadata of LUKS2. LUKS1 goes by number. */
static void add(struct header *header, const struct journal *journal, struct journal_keyslot *entry)
{
	const struct keyslot *bound = header_first_bound(header);
	struct keyslot keyslot = { .number = entry->number,
				   .bound = true,
				   .kdf = entry->kdf,
				   .salt = label_printf("rehearsed %d", entry->number),
				   .cipher = journal->cipher,
				   .priority = PRIORITY_NORMAL };
	size_t place = header->keyslot_count;

	if (bound) {
		keyslot.digest_hash = bound->digest_hash;
		keyslot.digest_iterations = bound->digest_iterations;
	}
	entry->salt = keyslot.salt;
	for (; header->version == 1 && place > 0 &&
	       header->keyslots[place - 1].number > keyslot.number;
	     place--)
		header->keyslots[place] = header->keyslots[place - 1];
	header->keyslots[place] = keyslot;
	header->keyslot_count++;
	header->used_numbers |= 1U << keyslot.number;
}

static void remove_keyslot(struct header *header, struct keyslot *keyslot)
{
	struct keyslot *end = header->keyslots + --header->keyslot_count;

	header->used_numbers &= ~(1U << keyslot->number);
	for (size_t i = 0; i < TOKENS_MAX; i++)
		header->tokens[i].keyslots &= ~(1U << keyslot->number);
	memmove(keyslot, keyslot + 1, (size_t)(end - keyslot) * sizeof(*keyslot));
}

static void take(const struct journal_step *step, const struct journal *journal,
		 struct header *header)
{
	struct keyslot *keyslot = (struct keyslot *)header_keyslot(header, step->subject->number);

	if (step->action == ACTION_REPLACE)
		remove_keyslot(header, keyslot);
	if (step->action == ACTION_ADD || step->action == ACTION_REPLACE) {
		add(header, journal, step->subject);
	} else if (step->action == ACTION_BIND) {
		keyslot->tokens |= 1U << step->token;
		header->tokens[step->token].keyslots |= 1U << keyslot->number;
	} else if (step->action == ACTION_SET_PRIORITY) {
		keyslot->priority = step->subject->priority;
	} else if (step->action == ACTION_MARK) {
		keyslot->is_marked_random = true;
	} else {
		remove_keyslot(header, keyslot);
	}
}

/* The writer removes a survivor that does not open, in place of the step that relies on it. */
static void discard_if_closed(struct journal_step *step, struct journal *journal,
			      const struct header *before, uint32_t opened)
{
	const struct keyslot *spare = steps_find(&journal->spare, before);

	if (step->fallback && spare && step->survivor->number == spare->number &&
	    !(opened & 1U << spare->number))
		*step = (struct journal_step){ .action = ACTION_REMOVE,
					       .subject = &journal->spare };
}

/* Turns `header`, which starts as a copy of `before`, into what the change leaves. */
static int take_all_steps(struct change *change, struct journal journal,
			  const struct header *before, struct header *header)
{
	struct effect *effect = &change->effect;

	*effect = (struct effect){ .writes = journal.token >= 0, .spare = -1 };
	for (int i = 0; i < STEPS_MAX; i++) {
		const struct keyslot *gone;
		struct journal_step step;
		bool replaces;
		int r = steps_next(&journal, header, &step);

		effect->number = journal.new.number;
		if (r < 0 || step.action == ACTION_FINISH)
			return r;
		discard_if_closed(&step, &journal, before, change->own.opened);
		replaces = step.action == ACTION_REPLACE;
		gone = steps_find(replaces ? &journal.old : step.subject, before);
		if ((step.action == ACTION_REMOVE || replaces) && gone) {
			effect->removed |= 1U << gone->number;
			effect->leaves_pbkdf2 |= change->own.opened & 1U << gone->number &&
						 gone->kdf.family == KDF_PBKDF2 &&
						 journal.new.kdf.family != KDF_PBKDF2;
		}
		effect->derives |=
			replaces || (step.action == ACTION_ADD && step.subject == &journal.new);
		if (effect->derives && journal.is_retune)
			effect->spare = journal.spare.number;
		if (step.action == ACTION_ADD || (replaces && header->version == 2))
			effect->extra_keyslots =
				MAX(effect->extra_keyslots,
				    (int)header->keyslot_count + 1 - (int)before->keyslot_count);
		effect->writes = true;
		take(&step, &journal, header);
	}
	return fail(-ENOSYS, "the steps of the write do not come to an end");
}

/* A removal is one step, so it has no journal. */
static void take_removal(const struct disk *disk, struct change *change, struct header *header)
{
	const struct keyslot *keyslot = header_keyslot(header, disk->consent.keyslot);

	change->effect = (struct effect){ .writes = true, .spare = -1, .number = -1 };
	if (!keyslot)
		return;
	change->effect.removed = 1U << keyslot->number;
	remove_keyslot(header, (struct keyslot *)keyslot);
}

/* Whether the library, the header and the backup's place allow it, if there is a device. */
static int check_possible(const struct disk *disk, const struct change *change,
			  const struct header *before, const struct journal *journal)
{
	const struct keyslot_cost *cost = &journal->new.kdf;
	const struct volume *volume = &disk->volume;
	/* A conversion or a finished write that is still to come changes the room. */
	bool has_same_room = volume_header(volume)->version == before->version &&
			     volume_header(volume)->keyslot_count == before->keyslot_count;
	int r = 0;

	if (!volume->snapshot.context)
		return 0;
	if (change->effect.derives)
		r = libcryptsetup_check_cost(keyslot_type_name(cost->family), cost->hash.text,
					     &cost->cost);
	if (r == 0 && change->effect.extra_keyslots && has_same_room)
		r = room_check(&volume->device, journal, change->effect.extra_keyslots);
	if (r == 0 && change->effect.writes && *disk->backup.text && !disk->has_backup)
		r = disk_check_backup(disk);
	return r;
}

int rehearse(const struct disk *disk, struct change *change, struct header *header,
	     struct journal *out_journal, struct question *out_question)
{
	/* The copy shares the metadata, which no step changes. */
	struct header after = *header;
	int r = 0;

	if (change->operation == OPERATION_REMOVE_KEY) {
		*out_journal = (struct journal){ .token = -1 };
		take_removal(disk, change, &after);
	} else {
		*out_journal = make_journal(disk, change, header);
		r = take_all_steps(change, *out_journal, header, &after);
	}
	if (r < 0)
		return r;
	if (out_journal->token >= 0)
		after.tokens[out_journal->token] = (struct token){ 0 };
	r = guard_change(disk, change, header, &after, out_question);
	if (r == 0)
		r = check_possible(disk, change, header, out_journal);
	if (r == 0)
		*header = after;
	return r;
}
