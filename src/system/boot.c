// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/boot.h"

#include "base/secret.h"
#include "base/units.h"
#include "kdf/libcryptsetup.h"
#include "system/crypttab.h"
#include "system/programs.h"
#include "system/understood.h"

struct verdict {
	enum grub_verdict grub;
	struct line reason;
};

#define VERDICT(grub, ...) ((struct verdict){ grub, line_printf(__VA_ARGS__) })
#define FILE_OF(origin) system_file(system, &(origin)).text

static const struct named_volume *find_in_grub(const struct system *system, const char *uuid)
{
	FOR_EACH (volume, system->grub.opens.all, system->grub.opens.count)
		if (uuid_starts_with(uuid, volume->device.value.text))
			return volume;
	return NULL;
}

static bool lies_outside(const struct place *place, const char *uuid, const char *name)
{
	return place->stack.complete && !place->stack.unmounted &&
	       !stack_has(&place->stack, uuid, name);
}

/* The file which shows that the kernel is booted from outside the volume, or NULL. */
static const struct line *find_kernel_outside(const struct system *system, const char *uuid,
					      const char *name)
{
	const struct place *boot = system->places;
	const struct grub_signs *grub = &system->grub;

	if (lies_outside(boot, uuid, name) && (*boot->kernel.text || *boot->menu.text))
		return *boot->kernel.text ? &boot->kernel : &boot->menu;
	if (*system->copies_origin.text)
		return &system->copies_origin;
	if (boot->stack.unmounted || grub->image_count)
		return NULL;
	/* Another partition counts if it has its own menu, or no boot loader looks into /boot. */
	FOR_EACH (place, system->places, PLACES)
		if (*place->kernel.text && lies_outside(place, uuid, name) &&
		    (*place->menu.text ||
		     !(*boot->menu.text || *grub->config_origin.text || grub->has_modules)))
			return &place->kernel;
	return NULL;
}

/* A GRUB in flash leaves no sign on the disk. So only the kernel's place can say no. */
static struct verdict judge_grub(const struct system *system, const char *uuid, const char *name)
{
	const struct grub_signs *grub = &system->grub;
	const struct stack *boot = &system->places->stack;
	const struct named_volume *named = find_in_grub(system, uuid);
	const struct line *any = &grub->any_volume_origin;
	const struct line *prepared = *any->text ? any : &grub->cryptodisk_origin;
	const struct line *outside = find_kernel_outside(system, uuid, name);
	bool holds_boot = stack_has(boot, uuid, name), is_elsewhere = !holds_boot && boot->complete;

	if (named && !is_elsewhere)
		return VERDICT(GRUB_OPENS, "%s names it", FILE_OF(named->origin));
	if (holds_boot && *prepared->text)
		return VERDICT(GRUB_OPENS, "/boot lies on it by %s, and %s lets GRUB open it",
			       FILE_OF(boot->origin), FILE_OF(*prepared));
	if (grub->opens_all && !is_elsewhere && system->volumes.count == 1)
		return VERDICT(GRUB_OPENS, "%s has a cryptomount for all volumes", FILE_OF(*any));
	if (named)
		return VERDICT(GRUB_SUSPECTED, "%s opens it, but /boot lies elsewhere",
			       FILE_OF(named->origin));
	if (*any->text)
		return VERDICT(GRUB_SUSPECTED, "%s opens volumes that it does not name",
			       FILE_OF(*any));
	if (outside && system->root.problem_count)
		return VERDICT(GRUB_UNKNOWN, "some of the configuration cannot be used");
	if (outside)
		return VERDICT(GRUB_DOES_NOT_OPEN, "%s %s outside it", FILE_OF(*outside),
			       outside == &system->copies_origin ? "puts the kernels" : "lies");
	if (holds_boot)
		return VERDICT(GRUB_SUSPECTED,
			       "/boot lies on it by %s, and no file says what opens it for that",
			       FILE_OF(boot->origin));
	if (*prepared->text && !grub->opens.count)
		return VERDICT(GRUB_SUSPECTED,
			       "%s prepares GRUB to open a volume, but no cryptomount says which",
			       FILE_OF(*prepared));
	if (boot->unmounted)
		return VERDICT(GRUB_UNKNOWN, "/boot is not mounted");
	return VERDICT(GRUB_UNKNOWN, "nothing shows that the kernel lies outside it");
}

struct gathering {
	struct volume_boot *boot;
	enum need need;
};

static void note_lack(struct volume_boot *boot, struct line lack)
{
	if (!*boot->not_understood.text)
		boot->not_understood = lack;
}

static bool is_for_volume(const struct gathering *gathering, const struct named_volume *line)
{
	const struct named_volume *volume = &gathering->boot->volume;

	if (line->is_default)
		return !*volume->key.path.text && !(*line->name.text && *volume->name.text);
	return *line->device.value.text || gathering->need != NEED_NONE;
}

