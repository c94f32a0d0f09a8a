// SPDX-License-Identifier: GPL-2.0-or-later
/* Whatever a journal says, the write that follows is the one that the command asks for. */
#include "fuzz.h"

#include "paper.h"
#include "report/notes.h"

enum presence {
	ABSENT,
	OPENS,
	DEAD,
	PRESENCES,
};

/* Keyslots 0 and 31 are the passphrase's, or what is left of them. Keyslot 1 is another's. */
static void make_volume(struct paper *paper, unsigned int state, json_object *token)
{
	enum presence numbered = state % PRESENCES, spare = state / PRESENCES;

	paper_init(paper, 4096);
	paper_add(paper, 1, paper_argon2(32, 4), false);
	if (spare != ABSENT)
		paper_add(paper, 31, paper_argon2(64, 4), spare == OPENS);
	if (numbered != ABSENT)
		paper_add(paper, 0, paper_argon2(64, 4), numbered == OPENS);
	paper->disk->found.tokens[0].type = label_printf(JOURNAL_TOKEN_TYPE);
	paper->disk->found.tokens[1].type = label_printf("example");
	paper->disk->found.metadata = json_object_new_object();
	json_object_object_add(json_set_object(paper->disk->found.metadata, "tokens"), "0",
			       json_object_get(token));
}

static void check_outcome(const struct paper *paper, const struct keyslot_cost *cost)
{
	const struct effect *effect = &paper->change->effect;
	const struct journal *journal = &paper->journal;
	const struct audited_keyslot *own = audit_keyslot(&paper->disk->after, effect->number);
	const struct keyslot *other = header_keyslot(&paper->after, 1);
	CLEANUP(free_pointer) char *notes = NULL;
	size_t length;
	FILE *out = open_memstream(&notes, &length);

	notes_write(out, paper->disk, BY_KEYSLOT);
	fclose(out);
	require(keyslot_same_cost(&own->keyslot.kdf, cost) && audit_opens(own));
	require(other && text_equal(other->salt.text, "salt 1") && !other->tokens);
	require(!*paper->after.tokens[0].type.text);
	if (!journal->is_retune) {
		require(!*journal->cipher.text && !effect->removed);
		return;
	}
	require(text_equal(journal->cipher.text, PAPER_CIPHER) && journal->cipher_key_length == 64);
	require(text_equal(journal->spare.kdf.hash.text, "sha512"));
	require(journal->spare.kdf.cost.memory_kib >= 64 * KIB_PER_MIB);
	for (int number = 0; number < KEYSLOTS_MAX; number++)
		if (effect->removed & ~paper->opens & 1U << number)
			require(strstr(notes, label_printf("not open keyslot %d.", number).text));
}

void fuzz_plan(const uint8_t *bytes, size_t length)
{
	CLEANUP(free_pointer) char *text = strndup((const char *)bytes, length);
	CLEANUP(json_release) json_object *token = json_tokener_parse(text);
	const struct keyslot_cost cost = paper_argon2(128, 9);
	const struct consent consent = CONSENT(.longer_wait = true);

	for (unsigned int state = 0; state < PRESENCES * PRESENCES; state++) {
		CLEANUP(paper_free) struct paper paper;
		struct disk *disk;

		make_volume(&paper, state, token);
		disk = paper.disk;
		if (journal_read(&disk->found, &disk->journal) < 0)
			return;
		if (paper_write(&paper, OPERATION_RETUNE, cost, consent) == 0)
			check_outcome(&paper, &cost);
		require(paper_write(&paper, OPERATION_ADD_KEY, cost, consent) == 0);
		check_outcome(&paper, &cost);

		/* What kdfcal stores, it reads back. */
		json_object_object_add(json_get(disk->found.metadata, "tokens", json_type_object),
				       "0", journal_to_json(&disk->journal));
		require(journal_is_stored(&disk->journal, &disk->found) &&
			journal_read(&disk->found, &disk->journal) == 0);
	}
}
