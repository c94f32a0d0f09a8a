// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/snapshot.h"

#include <endian.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/heap.h"
#include "base/units.h"
#include "kdf/libcryptsetup.h"
#include "luks/luks1.h"
#include "luks/signature.h"

#define MAGIC_BYTES 6
/* The start of a LUKS2 copy, with its counter, salt and checksum. */
#define BINARY_HEADER_BYTES 512
/* The first copy, and the nine places that the second can have. */
#define COPY_PLACES 10
#define METADATA_BYTES_MIN 16384
#define METADATA_BYTES_MAX (4 << 20)
/* The copy is sparse. It only has to be as long as the largest header. */
#define COPY_BYTES_MAX (UINT64_C(256) << 20)
#define LUKS2_SIZE_OFFSET 8
#define LUKS2_SEQUENCE_OFFSET 16
#define LUKS2_LABEL_OFFSET 24
#define LUKS2_LABEL_BYTES 48

int snapshot_fetch(const struct snapshot *snapshot, uint64_t offset, uint64_t length)
{
	char buffer[16384];

	for (uint64_t end = MIN(offset + length, COPY_BYTES_MAX); offset < end;
	     offset += sizeof(buffer)) {
		ssize_t count = device_read(snapshot->device, offset, buffer,
					    (size_t)MIN(sizeof(buffer), end - offset));

		if (count <= 0)
			return (int)count;
		if (pwrite(snapshot->fd, buffer, (size_t)count, (off_t)offset) != count)
			return fail_no_memory();
	}
	return 0;
}

/* Returns 1 if a header copy starts at `offset`, and copies it. */
static int copy_header_at(const struct snapshot *snapshot, uint64_t offset)
{
	char start[16] = "";
	uint64_t size;
	int r = (int)device_read(snapshot->device, offset, start, sizeof(start));

	if (r < 0 || memcmp(start, offset ? "SKUL\xba\xbe" : "LUKS\xba\xbe", MAGIC_BYTES) != 0)
		return MIN(r, 0);
	memcpy(&size, start + LUKS2_SIZE_OFFSET, sizeof(size));
	size = be64toh(size);
	r = snapshot_fetch(snapshot, offset, size > METADATA_BYTES_MAX ? METADATA_BYTES_MIN : size);
	if (r < 0)
		return r;
	return 1;
}

/* The second copy follows the first, whose size is a power of two from METADATA_BYTES_MIN up. */
static uint64_t offset_of_place(unsigned int place)
{
	return place ? (uint64_t)METADATA_BYTES_MIN << (place - 1) : 0;
}

static int copy_headers(const struct snapshot *snapshot)
{
	bool found = false;

	for (unsigned int place = 0; place < COPY_PLACES; place++) {
		int r = copy_header_at(snapshot, offset_of_place(place));

		if (r < 0)
			return r;
		found |= r > 0;
	}
	if (!found)
		return fail(-ENODEV,
			    "%s is not a LUKS device; if its header is detached, name that",
			    snapshot->device->path);
	return 0;
}

struct binary_headers {
	char at[COPY_PLACES][BINARY_HEADER_BYTES];
};

static struct binary_headers read_binary_headers(const struct snapshot *snapshot)
{
	struct binary_headers headers = { 0 };

	for (unsigned int place = 0; place < COPY_PLACES; place++)
		if (pread(snapshot->fd, headers.at[place], BINARY_HEADER_BYTES,
			  (off_t)offset_of_place(place)) < BINARY_HEADER_BYTES)
			break;
	return headers;
}

/* Reads what libcryptsetup 2.4 has no call for, from the copy that it has loaded. */
static int read_binary_fields(struct snapshot *snapshot, const struct binary_headers *before)
{
	struct binary_headers after = read_binary_headers(snapshot);
	struct header *header = &snapshot->header;

	header->label = label_printf("%.*s", LUKS2_LABEL_BYTES, after.at[0] + LUKS2_LABEL_OFFSET);
	memcpy(&header->sequence, after.at[0] + LUKS2_SEQUENCE_OFFSET, sizeof(header->sequence));
	header->sequence = be64toh(header->sequence);
	/* Loading repairs a damaged header, and that is the only sign that it gives. */
	header->damaged_copy = memcmp(before, &after, sizeof(after)) != 0;
	if (!header->damaged_copy)
		return 0;
	return signature_find_foreign(snapshot->device, &header->overwriter);
}

