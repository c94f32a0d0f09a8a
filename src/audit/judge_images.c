// SPDX-License-Identifier: GPL-2.0-or-later
/* What the images that boot give away, and where they are out of date. */
#include "audit/judge.h"

static struct line describe_exposure(const struct key_file *key)
{
	struct line text = key_file_describe(key);

	if (!*key->holder.text)
		return text;
	if (key->is_in_image || key->is_spelled)
		line_append(&text, " in %s", key->holder.text);
	if (key->exposed_count > 1)
		line_append(&text, " and in %zu more file%s", key->exposed_count - 1,
			    text_plural(key->exposed_count - 1));
	line_append(&text, key->cover == COVER_NONE
				   ? ", on storage that is not encrypted"
				   : ", on storage that is not known to be encrypted");
	return text;
}

static const char *describe_removal(const struct key_file *key)
{
	if (key->is_in_image)
		return "rebuild or delete every image";
	return key->is_spelled ? "remove that option" : "delete the file";
}

static void judge_exposed(struct judge *judge, int number, const struct key_file *key)
{
	judge_report(judge, FINDING_EXPOSED_KEY, number, NO_REMEDY,
		     "Keyslot %d opens with %s. No cost helps against somebody who has the disk. "
		     "Make sure that another keyslot has a secret passphrase, or add one. Then "
		     "stop the boot from using this key, and %s. After a good boot, remove keyslot "
		     "%d with 'kdfcal remove-key': the old key has to go, since deleted files can "
		     "be recovered. If somebody may have read it, also run 'cryptsetup reencrypt'.",
		     number, describe_exposure(key).text, describe_removal(key), number);
}

static void judge_unchecked(struct judge *judge)
{
	const struct audited_device *device = judge->device;
	const struct unchecked_images *unchecked = &device->boot->system->unchecked;
	const struct keys *keys = device->keys.table;
	struct line others = { "" };

	FOR_EACH_KEY (key, keys)
		if (key->exposed && !key->opens && keys->bound & ~key->fails)
			judge_report(
				judge, FINDING_UNCHECKED_IMAGE, -1, NO_REMEDY,
				"It is not known whether a keyslot opens with %s. An audit without "
				"--no-measure tries it on those that fit in memory.",
				describe_exposure(key->exposed).text);
	if (unchecked->count > 1)
		others = line_printf(" Nor could %zu more file%s.", unchecked->count - 1,
				     text_plural(unchecked->count - 1));
	if (unchecked->cover != COVER_UNSEEN)
		judge_report(
			judge, FINDING_UNCHECKED_IMAGE, -1, NO_REMEDY,
			"A part of the boot may expose a key, and could not be checked (%s).%s If "
			"you know that it holds none, add --ignore unchecked-image.",
			unchecked->first.text, others.text);
}

void judge_images(struct judge *judge)
{
	const struct audited_device *device = judge->device;

	for (int number = 0; number < KEYSLOTS_MAX; number++)
		if (device->keys.of[number] && device->keys.of[number]->exposed)
			judge_exposed(judge, number, device->keys.of[number]->exposed);
	if (*device->boot->volume.stale.text)
		judge_report(
			judge, FINDING_STALE_INITRAMFS, -1, NO_REMEDY,
			"%s The boot goes by the image. Rebuild it, or delete it if it is old.",
			device->boot->volume.stale.text);
	if (device->boot->system && (device->boot->named || device->boot->system->root_was_named))
		judge_unchecked(judge);
}
