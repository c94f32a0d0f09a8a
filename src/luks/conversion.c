// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/conversion.h"

#include <fcntl.h>

#include "kdf/libcryptsetup.h"
#include "luks/backups.h"
#include "luks/signature.h"

#define LUKS2_KEYSLOTS_OFFSET 32768
#define SHIFT (LUKS2_KEYSLOTS_OFFSET - LUKS1_KEYSLOTS_OFFSET)
#define BLOCK_BYTES 4096
/* Both versions have these in the same place. */
#define MAGIC "LUKS\xba\xbe"
#define UUID_OFFSET 168
#define UUID_BYTES 40

/* The UUID, which is in its place throughout a conversion; or "" if the device is not LUKS. */
static struct label read_uuid(const struct device *device)
{
	char start[UUID_OFFSET + UUID_BYTES];

	if (device_read(device, 0, start, sizeof(start)) != sizeof(start) ||
	    memcmp(start, MAGIC, strlen(MAGIC)) != 0)
		return (struct label){ "" };
	return label_printf("%.*s", UUID_BYTES, start + UUID_OFFSET);
}

int conversion_rehearse(const struct device *device, struct device *out)
{
	CLEANUP(snapshot_free) struct snapshot copy = { 0 };
	int r = snapshot_take(device, &copy);

	/* The library looks for the metadata of luksmeta behind the keyslots. */
	if (r == 0)
		r = snapshot_fetch(&copy, 0, copy.header.luks1_end + SHIFT);
	if (r < 0)
		return r;
	libcryptsetup_forget_errors();
	r = crypt_convert(copy.context, CRYPT_LUKS2, NULL);
	if (r == -EBUSY)
		return fail(r, "it is in use");
	if (r < 0)
		return fail(-ENODEV, "libcryptsetup cannot convert it (%s)",
			    libcryptsetup_error(r).text);
	*out = (struct device){ device->path, fcntl(copy.fd, F_DUPFD_CLOEXEC, 0),
				.size = (uint64_t)lseek(copy.fd, 0, SEEK_END) };
	return out->fd < 0 ? fail(-ENODEV, "cannot keep a copy: %s", strerror(errno)) : 0;
}

/* Whether the block has one byte throughout, as unused space may and key material never does. */
static bool is_blank(const struct device *device, uint64_t offset)
{
	return device_same_bytes(device, offset, device, offset + 1, BLOCK_BYTES - 1);
}

/* The move leaves the first block in two places, and a keyslot with what lay before it. */
static bool has_begun(const struct snapshot *snapshot)
{
	const struct device *device = snapshot->device;
	const struct header *header = &snapshot->header;
	uint64_t first = header->keyslots[0].area_offset;

	if (header->version != 1 || !header->keyslot_count)
		return false;
	if (is_blank(device, LUKS1_KEYSLOTS_OFFSET))
		return first > LUKS1_KEYSLOTS_OFFSET && is_blank(device, first) &&
		       !is_blank(device, first + SHIFT);
	return device_same_bytes(device, LUKS1_KEYSLOTS_OFFSET, device, LUKS2_KEYSLOTS_OFFSET,
				 BLOCK_BYTES);
}

int conversion_take_snapshot(const struct device *device, struct snapshot *out)
{
	int r = snapshot_take(device, out);

	if (r == -ENODEV && *read_uuid(device).text)
		return fail_and(r, "If a conversion was interrupted, run 'kdfcal upgrade' with the "
				   "--header-backup-dir that it had.");
	if (r < 0 || !has_begun(out))
		return r;
	return fail_without(
		"--header-backup-dir", -ENODEV,
		"a conversion of %s to LUKS2 was interrupted, so its keys may not open. Run "
		"'kdfcal upgrade' with the --header-backup-dir that it had, or restore the "
		"backup with 'cryptsetup luksHeaderRestore'. Change nothing before that.",
		device->path);
}