static int load(struct snapshot *snapshot)
{
	struct binary_headers before;
	int r = copy_headers(snapshot);

	if (r < 0)
		return r;
	before = read_binary_headers(snapshot);
	if (crypt_load(snapshot->context, CRYPT_LUKS, NULL) < 0)
		return fail(-ENODEV,
			    "the LUKS header of %s is damaged, cut short or of an unknown version; "
			    "see 'cryptsetup repair' and 'cryptsetup luksHeaderRestore'",
			    snapshot->device->path);
	r = header_read(snapshot->context, &snapshot->header);
	if (r == 0 && snapshot->header.version == 1)
		r = luks1_read_luksmeta(snapshot->device, &snapshot->header);
	if (r == 0 && snapshot->header.version == 1)
		r = luks1_complete(&(struct device){ snapshot->device->path, .fd = snapshot->fd },
				   &snapshot->header);
	else if (r == 0)
		r = read_binary_fields(snapshot, &before);
	return r;
}

int snapshot_take(const struct device *device, struct snapshot *snapshot)
{
	/* A conversion makes the file of a detached header longer. */
	off_t end = lseek(device->fd, 0, SEEK_END);
	uint64_t size = (uint64_t)MAX(end, (off_t)device->size);
	int r;

	snapshot_free(snapshot);
	snapshot->device = device;
	/* crypt_init() refuses a tiny file, which copy_headers() can explain better. */
	r = libcryptsetup_init_in_memory(MAX(MIN(size, COPY_BYTES_MAX), 4096), &snapshot->fd,
					 &snapshot->context);
	if (r < 0)
		return r;
	return load(snapshot);
}

void snapshot_free(struct snapshot *snapshot)
{
	if (snapshot->context) {
		crypt_free(snapshot->context);
		close(snapshot->fd);
	}
	header_free(&snapshot->header);
	*snapshot = (struct snapshot){ 0 };
}

int snapshot_unlock(const struct snapshot *snapshot, const struct keyslot *keyslot,
		    const struct secret *passphrase, struct secret *out_key, double *out_ms)
{
	int key_length = crypt_keyslot_get_key_size(snapshot->context, keyslot->number);
	uint64_t offset, length;
	double start_ms;
	int r;

	if (key_length <= 0 ||
	    crypt_keyslot_area(snapshot->context, keyslot->number, &offset, &length) < 0)
		return fail(-ENODEV, "keyslot %d is malformed", keyslot->number);
	r = snapshot_fetch(snapshot, offset, length);
	if (r == 0)
		r = secret_allocate(out_key, (size_t)key_length);
	if (r < 0)
		return r;
	/* Memory that stayed from this derivation would come on top of the next one's. */
	heap_keep_no_freed_memory();
	start_ms = now_ms();
	r = crypt_volume_key_get(snapshot->context, keyslot->number, out_key->data,
				 &out_key->length, passphrase->data, passphrase->length);
	*out_ms = now_ms() - start_ms;
	r = libcryptsetup_derivation_error(r, &keyslot->kdf.cost);
	if (r == -EPERM)
		return fail(r, "the passphrase does not open keyslot %d", keyslot->number);
	if (r == -ENOMEM)
		return fail(r, "cannot allocate the %s that keyslot %d needs",
			    format_size(keyslot->kdf.cost.memory_kib).text, keyslot->number);
	if (r < 0)
		return fail(-ENODEV, "cannot open keyslot %d: %s", keyslot->number,
			    libcryptsetup_error(r).text);
	return 0;
}

uint32_t snapshot_default_key_length(const struct snapshot *snapshot)
{
	size_t length = 0;

	crypt_keyslot_get_encryption(snapshot->context, CRYPT_ANY_SLOT, &length);
	return (uint32_t)length;
}

/* Whether any keyslot lies in that range of bytes. */
static bool is_occupied(struct crypt_device *context, uint64_t start, uint64_t end)
{
	uint64_t offset, length;

	for (int number = 0; number < KEYSLOTS_MAX; number++)
		if (crypt_keyslot_area(context, number, &offset, &length) == 0 && offset < end &&
		    offset + length > start)
			return true;
	return false;
}

bool snapshot_has_keyslot_space(const struct snapshot *snapshot)
{
	struct crypt_device *context = snapshot->context;
	uint64_t needed = libcryptsetup_keyslot_bytes((uint32_t)crypt_get_volume_key_size(context));
	uint64_t metadata_bytes = 0, area_bytes = 0;

	if (snapshot->header.version == 1)
		return header_unused_numbers(&snapshot->header);
	crypt_get_metadata_size(context, &metadata_bytes, &area_bytes);
	/* A gap starts where the area does, or where a keyslot ends. */
	for (int number = -1; number < KEYSLOTS_MAX; number++) {
		uint64_t start = 2 * metadata_bytes, length = 0;

		if (number >= 0 && crypt_keyslot_area(context, number, &start, &length) < 0)
			continue;
		start = roundup(start + length, 4096);
		if (start + needed <= 2 * metadata_bytes + area_bytes &&
		    !is_occupied(context, start, start + needed))
			return true;
	}
	return false;
}