static void add_extra(void *context, const struct named_volume *line)
{
	struct gathering *gathering = context;
	struct volume_boot *boot = gathering->boot;
	struct named_volume *volume = &boot->volume;

	if (!is_for_volume(gathering, line))
		return;
	key_files_add(&boot->keys, &line->key);
	volume->key.elsewhere |= line->key.elsewhere;
	volume->is_headless |= line->is_headless;
	volume->tries_empty |= line->tries_empty;
	if (line->keyslot >= 0 && !(volume->pinned & 1U << line->keyslot)) {
		volume->pinned |= 1U << line->keyslot;
		boot->pin_origins[line->keyslot] = &line->origin;
	}
	note_lack(boot, understood_lack_in_options(boot->system, line, volume->in_initramfs));
}

/* Whoever has the disk can try an exposed key on any volume. The others are for the initramfs. */
static void add_found_keys(const struct gathering *gathering)
{
	static struct secret nothing = { (char *)"", 0 };
	static const struct key_file empty = { .path = { "try-empty-password" },
					       .is_spelled = true,
					       .packed = &nothing,
					       .cover = COVER_NONE };
	struct volume_boot *boot = gathering->boot;

	FOR_EACH (key, boot->system->packed_keys, boot->system->packed_key_count)
		if (key->cover != COVER_UNSEEN || gathering->need != NEED_NONE)
			boot->keys.all[boot->keys.count++] = key;
	if (boot->volume.tries_empty)
		boot->keys.all[boot->keys.count++] = &empty;
}

/* Only a table's line for a volume that is known not to hold the root rules an initramfs out. */
static enum need find_need(const struct volume_boot *boot, bool holds_root)
{
	const struct stack *root = &boot->system->root_fs;
	const struct named_volume *volume = &boot->volume;

	if (holds_root)
		return NEED_SURE;
	if (volume->in_initramfs || (boot->named && !root->complete && !stack_is_encrypted(root)))
		return NEED_LIKELY;
	return volume->by_linux && !volume->of_table ? NEED_UNLIKELY : NEED_NONE;
}

static void gather(const struct identity *identity, bool holds_root, struct volume_boot *boot)
{
	const struct system *system = boot->system;
	const struct named_volume *volume = &boot->volume;
	struct gathering gathering = { boot, find_need(boot, holds_root) };

	boot->is_opened_early = gathering.need >= NEED_LIKELY;
	if (gathering.need != NEED_NONE && system->has_read_images)
		note_lack(boot, understood_lack_in_images(system, volume, gathering.need));
	locate_extras(system, identity, add_extra, &gathering);
	note_lack(boot, understood_lack_in_options(system, volume, volume->in_initramfs));
	if (boot->keys.is_past_limit)
		note_lack(boot, line_printf("it names more than %d keys for it", NAMED_KEYS_MAX));
	add_found_keys(&gathering);
}

static const struct boot_image *find_doubling_image(const struct system *system)
{
	FOR_EACH (image, system->images, system->image_count)
		for (size_t i = 0; program_at(i); i++)
			if (image->programs & 1U << i && program_at(i)->doubles_memory)
				return image;
	return NULL;
}

static bool is_opened_by_boot(const struct named_volume *volume)
{
	return volume->by_linux && !volume->noauto && named_volume_is_luks(volume);
}

/* systemd starts all unlocks together. The library of another root may be of any version. */
static size_t count_opened_at_once(const struct system *system)
{
	size_t count = 0;

	if (root_is_running(&system->root) && libcryptsetup_unlocks_take_turns())
		return 1;
	FOR_EACH (volume, system->volumes.all, system->volumes.count)
		count += is_opened_by_boot(volume);
	return count;
}

void boot_describe(const struct system *system, struct location location,
		   const struct header *header, struct volume_boot *out)
{
	const struct identity identity = { &location, header->uuid.text, header->label.text };
	struct named_volume *volume = &out->volume;
	const char *uuid = identity.uuid;
	struct verdict verdict;
	bool holds_root;

	*out = (struct volume_boot){ .location = location,
				     .system = system,
				     .keyboard = &system->keyboard };
	out->named = locate_in_system(system, &identity, volume, &out->keys);
	/* The kernel knows a volume whose header is detached only by its UUID. */
	if (!out->named && (stack_has(&system->places->stack, uuid, "") ||
			    stack_has(&system->root_fs, uuid, ""))) {
		out->named = true;
		volume->origin = line_printf("/proc/self/mountinfo");
	}
	if (out->named || system->root_was_named) {
		out->grub_build = grub_build_for(&system->grub, uuid, header->version == 1 ? 1 : 2);
		out->grub_build.origin = system_file(system, &out->grub_build.origin);
		out->kernel = system->kernel;
		out->kernel.fips_origin = system_file(system, &system->kernel.fips_origin);
		out->kernel.crashkernel_origin =
			system_file(system, &system->kernel.crashkernel_origin);
	}
	if (!out->named && system->root_was_named)
		gather(&identity, false, out);
	if (!out->named)
		return;
	verdict = judge_grub(system, uuid, volume->name.text);
	out->grub = verdict.grub;
	out->grub_reason = verdict.reason;
	out->grub_reads_keys = system->grub.reads_keys;
	holds_root = stack_has(&system->root_fs, uuid, volume->name.text) ||
		     stack_has(&system->usr, uuid, volume->name.text);
	volume->in_initramfs |= holds_root;
	volume->by_linux |= volume->in_initramfs;
	gather(&identity, holds_root, out);
	volume->origin = system_file(system, &volume->origin);
	if (is_opened_by_boot(volume))
		out->opened_at_once = count_opened_at_once(system);
	if (volume->in_initramfs)
		out->doubles_memory = find_doubling_image(system);
	out->by_kdump =
		*out->kernel.crashkernel_origin.text && volume->in_initramfs && !volume->keeps_key;
}

