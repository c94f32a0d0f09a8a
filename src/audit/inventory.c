// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/inventory.h"

#include "base/array.h"
#include "base/message.h"
#include "luks/snapshot.h"
#include "system/survey.h"

static void identify(struct listed_volume *listed)
{
	listed->device_id = locate_file_id(listed->boot.location.path.text);
	listed->header_id = locate_file_id(listed->boot.location.header_path.text);
}

int inventory_add(struct inventory *inventory, __typeof__(locate_operand) *locate,
		  const struct system *system, const char *operand, const char *header)
{
	struct listed_volume *listed = ARRAY_APPEND(inventory->volumes, inventory->count);

	if (!listed)
		return -ENOMEM;
	failure_keep(&listed->failure, locate(system, operand, header, &listed->boot.location));
	identify(listed);
	return 0;
}

/* Two files may name one volume in different ways. */
static bool is_listed(const struct inventory *inventory, const char *uuid,
		      const struct listed_volume *other)
{
	FOR_EACH (listed, inventory->volumes, inventory->count) {
		if (uuid_starts_with(listed->uuid.text, uuid))
			return true;
		if (other && file_id_equal(listed->header_id, other->header_id) &&
		    file_id_equal(listed->device_id, other->device_id))
			return true;
	}
	return false;
}

static struct label read_uuid(const char *path)
{
	CLEANUP(device_close) struct device device = DEVICE_CLOSED;
	CLEANUP(snapshot_free) struct snapshot snapshot = { 0 };

	if (device_open(path, DEVICE_LOOK, &device) < 0 || snapshot_take(&device, &snapshot) < 0)
		return (struct label){ "" };
	return snapshot.header.uuid;
}

static bool is_plain(const struct named_volume *volume, const char *path)
{
	return volume->hints_at_plain && !volume->says_luks && access(path, R_OK) == 0 &&
	       !locate_holds_luks(path);
}

static int add_named(struct inventory *inventory, const struct system *system,
		     const struct named_volume *volume)
{
	struct listed_volume found = { .boot = { .named = true, .volume = *volume } };
	struct location *location = &found.boot.location;
	int r = locate_named(system, volume, location, &found.absent);

	identify(&found);
	if (r == 0 &&
	    (is_listed(inventory, "", &found) || is_plain(volume, location->header_path.text)))
		return 0;
	found.boot.volume.origin = system_file(system, &volume->origin);
	/* GRUB's menu may also start the systems of other disks. */
	found.absent &=
		volume->noauto || volume->nofail || volume->may_be_gone || !volume->by_linux;
	if (r == 0)
		found.uuid = read_uuid(location->header_path.text);
	else if (!found.absent)
		failure_keep(&found.failure,
			     fail_in(r, "%s, of %s",
				     *volume->name.text ? volume->name.text : "a volume",
				     found.boot.volume.origin.text));
	if (!ARRAY_APPEND(inventory->volumes, inventory->count))
		return -ENOMEM;
	inventory->volumes[inventory->count - 1] = found;
	return 0;
}

static const char *header_uuid(const struct named_volume *volume)
{
	if (volume->device.kind == NAME_UUID && !*volume->header.text)
		return volume->device.value.text;
	return volume->uuid.text;
}

/* Returns how many open volumes are not the system's. */
static size_t mention_others(const struct inventory *inventory, const struct system *system,
			     const struct stack *open)
{
	size_t count = 0;

	for (size_t i = 0; i < open->uuid_count; i++) {
		struct line path = line_printf("UUID=%s", open->uuids[i].text);

		if (is_listed(inventory, open->uuids[i].text, NULL))
			continue;
		stack_find_backing(system->kernel_directory.text, open->mappings[i], &path);
		notice("%s is open as %s, but %s. It is left alone unless you name it.", path.text,
		       open->mappings[i],
		       system->root_fs.complete ? "is no volume of this system"
						: "no file names it, and the root may lie on it");
		count++;
	}
	return count;
}

/* LVM joins two names with a dash, and its volume most likely lies on one that is named. */
static bool may_be_unnamed_volume(const char *source)
{
	const char *name = text_without(source, MAPPER);

	return name != source && (!strchr(name, '-') || text_starts_with(name, "luks-"));
}

static int check_root(const struct inventory *inventory, const struct system *system)
{
	const struct stack *root = &system->root_fs;
	struct line source = device_name_text(&root->source), doubt;
	struct stack open = { 0 };
	size_t others;

	if (root->is_mounted)
		stack_read_open(system->kernel_directory.text, &open);
	others = mention_others(inventory, system, &open);
	/* Only an initramfs may have the name of the root's volume. */
	if (root->complete || stack_is_encrypted(root) ||
	    named_volumes_by_name(&system->volumes, text_without(source.text, MAPPER)) ||
	    (open.complete && (!others || inventory->count)))
		return 0;
	doubt = line_printf("cannot tell whether a LUKS volume lies beneath %s/%s%s. Mount the "
			    "system, with /proc and /sys, or name its volumes",
			    system->root.directory.text, *source.text ? ", on " : "", source.text);
	if (!inventory->count || may_be_unnamed_volume(source.text))
		return fail(-ENODEV, "%s", doubt.text);
	if (text_starts_with(source.text, "/dev/"))
		notice("%s.", doubt.text);
	return 0;
}

static int check_complete(const struct inventory *inventory, const struct system *system)
{
	const struct root *root = &system->root;
	int r;

	if (root->problem_count)
		return fail(-ENODEV, "%s", system_problem(system).text);
	if (!system->volumes.count && !root_has(root, "/etc"))
		return fail(-ENODEV, "%s/ has no etc directory; is the system mounted there?",
			    root->directory.text);
	r = check_root(inventory, system);
	if (r == 0 && !inventory->count)
		notice("the configuration in %s/ names no LUKS volume, and its root lies on none.",
		       root->directory.text);
	return r;
}

int inventory_add_system(struct inventory *inventory, const struct system *system)
{
	FOR_EACH (volume, system->volumes.all, system->volumes.count)
		if (!is_listed(inventory, header_uuid(volume), NULL) &&
		    add_named(inventory, system, volume) < 0)
			return -ENOMEM;
	failure_keep(&inventory->gap, check_complete(inventory, system));
	return 0;
}

bool inventory_is_of_system(const struct system *system, const char *operand, const char *header)
{
	CLEANUP(device_close) struct device device = DEVICE_CLOSED;
	CLEANUP(snapshot_free) struct snapshot snapshot = { 0 };
	struct volume_boot boot;

	if (locate_beneath(system, operand, header, &boot.location) < 0 ||
	    device_open(boot.location.header_path.text, DEVICE_LOOK, &device) < 0 ||
	    snapshot_take(&device, &snapshot) < 0)
		return false;
	boot_describe(system, boot.location, &snapshot.header, &boot);
	return boot.named;
}

void inventory_free(struct inventory *inventory)
{
	FOR_EACH (listed, inventory->volumes, inventory->count)
		keys_free(&listed->keys);
	free(inventory->volumes);
}
