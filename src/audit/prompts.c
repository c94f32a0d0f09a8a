// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/prompts.h"

#include <ctype.h>

#include "keys/given.h"
#include "keys/table.h"

size_t prompts_find(const struct openers *openers, const struct opener *out[PROMPTS_MAX])
{
	size_t count = 0;

	if (openers->grub.layout && (openers->by_grub || openers->verdict == GRUB_SUSPECTED))
		out[count++] = &openers->grub;
	if (openers->host.layout)
		out[count++] = &openers->host;
	return count;
}

const struct layout *prompts_layout(const struct openers *openers)
{
	const struct keyboard *keyboard = openers->boot->keyboard;
	const struct opener *prompts[PROMPTS_MAX];
	size_t count = prompts_find(openers, prompts);

	if (!keyboard || (openers_are_in_doubt(openers) && !layout_is_us(&keyboard->own)))
		return NULL;
	FOR_EACH (prompt, prompts, count)
		if (!layout_equal((*prompt)->layout, &keyboard->own))
			return (*prompt)->layout;
	return openers->boot->named ? &keyboard->own : NULL;
}

/* The usual system is not told of what kdfcal does not know. One that sets no layout has US. */
static bool is_worth_telling(const struct layout *own, const struct layout *prompt)
{
	if (layout_is_us(own) || !*own->origin.text)
		return layout_is_known(prompt) && !layout_is_us(prompt);
	return !layout_equal(own, prompt);
}

/* Returns their count. */
static size_t find_worth_telling(const struct openers *openers,
				 const struct opener *out[PROMPTS_MAX])
{
	size_t count = prompts_find(openers, out), kept = 0;

	for (size_t i = 0; i < count; i++)
		if (is_worth_telling(&openers->boot->keyboard->own, out[i]->layout))
			out[kept++] = out[i];
	return kept;
}

static const char *name_prompt(const struct opener *opener)
{
	return opener->kind == OPENER_GRUB ? "GRUB's prompt" : "the initramfs's prompt";
}

struct line layout_describe(const struct layout *layout)
{
	if (*layout->name.text)
		return line_printf("the layout '%s'", layout->name.text);
	return line_printf(layout_is_known(layout) ? "another layout"
						   : "a layout that cannot be told");
}

struct line prompt_describe(const struct opener *opener)
{
	return line_printf("%s, which has %s", name_prompt(opener),
			   layout_describe(opener->layout).text);
}

struct line prompts_describe(const struct openers *openers)
{
	const struct opener *prompts[PROMPTS_MAX];
	size_t count = find_worth_telling(openers, prompts);
	const struct layout *own;
	struct line text = { "The system sets no keyboard layout" };

	if (!count)
		return (struct line){ "" };
	own = &openers->boot->keyboard->own;
	if (*own->origin.text)
		text = line_printf("The system's keyboard has %s (%s)", layout_describe(own).text,
				   own->origin.text);
	for (size_t i = 0; i < count; i++) {
		const struct layout *layout = prompts[i]->layout;

		line_append(&text, ", %s %s has %s", i ? "and" : "but", name_prompt(prompts[i]),
			    layout_describe(layout).text);
		if (*layout->origin.text)
			line_append(&text, " (%s)", layout->origin.text);
	}
	line_append(&text, ".");
	return text;
}

static enum typing judge_character(const struct openers *openers, int character)
{
	const struct opener *prompts[PROMPTS_MAX];
	size_t count = find_worth_telling(openers, prompts);
	enum typing worst = TYPING_SAME;

	FOR_EACH (prompt, prompts, count)
		if (layout_is_known((*prompt)->layout))
			worst = MAX(worst, spelling_of_character(&openers->boot->keyboard->own,
								 (*prompt)->layout, character));
	return worst;
}

/* Names the shorter list: that of the safe ones, or that of the others. */
static void add_kind(const struct openers *openers, const char *kind, int (*is_of_kind)(int),
		     struct line *text)
{
	struct line safe = { "" }, unsafe = { "" };

	for (int character = '!'; character <= '~'; character++) {
		bool is_safe = !judge_character(openers, character) &&
			       !judge_character(openers, toupper(character));

		if (is_of_kind(character))
			line_append(is_safe ? &safe : &unsafe, isalpha(character) ? " %c" : "%c",
				    character);
	}
	if (!*unsafe.text)
		line_append(text, "; all %s", kind);
	else if (strlen(unsafe.text) < strlen(safe.text))
		line_append(text, "; the %s except %s", kind, text_without(unsafe.text, " "));
	else if (*safe.text)
		line_append(text, "; of the %s only %s", kind, text_without(safe.text, " "));
}

struct line prompts_describe_safe(const struct openers *openers)
{
	const struct opener *prompts[PROMPTS_MAX];
	size_t count = find_worth_telling(openers, prompts);
	bool any_known = false;
	struct line text = { "Safe in both: spaces" };

	FOR_EACH (prompt, prompts, count)
		any_known |= layout_is_known((*prompt)->layout);
	if (!any_known)
		return (struct line){ "" };
	if (judge_character(openers, ' ') == TYPING_UNKNOWN)
		return line_printf("kdfcal cannot tell which keys differ: that takes libxkbcommon, "
				   "with the data of both layouts.");
	add_kind(openers, "letters", islower, &text);
	add_kind(openers, "digits", isdigit, &text);
	add_kind(openers, "signs", ispunct, &text);
	return text;
}

enum typing prompt_judge(const struct opener *opener, const struct key *key)
{
	const struct layout *own = &opener->boot->keyboard->own;
	enum typing typing;

	if (!key_may_be_typed(key))
		return TYPING_SAME;
	typing = spelling_judge(own, opener->layout, &key->given->secret);
	if (typing == TYPING_IMPOSSIBLE || !opener_prompt_takes(opener, key))
		return TYPING_IMPOSSIBLE;
	return is_worth_telling(own, opener->layout) ? typing : TYPING_SAME;
}