static bool just_asks(const struct named_volume *volume)
{
	return !*volume->key.path.text && !*volume->header.text && !volume->is_headless &&
	       volume->keyslot < 0;
}

static struct line linux_fact(const struct volume_boot *boot)
{
	const struct named_volume *volume = &boot->volume;
	struct line fact = { "Linux opens it" };

	if (volume->in_initramfs)
		fact = line_printf("The initramfs opens it");
	else if (volume->noauto)
		fact = line_printf("On request, Linux opens it");
	if (*volume->name.text)
		line_append(&fact, " as %s", volume->name.text);
	if (*volume->key.path.text)
		line_append(&fact, ", with %s %s",
			    volume->key.elsewhere ? "a key from" : "the key file",
			    volume->key.path.text);
	if (*volume->header.text)
		line_append(&fact, ", with the header %s", volume->header.text);
	if (volume->is_headless)
		line_append(&fact, ", without asking for a passphrase");
	if (volume->keyslot >= 0)
		line_append(&fact, ", and tries only keyslot %d", volume->keyslot);
	line_append(&fact, " (%s).", volume->origin.text);
	return fact;
}

static struct line grub_fact(const struct grub_build *build)
{
	if (!grub_is_known(build))
		return line_printf(
			"GRUB's version is unknown, so it counts as one without Argon2.");
	if (!build->version)
		return line_printf("That GRUB has %sArgon2 (%s).", build->has_argon2 ? "" : "no ",
				   build->origin.text);
	return line_printf("That is %s, %s Argon2 (%s).", grub_name(build->version).text,
			   build->has_argon2 ? "with" : "without", build->origin.text);
}

struct line boot_describe_unknown(const struct volume_boot *boot)
{
	return line_printf("The boot is not understood, and may have any key: %s.",
			   boot->not_understood.text);
}

static size_t add_system_facts(const struct volume_boot *boot, enum facts which, struct line *out)
{
	const struct system *system = boot->system;
	size_t count = 0;

	if (boot->doubles_memory)
		out[count++] = line_printf(
			"booster tries keyslots of one priority in any order, and a second try of "
			"Argon2 doubles its memory (%s).",
			FILE_OF(boot->doubles_memory->file->path));
	if (boot->volume.by_heads)
		out[count++] =
			line_printf("Heads opens its last keyslot with a key from the TPM (%s).",
				    FILE_OF((struct line){ HEADS_VOLUMES }));
	if (*boot->not_understood.text && which == FACTS_ALL)
		out[count++] = boot_describe_unknown(boot);
	return count;
}

size_t boot_facts(const struct volume_boot *boot, enum facts which, struct line out[BOOT_FACTS_MAX])
{
	static const char *const verdicts[] = {
		[GRUB_UNKNOWN] = "Whether GRUB opens it is unknown",
		[GRUB_SUSPECTED] = "Whether GRUB opens it is unknown",
		[GRUB_DOES_NOT_OPEN] = "GRUB does not open it",
		[GRUB_OPENS] = "GRUB opens it",
	};
	const struct kernel_settings *kernel = &boot->kernel;
	struct label reserved = { "little memory" };
	size_t count = 0;

	if (boot_is_fips(boot))
		out[count++] = line_printf("The system is in FIPS mode, and has only PBKDF2 (%s).",
					   kernel->fips_origin.text);
	if (!boot->named)
		return count + (boot->system ? add_system_facts(boot, which, out + count) : 0);
	if (boot->grub != GRUB_DOES_NOT_OPEN || which == FACTS_ALL)
		out[count++] = line_printf("%s: %s.", verdicts[boot->grub], boot->grub_reason.text);
	if (boot->grub == GRUB_OPENS)
		out[count++] = grub_fact(&boot->grub_build);
	if (boot->volume.by_linux && (!just_asks(&boot->volume) || which == FACTS_ALL))
		out[count++] = linux_fact(boot);
	if (kernel->crashkernel_kib)
		reserved = format_size(kernel->crashkernel_kib);
	if (boot->by_kdump)
		out[count++] = line_printf("After a crash, kdump may open it in %s (%s).",
					   reserved.text, kernel->crashkernel_origin.text);
	if (boot->system)
		count += add_system_facts(boot, which, out + count);
	return count;
}
