// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/typing.h"

#include "base/message.h"
#include "plan/unlock.h"
#include "plan/volumes.h"

static int try_spelling(struct disk *disk, struct key *key, const struct layout *from,
			const struct layout *to)
{
	uint32_t numbers = UINT32_MAX;
	struct key *spelling;
	int r = keys_add_spelling(&disk->keys, key, from, to, &spelling);

	if (r <= 0)
		return r;
	/* A keyslot has one key. */
	FOR_EACH_KEY (other, &disk->keys)
		numbers &= ~other->opens;
	r = disk_open(disk);
	if (r < 0)
		return r;
	return keys_try_on(&disk->keys, &disk->volume, spelling, numbers);
}

/* The user may have given either spelling, and may keep both on any volume of the system. */
int typing_try_spellings(struct disk *disk, struct key *key)
{
	const struct keyboard *keyboard = disk->boot.keyboard;
	const struct opener *prompts[PROMPTS_MAX];
	int r = 0;

	FOR_EACH_DISK (any, disk->plan) {
		size_t count = key_may_be_typed(key) ? prompts_find(&any->openers, prompts) : 0;

		FOR_EACH (prompt, prompts, count) {
			const struct layout *own = &keyboard->own, *other = (*prompt)->layout;

			if (r == 0 && !layout_equal(own, other))
				r = try_spelling(disk, key, own, other)
					    ?: try_spelling(disk, key, other, own);
		}
	}
	return r;
}

static bool opens_any(const struct disk *disk, const struct opener *opener, uint32_t numbers)
{
	CLEANUP(audited_device_free) struct audited_device device = { .openers = disk->openers };

	audit_survey(&disk->found, opener, &device);
	FOR_EACH_AUDITED (audited, &device)
		if (numbers & 1U << audited->keyslot.number && audit_opens(audited))
			return true;
	return false;
}

/* The prompt's spelling of the key opens the volume, or the key is itself such a spelling. */
static bool is_one_of_a_pair(const struct disk *disk, const struct opener *opener,
			     const struct key *key)
{
	FOR_EACH (spelling, key->spellings, key->spelling_count) {
		if (!spelling->key->opens || spelling->key->given == disk->plan->old_key)
			continue;
		if (spelling->from == opener->layout ||
		    (spelling->to == opener->layout &&
		     opens_any(disk, opener, spelling->key->opens)))
			return true;
	}
	return false;
}

enum typing typing_judge(const struct disk *disk, const struct key *key,
			 const struct opener **out_opener)
{
	const struct opener *prompts[PROMPTS_MAX];
	size_t count = prompts_find(&disk->openers, prompts);
	enum typing worst = TYPING_SAME;

	FOR_EACH (prompt, prompts, count) {
		enum typing typing = prompt_judge(*prompt, key);

		if (typing <= worst ||
		    (typing == TYPING_MOVED && is_one_of_a_pair(disk, *prompt, key)))
			continue;
		worst = typing;
		*out_opener = *prompt;
	}
	return worst;
}

struct line typing_describe(const struct disk *disk, const struct key *key)
{
	const char *which = disk_removes(disk) ? "remaining" : "new";
	const struct opener *opener = NULL;

	switch (typing_judge(disk, key, &opener)) {
	case TYPING_IMPOSSIBLE:
		return line_printf(
			"Warning: the %s passphrase cannot be typed at %s, and so does not open "
			"the volume there.",
			which, prompt_describe(opener).text);
	case TYPING_MOVED:
		return line_printf("Warning: the %s passphrase is typed differently at %s. Some of "
				   "its characters lie elsewhere in it, so the keystrokes that "
				   "give it here will not open the volume.",
				   which, prompt_describe(opener).text);
	case TYPING_UNKNOWN:
		return line_printf(
			"It is not known whether the %s passphrase is typed differently at %s.",
			which, prompt_describe(opener).text);
	default:
		return (struct line){ "" };
	}
}

static void tell_what_is_safe(const struct plan *plan)
{
	struct line last = { "" };

	FOR_EACH_DISK (disk, plan) {
		struct line text = { "" };

		if (disk_is_usable(disk))
			text = text_join(prompts_describe(&disk->openers).text, " ",
					 prompts_describe_safe(&disk->openers).text);
		if (!*text.text || text_equal(text.text, last.text))
			continue;
		notice("%s", text.text);
		last = text;
	}
}

/* Leaves a sentence in `out_harm` if there is something to ask about. */
static int examine(struct disk *disk, const struct given_key *given, struct line *out_harm)
{
	struct key *key = keys_add(&disk->keys, given, NULL);
	const struct opener *opener;
	enum typing typing;
	int r = key ? 0 : -ENOMEM;

	if (r == 0 && typing_judge(disk, key, &opener) == TYPING_MOVED)
		r = typing_try_spellings(disk, key);
	if (r < 0)
		return r;
	typing = typing_judge(disk, key, &opener);
	/* Where the old key ends, the guard has the word on a key that cannot be typed. */
	if (typing == TYPING_MOVED || (typing == TYPING_IMPOSSIBLE && !disk->plan->old_key))
		*out_harm = typing_describe(disk, key);
	return 0;
}

int typing_ask_for_new(struct plan *plan, const struct given_key **out)
{
	const struct write_spec *spec = plan->spec;

	if (spec->new_key_is_typed)
		tell_what_is_safe(plan);
	while (plan->given_count < GIVEN_KEYS_MAX) {
		struct question question = { QUESTION_KEEP, .text = { "Keep this passphrase?" } };
		struct consent unchanged = spec->consent;
		int r = unlock_ask(plan, PASSPHRASE_NEW, out);

		FOR_EACH_DISK (disk, plan)
			if (r == 0 && disk_is_usable(disk))
				r = examine(disk, *out, &question.preface);
		if (r < 0 || !*question.preface.text || !typing_is_discussed(spec))
			return r;
		line_append(&question.preface, " Answer no to choose another.");
		r = spec->dialog.ask(&question, &unchanged);
		if (r != 0)
			return MIN(r, 0);
	}
	return fail(-ECANCELED, "no passphrase was kept; nothing was changed");
}