static bool has_moved_keyslots(const struct header *luks2, const struct header *luks1)
{
	bool same = luks2->version == 2 && text_equal(luks2->uuid.text, luks1->uuid.text) &&
		    luks2->used_numbers == luks1->used_numbers;

	for (const struct keyslot *old = luks1->keyslots;
	     same && old < luks1->keyslots + luks1->keyslot_count; old++) {
		const struct keyslot *moved = header_keyslot(luks2, old->number);

		same = moved && keyslot_same_cost(&moved->kdf, &old->kdf) &&
		       moved->area_offset == old->area_offset + SHIFT;
	}
	return same;
}

static bool has_material(const struct device *device, const struct snapshot *backup, uint64_t shift)
{
	const struct header *header = &backup->header;
	bool same = true;

	for (const struct keyslot *keyslot = header->keyslots;
	     same && keyslot < header->keyslots + header->keyslot_count; keyslot++)
		same = device_same_bytes(device, keyslot->area_offset + shift, backup->device,
					 keyslot->area_offset, keyslot->area_length);
	return same;
}

bool conversion_is_whole(const struct snapshot *converted, const struct snapshot *backup)
{
	return has_moved_keyslots(&converted->header, &backup->header) &&
	       has_material(converted->device, backup, SHIFT);
}

/*
 * Whether each byte is the backup's, moved or not. The unused areas count too, since a key that
 * the backup lacks would lie there.
 */
static bool is_mixture(const struct device *device, const struct snapshot *backup)
{
	uint64_t end = backup->header.luks1_end;

	for (uint64_t offset = LUKS2_KEYSLOTS_OFFSET; offset < end; offset += BLOCK_BYTES) {
		ssize_t size = (ssize_t)MIN(BLOCK_BYTES, end - offset);
		char now[BLOCK_BYTES], unmoved[BLOCK_BYTES], moved[BLOCK_BYTES];

		if (device_read(device, offset, now, (size_t)size) != size ||
		    device_read(backup->device, offset, unmoved, (size_t)size) != size ||
		    device_read(backup->device, offset - SHIFT, moved, (size_t)size) != size)
			return false;
		for (ssize_t i = 0; i < size; i++)
			if (now[i] != unmoved[i] && now[i] != moved[i])
				return false;
	}
	return end > LUKS2_KEYSLOTS_OFFSET;
}

bool conversion_is_broken(const struct device *device, const struct snapshot *backup)
{
	CLEANUP(snapshot_free) struct snapshot now = { 0 };
	int r = snapshot_take(device, &now);
	struct label foreign;

	if (backup->header.version != 1 || !backup->header.keyslot_count ||
	    (r < 0 && r != -ENODEV) ||
	    !text_equal(read_uuid(device).text, backup->header.uuid.text))
		return false;
	if (r == 0 && now.header.version == 1 &&
	    (!header_equal(&now.header, &backup->header) ||
	     (has_material(device, backup, 0) && !has_begun(&now))))
		return false;
	if (r == 0 && now.header.version == 2 &&
	    (!has_moved_keyslots(&now.header, &backup->header) ||
	     has_material(device, backup, SHIFT)))
		return false;
	return is_mixture(device, backup) && signature_find_foreign(device, &foreign) == 0 &&
	       !*foreign.text;
}

bool conversion_find_backup(const struct device *device, const char *directory, struct line *out)
{
	struct label uuid = read_uuid(device);

	for (unsigned int index = 1; index <= BACKUPS_MAX; index++) {
		CLEANUP(device_close) struct device file = DEVICE_CLOSED;
		CLEANUP(snapshot_free) struct snapshot backup = { 0 };

		if (backups_name(directory, uuid.text, index, out) == 0 &&
		    device_open(out->text, DEVICE_LOOK, &file) == 0 &&
		    snapshot_take(&file, &backup) == 0 && conversion_is_broken(device, &backup))
			return true;
	}
	*out = (struct line){ "" };
	return false;
}
