// SPDX-License-Identifier: GPL-2.0-or-later
/* From the options of the writing commands, and the user's answers, to their spec and consent. */
#include <inttypes.h>

#include "base/message.h"
#include "cli/commands.h"
#include "cli/prompt.h"
#include "cli/specs.h"
#include "commands/writes.h"
#include "luks/key_file.h"
#include "luks/random_key.h"

/* The options that decide the cost and the keyslot, as a journal of version 1 spells them. */
static struct line describe_request(const struct options *options)
{
	const struct {
		const char *name;
		uint64_t value;
		bool is_absent;
	} parts[] = {
		{ "memory_kib",
		  list_first(&options->memory_kib, list_first(&options->m_cost, UNSET)), false },
		{ "target_ms", list_first(&options->target_ms, UNSET), false },
		{ "t_cost", list_first(&options->t_cost, UNSET), false },
		{ "threads", list_first(&options->threads, UNSET), false },
		{ "min_memory_kib", options->min_memory_kib, false },
		{ "unlock_memory_kib", options->unlock_memory_kib, false },
		{ "round", options->rounding, false },
		{ "unlocker", options->opener, false },
		{ "slowdown_percent", (uint64_t)(100 * options->slowdown), !options->slowdown },
		{ "profiles", options->profiles.count, !options->profiles.count },
		{ "priority", options->priority, false },
		{ "allow_weak", 1, !options->allow_weak },
		{ "auto_memory", 1, !options->auto_memory },
		{ "random_key", 1, !options->random_key },
		{ "new_keyslot", options->new_key_slot, false },
	};
	struct line text = { "" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i].value != UNSET && !parts[i].is_absent)
			line_append(&text, " %s=%" PRIu64, parts[i].name, parts[i].value);
	return text;
}

static int read_passphrase(const void *context, enum passphrase_kind kind, struct given_key *out)
{
	const struct options *options = context;
	const struct key_source *source =
		kind == PASSPHRASE_NEW ? &options->new_key : &options->key;
	const char *device = options->operand_count == 1 ? options->operands[0] : "these volumes";
	struct line prompt;
	int r;

	if (!options->operand_count)
		device = "this system's volumes";
	prompt = line_printf("Enter passphrase for %s: ", device);
	if (kind == PASSPHRASE_PIN)
		prompt = line_printf("Enter the token's PIN: ");
	if (options->command->bit == CHANGE_KEY)
		prompt = line_printf("Enter the old passphrase for %s: ", device);
	if (options->command->bit == REMOVE_KEY)
		prompt = line_printf("Enter a remaining passphrase for %s: ", device);
	if (kind == PASSPHRASE_NEW)
		prompt = line_printf("Enter new passphrase: ");
	out->path = source->path;
	out->was_typed = prompt_is_typed(source);
	r = prompt_passphrase(source, prompt.text, kind == PASSPHRASE_NEW, &out->secret);
	if (r == 0 && kind == PASSPHRASE_NEW && key_line_end_length(&out->secret) &&
	    random_key_doubt(&out->secret))
		notice("the new key ends in a newline or a carriage return, which is part of "
		       "it. It does not open when it is typed.");
	if (kind == PASSPHRASE_ONLY || kind == PASSPHRASE_NEW)
		prompt_restore_echo();
	return r;
}

/* An empty line or the end of the input says that there are no more. */
static bool next_passphrase(const char *prompt, struct given_key *out)
{
	const struct key_source source = { NULL, UNSET, UNSET };

	out->was_typed = prompt_is_typed(&source);
	return prompt_passphrase(&source, prompt, false, &out->secret) == 0 &&
	       out->secret.length > 0;
}

static int ask(const struct question *question, struct consent *consent)
{
	int r;

	if (*question->preface.text)
		notice("%s", question->preface.text);
	r = prompt_ask(question->text.text);
	if (r < 0)
		return r;
	if (question->kind == QUESTION_GRUB) {
		consent->opener =
			(struct opener_claim){ CLAIM_BY_ANSWER, r ? OPENER_GRUB : OPENER_HOST };
	} else if (question->kind == QUESTION_FIRST) {
		consent->longer_wait = !r;
		consent->has_priority = r;
		consent->priority = PRIORITY_PREFER;
	}
	return r;
}

static int number_or_none(uint64_t value)
{
	return value == UNSET ? -1 : (int)value;
}

/* The first that was given, or NULL. */
static const char *option_for_one_volume(const struct options *options)
{
	if (options->header)
		return "--header";
	if (options->key_slot != UNSET)
		return "--key-slot";
	if (options->backup_file)
		return "--header-backup-file";
	if (options->format->for_programs)
		return "--format";
	return NULL;
}

