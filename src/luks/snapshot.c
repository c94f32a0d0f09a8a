// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/snapshot.h"

#include <endian.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/units.h"
#include "kdf/libcryptsetup.h"

#define MAGIC_BYTES 6
#define METADATA_BYTES_MIN 16384
#define METADATA_BYTES_MAX (4 << 20)
/* The copy is sparse. It only has to be as long as the largest header. */
#define COPY_BYTES_MAX (UINT64_C(256) << 20)
#define LUKS2_SIZE_OFFSET 8
#define LUKS1_DIGEST_ITERATIONS_OFFSET 164

static int copy_range(const struct snapshot *snapshot, uint64_t offset, uint64_t length)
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
	r = copy_range(snapshot, offset, size > METADATA_BYTES_MAX ? METADATA_BYTES_MIN : size);
	return r < 0 ? r : 1;
}

static int copy_headers(const struct snapshot *snapshot)
{
	bool found = false;

	/* The second copy follows the first, whose size may be any power of two in this range. */
	for (uint64_t offset = 0; offset <= METADATA_BYTES_MAX;
	     offset = MAX(2 * offset, METADATA_BYTES_MIN)) {
		int r = copy_header_at(snapshot, offset);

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

/* libcryptsetup has no call that returns this figure. */
static void read_luks1_digest(struct snapshot *snapshot)
{
	uint32_t iterations;

	if (pread(snapshot->fd, &iterations, sizeof(iterations), LUKS1_DIGEST_ITERATIONS_OFFSET) !=
	    sizeof(iterations))
		return;
	for (size_t i = 0; i < snapshot->header.keyslot_count; i++)
		snapshot->header.keyslots[i].digest_iterations = be32toh(iterations);
}

static int load(struct snapshot *snapshot)
{
	int r = copy_headers(snapshot);

	if (r < 0)
		return r;
	if (crypt_load(snapshot->context, CRYPT_LUKS, NULL) < 0)
		return fail(
			-ENODEV,
			"the LUKS header of %s is damaged, cut short or of an unknown version;\n"
			"see 'cryptsetup repair' and 'cryptsetup luksHeaderRestore'",
			snapshot->device->path);
	r = header_read(snapshot->context, &snapshot->header);
	if (r == 0 && snapshot->header.version == 1)
		read_luks1_digest(snapshot);
	return r;
}

int snapshot_take(const struct device *device, struct snapshot *snapshot)
{
	int r;

	snapshot_free(snapshot);
	snapshot->device = device;
	/* A shorter file cannot be LUKS, which copy_headers() will say, but crypt_init() refuses
	 * it. */
	r = libcryptsetup_init_in_memory(MAX(MIN(device->size, COPY_BYTES_MAX), 4096),
					 &snapshot->fd, &snapshot->context);
	return r < 0 ? r : load(snapshot);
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
	r = copy_range(snapshot, offset, length);
	if (r == 0)
		r = secret_allocate(out_key, (size_t)key_length);
	if (r < 0)
		return r;
	start_ms = now_ms();
	r = crypt_volume_key_get(snapshot->context, keyslot->number, out_key->data,
				 &out_key->length, passphrase->data, passphrase->length);
	*out_ms = now_ms() - start_ms;
	if (r == -EPERM)
		return fail(r, "the passphrase does not open keyslot %d", keyslot->number);
	if (r == -ENOMEM)
		return fail(r, "cannot allocate the %s that keyslot %d needs",
			    format_size(keyslot->kdf.cost.memory_kib).text, keyslot->number);
	return r < 0 ? fail(-ENODEV, "cannot open keyslot %d: %s", keyslot->number,
			    libcryptsetup_error(r).text)
		     : 0;
}
