// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/unlocker.h"

#include "base/units.h"

static const struct unlocker_rules rules[] = {
	[UNLOCKER_HOST] = { "cryptsetup", .honours_prefer = true, .stops_without_memory = true },
	/* One firmware with 973 MiB in one piece could not give GRUB 1 GiB. */
	[UNLOCKER_GRUB] = { "GRUB", .memory_kib_max = 900 * KIB_PER_MIB },
};

struct unlocker unlocker_new(enum unlocker_kind kind)
{
	struct unlocker unlocker = { kind, &rules[kind], { .kib = UINT64_MAX } };

	if (rules[kind].memory_kib_max)
		memory_room_lower(&unlocker.room, rules[kind].memory_kib_max,
				  line_printf("the ceiling seen with %s", rules[kind].name).text);
	return unlocker;
}

void unlocker_limit_memory(uint64_t unlock_memory_kib, struct memory_room *room)
{
	if (unlock_memory_kib)
		memory_room_lower(
			room, kdf_room_within(unlock_memory_kib),
			line_printf("--unlock-mem %s", format_size_option(unlock_memory_kib).text)
				.text);
}

size_t unlocker_order_tried(const struct unlocker *unlocker, const struct header *header,
			    const struct keyslot *out[KEYSLOTS_MAX])
{
	size_t count = 0;

	if (unlocker->rules->honours_prefer)
		return header_order_tried(header, out);
	for (size_t i = 0; i < header->keyslot_count; i++)
		if (header->keyslots[i].bound && header->keyslots[i].priority != PRIORITY_IGNORE)
			out[count++] = &header->keyslots[i];
	return count;
}