static struct write_spec make_spec(const struct options *options, const struct system *system)
{
	return (struct write_spec){
		.operands = { options->operands, options->operand_count },
		.header = options->header,
		.timing = specs_timing(options, system),
		.consent = { .opener = specs_claim(options),
			     .weak = options->allow_weak,
			     .unknown_boot = options->allow_unknown_boot,
			     .has_priority = options->priority != UNSET,
			     .priority =
				     (enum priority)value_or(options->priority, PRIORITY_NORMAL),
			     .keyslot = number_or_none(options->key_slot),
			     .attended = !options->batch_mode && isatty(STDIN_FILENO) },
		.dialog = { read_passphrase, options, next_passphrase, prompt_restore_echo, ask,
			    prompt_confirm },
		.format = options->format,
		.dry_run = options->dry_run,
		.request = describe_request(options),
		.backup_file = options->backup_file,
		.backup_directory = options->backup_directory,
		.new_keyslot = number_or_none(options->new_key_slot),
		.token = number_or_none(options->token_id),
		.volume_key_path = options->volume_key_file,
		.new_key_is_typed = prompt_is_typed(&options->new_key),
		.is_for_one_volume = option_for_one_volume(options) != NULL,
		.key_files = options->key_files,
		.key_offset = value_or(options->key.offset, 0),
		.key_size = value_or(options->key.size, 0),
	};
}

static int run(const struct options *options, const struct write_command *command)
{
	CLEANUP(system_free) struct system system = { 0 };
	struct write_spec spec = make_spec(options, &system);
	const char *option = option_for_one_volume(options);
	int r;

	if (option && options->operand_count != 1)
		return fail(-EINVAL, "%s needs exactly one device",
			    text_equal(option, "--format") ? "a format for programs" : option);
	r = specs_read_boot(options, &system);
	if (r == 0)
		r = specs_goal(options, &system, &spec.goal);
	if (r < 0)
		return r;
	if (options->command->bit == UPGRADE)
		spec.request = line_printf(" upgrade");
	if (options->key_files.count && !spec.consent.attended)
		spec.dialog.next_passphrase = NULL;
	r = driver_run(command, &spec);
	prompt_restore_echo();
	return r;
}

static int run_one(const struct options *options, const struct write_command *command,
		   const struct key_source *key, const char *key_option)
{
	if (options->random_key &&
	    (options->kdf || options->memory_kib.count || options->auto_memory ||
	     options->m_cost.count || options->min_memory_kib != UNSET ||
	     options->target_ms.count || options->t_cost.count || options->threads.count ||
	     options->policy))
		return fail(-EINVAL, "--random-key sets the least cost, so it takes no other");
	if (options->random_key && (!key->path || prompt_is_typed(key)))
		return fail_without(
			key_option, -EINVAL,
			"--random-key is for a key file, and not for a typed key; use %s",
			key_option);
	return run(options, command);
}

int run_retune(const struct options *options)
{
	return run_one(options, &command_retune, &options->key, "--key-file");
}

int run_change_key(const struct options *options)
{
	if (options->backup_file && options->backup_directory)
		return fail(-EINVAL,
			    "give --header-backup-file or --header-backup-dir, and not both");
	return run_one(options, &command_change_key, &options->new_key, "--new-keyfile");
}

int run_add_key(const struct options *options)
{
	bool has_token = options->token_id != UNSET, has_volume_key = options->volume_key_file;

	if (has_token + has_volume_key + (options->key.path || options->key_slot != UNSET) > 1)
		return fail(-EINVAL, "one key is enough: give --token-id, --volume-key-file, or a "
				     "passphrase with --key-file or --key-slot. The new keyslot is "
				     "named by --new-key-slot.");
	if (options->key_slot != UNSET && options->new_key_slot == UNSET)
		return fail_without("--new-key-slot", -EINVAL,
				    "--key-slot names the existing keyslot here, while cryptsetup "
				    "would take it for the new one. Use --new-key-slot for the "
				    "new one, alone or with --key-slot.");
	return run_one(options, &command_add_key, &options->new_key, "--new-keyfile");
}

int run_remove_key(const struct options *options)
{
	if (options->key_slot == UNSET)
		return fail_without("--key-slot", -EINVAL,
				    "remove-key needs --key-slot, for the keyslot that is to go. "
				    "'kdfcal audit' lists them.");
	return run(options, &command_remove_key);
}

int run_upgrade(const struct options *options)
{
	if (options->total_target_ms != UNSET &&
	    (options->target_ms.count || options->t_cost.count))
		return fail(-EINVAL,
			    "--total-target sets the time, so it takes no --target or --t-cost");
	for (size_t i = 0; i < options->key_files.count; i++)
		if (prompt_is_typed(&(struct key_source){ .path = options->key_files.items[i] }))
			return fail(
				-EINVAL,
				"at a terminal, leave out --key-file -; passphrases are asked for");
	if (!options->key_files.count &&
	    (options->key.offset != UNSET || options->key.size != UNSET))
		return fail_without("--key-file", -EINVAL,
				    "--keyfile-offset and --keyfile-size need a --key-file");
	return run(options, &command_upgrade);
}
