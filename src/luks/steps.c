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

	for (enum role role = 0; role <= ROLE_NEW; role++)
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

	for (enum role role = 0; role <= ROLE_NEW; role++)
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

/* On LUKS2 the library writes the new keyslot at the lowest free number, and then swaps the two. */
static int replace_old(struct journal *journal, const struct header *header,
		       struct journal_step *step)
{
	step->action = ACTION_REPLACE;
	step->subject = &journal->new;
	if (header->version == 1)
		return 0;
	journal->has_interim = true;
	journal->interim = (struct journal_keyslot){ header_free_number(header, false),
						     .kdf = journal->new.kdf };
	if (journal->interim.number < 0)
		return fail(-ENODEV,
			    "under key-slot=%d a write needs two free keyslots. Remove an unused "
			    "one with 'kdfcal remove-key'",
			    journal->old.number);
	return 0;
}

int steps_next(struct journal *journal, const struct header *header, struct journal_step *out)
{
	const struct keyslot *keyslots[ROLES + 1] = { 0 }, *survivor;
	const struct state *state;
	uint32_t unbound;

	renumber(journal, header);
	for (enum role role = 0; role < ROLES; role++)
		keyslots[role] = steps_find(steps_entry(journal, role), header);
	state = state_of(keyslots);
	if (!state)
		return fail(-ENOSYS, "the journal has both its old and its new keyslot");
	survivor = keyslots[state->survivor];
	*out = (struct journal_step){ .action = state->action,
				      .subject = steps_entry(journal, state->subject),
				      .survivor = survivor,
				      .fallback = keyslots[state->fallback],
				      .can_wait = !journal->is_retune || keyslots[ROLE_OLD] };

	/* A keyslot gets its tokens and its priority before anything relies on it. */
	unbound = survivor ? tokens_to_bind(journal, header, keyslots) & ~survivor->tokens : 0;
	if (unbound) {
		out->action = ACTION_BIND;
		out->subject = steps_entry(journal, state->survivor);
		out->token = __builtin_ctz(unbound);
	} else if (survivor &&
		   survivor->priority != steps_entry(journal, state->survivor)->priority) {
		out->action = ACTION_SET_PRIORITY;
		out->subject = steps_entry(journal, state->survivor);
	} else if (survivor && keyslots[ROLE_INTERIM]) {
		out->action = ACTION_REMOVE;
		out->subject = &journal->interim;
	} else if (state->subject == ROLE_OLD && journal->keeps_number) {
		return replace_old(journal, header, out);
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

/* It can have no token that the keyslot before it lacks. That one may be NULL. */
static const struct keyslot *find_unrecorded(const struct journal_keyslot *entry,
					     const struct header *header,
					     const struct keyslot *before)
{
	const struct keyslot *keyslot = header_keyslot(header, entry->number);

	if (keyslot && !*entry->salt.text && keyslot->bound &&
	    !(keyslot->tokens & ~(before ? before->tokens : 0)) &&
	    keyslot_same_cost(&keyslot->kdf, &entry->kdf))
		return keyslot;
	return NULL;
}

/*
 * A spare gets the highest free number and people's keys the lowest, so this tells them apart. The
 * old keyslot's number was not free then.
 */
static bool lies_where_spares_do(const struct journal *journal, const struct header *header,
				 int number)
{
	uint32_t unused = header_unused_numbers(header) & ~(1U << journal->old.number);
	uint32_t below = (1U << number) - 1;

	return __builtin_popcount(unused & ~below) <= __builtin_popcount(unused & below);
}

bool steps_locate(const struct journal *journal, const struct header *header,
		  const struct keyslot *out[ROLES])
{
	const struct keyslot *old = steps_find(&journal->old, header);
	const struct keyslot *spare = steps_find(&journal->spare, header);
	const struct keyslot *new = steps_find(&journal->new, header);
	const struct keyslot *interim = NULL;

	/* The spare is written before the new keyslot, and that only once the old one is gone. */
	if (!spare && journal->is_retune && !*journal->new.salt.text)
		spare = find_unrecorded(&journal->spare, header, NULL);
	if (!new && !old)
		new = find_unrecorded(&journal->new, header, journal->has_interim ? spare : NULL);
	if (journal->has_interim)
		interim = steps_find(&journal->interim, header)
				  ?: find_unrecorded(&journal->interim, header, old);
	if (interim == old || interim == spare || interim == new)
		interim = NULL;
	out[ROLE_OLD] = old;
	out[ROLE_SPARE] = spare;
	out[ROLE_NEW] = new;
	out[ROLE_INTERIM] = interim;
	if (journal->token >= 0 && (old || spare || new) && state_of(out) &&
	    (!spare || (lies_where_spares_do(journal, header, spare->number) && spare != old &&
			spare != new)))
		return true;
	for (enum role role = 0; role < ROLES; role++)
		out[role] = NULL;
	return false;
}

uint32_t steps_pending(const struct journal *journal, const struct header *header)
{
	const struct keyslot *found[ROLES];
	uint32_t numbers = 0;

	steps_locate(journal, header, found);
	for (enum role role = 0; journal->is_retune && role < ROLES; role++)
		if (found[role])
			numbers |= 1U << found[role]->number;
	return numbers;
}
