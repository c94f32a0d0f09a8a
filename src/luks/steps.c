// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/steps.h"

#define NO_ROLE ROLES
#define OLD (1U << ROLE_OLD)
#define SPARE (1U << ROLE_SPARE)
#define NEW (1U << ROLE_NEW)

/*
 * A journal's state is the set of its keyslots that exist. A retune goes through the rows in order,
 * and an added key through the last two. The old and the new keyslot never exist together.
 */
static const struct state {
	unsigned int keyslots;
	enum role survivor, fallback;
	enum action action;
	enum role subject;
} states[] = {
	/* clang-format off */
	/* Exist        Must open   Or else     Then            */
	{ OLD,          NO_ROLE,    NO_ROLE,    ACTION_ADD,     ROLE_SPARE },
	{ OLD | SPARE,  ROLE_SPARE, ROLE_OLD,   ACTION_REMOVE,  ROLE_OLD },
	{ SPARE,        ROLE_SPARE, NO_ROLE,    ACTION_ADD,     ROLE_NEW },
	{ SPARE | NEW,  ROLE_NEW,   ROLE_SPARE, ACTION_REMOVE,  ROLE_SPARE },
	{ NEW,          ROLE_NEW,   NO_ROLE,    ACTION_FINISH,  ROLE_NEW },
	{ 0,            NO_ROLE,    NO_ROLE,    ACTION_ADD,     ROLE_NEW },
	/* clang-format on */
};

/* NULL if no write passes through such a state. */
static const struct state *state_of(const struct keyslot *const keyslots[ROLES])
{
	unsigned int existing = 0;

	for (enum role role = 0; role < ROLES; role++)
		if (keyslots[role])
			existing |= 1U << role;
	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		if (states[i].keyslots == existing)
			return &states[i];
	return NULL;
}

const struct keyslot *steps_find(const struct journal_keyslot *entry, const struct header *header)
{
	const struct keyslot *keyslot = header_keyslot(header, entry->number);

	/* An unbound keyslot may open, but its key is not the volume's. */
	if (keyslot && keyslot->bound && keyslot_is(keyslot, entry->number, &entry->salt))
		return keyslot;
	return NULL;
}

static void renumber(struct journal *journal, const struct header *header)
{
	const struct keyslot *spare = steps_find(&journal->spare, header);

	if (steps_find(&journal->new, header))
		return;
	*journal->new.salt.text = '\0';
	if (journal->is_retune && !spare) {
		*journal->spare.salt.text = '\0';
		/* cryptsetup gives others the lowest free number, so the highest stays ours. */
		journal->spare.number = header_free_number(header, true);
	}
	if (steps_find(&journal->old, header) || !header_is_taken(header, journal->new.number))
		return;
	/* Another key has taken the number. A spare with the right cost can stay for good. */
	if (spare && keyslot_same_cost(&spare->kdf, &journal->new.kdf)) {
		journal->new.number = spare->number;
		journal->new.salt = spare->salt;
		*journal->spare.salt.text = '\0';
	} else {
		journal->new.number = header_free_number(header, false);
	}
}

static uint32_t tokens_to_bind(const struct journal *journal, const struct header *header,
			       const struct keyslot *const keyslots[ROLES])
{
	uint32_t tokens = 0;

	for (enum role role = 0; role < ROLES; role++)
		if (keyslots[role])
			tokens |= keyslots[role]->tokens;
	/* A recorded token that has come to serve other keyslots is somebody else's now. */
	for (unsigned int i = 0; i < TOKENS_MAX; i++) {
		const struct token *token = &header->tokens[i];

		if (*token->type.text && !token->keyslots &&
		    text_equal(token->type.text, journal->bound_token_types[i].text))
			tokens |= 1U << i;
	}
	return tokens & ~journal_tokens(header);
}

int steps_next(struct journal *journal, const struct header *header, struct journal_step *out)
{
	struct journal_keyslot *entry[ROLES] = { &journal->old, &journal->spare, &journal->new };
	const struct keyslot *keyslots[ROLES + 1] = { 0 }, *survivor;
	const struct state *state;
	uint32_t unbound;

	renumber(journal, header);
	for (enum role role = 0; role < ROLES; role++)
		keyslots[role] = steps_find(entry[role], header);
	state = state_of(keyslots);
	if (!state)
		return fail(-ENOSYS, "the journal has both its old and its new keyslot");
	survivor = keyslots[state->survivor];
	*out = (struct journal_step){ .action = state->action,
				      .subject = entry[state->subject],
				      .survivor = survivor,
				      .fallback = keyslots[state->fallback],
				      .can_wait = !journal->is_retune || keyslots[ROLE_OLD] };

	/* A keyslot gets its tokens and its priority before anything relies on it. */
	unbound = survivor ? tokens_to_bind(journal, header, keyslots) & ~survivor->tokens : 0;
	if (unbound) {
		out->action = ACTION_BIND;
		out->subject = entry[state->survivor];
		out->token = __builtin_ctz(unbound);
	} else if (survivor && survivor->priority != entry[state->survivor]->priority) {
		out->action = ACTION_SET_PRIORITY;
		out->subject = entry[state->survivor];
	}
	if (out->action == ACTION_FINISH && journal->marks_random && survivor &&
	    !survivor->is_marked_random)
		out->action = ACTION_MARK;
	if (out->action == ACTION_ADD && out->subject->number < 0)
		return fail(-ENODEV,
			    "there is no room for a %s keyslot: all %d keyslots are in use. Remove "
			    "an unused one with 'kdfcal remove-key'",
			    out->subject == &journal->spare ? "spare" : "new",
			    header_number_count(header));
	return 0;
}

static const struct keyslot *find_unrecorded(const struct journal_keyslot *entry,
					     const struct header *header)
{
	const struct keyslot *keyslot = header_keyslot(header, entry->number);

	if (keyslot && !*entry->salt.text && keyslot->bound && !keyslot->tokens &&
	    keyslot_same_cost(&keyslot->kdf, &entry->kdf))
		return keyslot;
	return NULL;
}

/* A spare gets the highest free number and people's keys the lowest, so this tells them apart. */
static bool lies_where_spares_do(const struct header *header, int number)
{
	uint32_t unused = header_unused_numbers(header), below = (1U << number) - 1;

	return __builtin_popcount(unused & ~below) <= __builtin_popcount(unused & below);
}

bool steps_locate(const struct journal *journal, const struct header *header,
		  const struct keyslot *out[ROLES])
{
	const struct keyslot *old = steps_find(&journal->old, header);
	const struct keyslot *spare = steps_find(&journal->spare, header);
	const struct keyslot *new = steps_find(&journal->new, header);

	/* The spare is written before the new keyslot, and that only once the old one is gone. */
	if (!spare && journal->is_retune && !*journal->new.salt.text)
		spare = find_unrecorded(&journal->spare, header);
	if (!new && !old)
		new = find_unrecorded(&journal->new, header);
	out[ROLE_OLD] = old;
	out[ROLE_SPARE] = spare;
	out[ROLE_NEW] = new;
	if (journal->token >= 0 && (old || spare || new) && state_of(out) &&
	    (!spare ||
	     (lies_where_spares_do(header, spare->number) && spare != old && spare != new)))
		return true;
	out[ROLE_OLD] = out[ROLE_SPARE] = out[ROLE_NEW] = NULL;
	return false;
}
