// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/unlocker.h"

#include "base/message.h"
#include "kdf/registry.h"

int unlocker_restrict_to_keyslots(struct kdf *kdf)
{
	const struct kdf *in_luks;

	if (!kdf_fits_keyslot(kdf))
		return fail(-EINVAL,
			    "%s cannot go into a keyslot: LUKS2 stores only argon2id, argon2i and "
			    "PBKDF2",
			    kdf->name);
	in_luks = registry_find(kdf->family == KDF_PBKDF2 ? "pbkdf2" : kdf->name, "libcryptsetup");
	kdf->scale.min_t_cost = MAX(kdf->scale.min_t_cost, in_luks->scale.min_t_cost);
	kdf->min_memory_kib = MAX(kdf->min_memory_kib, in_luks->min_memory_kib);
	kdf->max_memory_kib = MIN(kdf->max_memory_kib, in_luks->max_memory_kib);
	kdf->max_threads = MIN(kdf->max_threads, in_luks->max_threads);
	return 0;
}

int unlocker_kdf(const struct options *options, struct unlocker *unlocker, enum kdf_family family,
		 const char *hash, const struct kdf **out)
{
	bool pbkdf2 = family == KDF_PBKDF2;
	struct label name = pbkdf2 ? label_printf("pbkdf2-%s", hash)
				   : label_printf("%s", keyslot_type_name(family));
	const struct kdf *base =
		registry_find(keyslot_type_name(family),
			      unlocker_is_grub(options) ? "libgcrypt" : "libcryptsetup");
	size_t index = 0;

	if (!base)
		return fail(-EINVAL, "--unlocker grub is timed through libgcrypt, and this build "
				     "was made without it");
	while (index < unlocker->count && !text_equal(unlocker->names[index].text, name.text))
		index++;
	if (index == UNLOCKER_KDFS_MAX)
		return fail(-EINVAL, "at most %d different KDFs can be timed at once",
			    UNLOCKER_KDFS_MAX);
	*out = &unlocker->kdfs[index];
	if (index < unlocker->count)
		return 0;
	unlocker->count++;
	unlocker->names[index] = name;
	unlocker->kdfs[index] = *base;
	unlocker->kdfs[index].name = unlocker->names[index].text;
	unlocker->kdfs[index].hash =
		pbkdf2 ? unlocker->names[index].text + strlen("pbkdf2-") : NULL;
	unlocker->kdfs[index].serial = unlocker_is_grub(options);
	return unlocker_restrict_to_keyslots(&unlocker->kdfs[index]);
}

void unlocker_limit_memory(const struct options *options, struct memory_room *room)
{
	if (options->unlock_memory_kib != UNSET)
		memory_room_lower(room, kdf_room_within(options->unlock_memory_kib),
				  line_printf("--unlock-mem %s",
					      format_size_option(options->unlock_memory_kib).text)
					  .text);
}

size_t unlocker_order_tried(const struct options *options, const struct header *header,
			    const struct keyslot *out[KEYSLOTS_MAX])
{
	size_t count = 0;

	if (!unlocker_is_grub(options))
		return header_order_tried(header, out);
	for (size_t i = 0; i < header->keyslot_count; i++)
		if (header->keyslots[i].bound && header->keyslots[i].priority != PRIORITY_IGNORE)
			out[count++] = &header->keyslots[i];
	return count;
}

void unlocker_explain(const struct options *options, bool uses_argon2)
{
	if (options->slowdown)
		notice("times are multiplied by --slowdown %g.", options->slowdown);
	if (!unlocker_is_grub(options))
		return;
	if (!options->slowdown)
		notice("times are a lower bound for GRUB: they are libgcrypt's on one thread, and "
		       "users report\n"
		       "7 to 20 times as long at boot. Time one boot, then give the factor as "
		       "--slowdown.");
	if (uses_argon2)
		notice("GRUB 2.06 and 2.12 open only PBKDF2 keyslots; Argon2 needs 2.14. Its "
		       "memory ceiling depends\n"
		       "on the firmware, and 1 GiB has failed as a wrong passphrase. Keep a PBKDF2 "
		       "keyslot until it boots.");
	else
		notice("GRUB opens PBKDF2 keyslots of LUKS2 from version 2.06, and Argon2 only "
		       "from 2.14.");
}
