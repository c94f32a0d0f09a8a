// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/edit.h"

#include "kdf/libcryptsetup.h"
#include "luks/luks1.h"

static int refuse_changed(const char *path)
{
	return fail(-EBUSY, "another program changed the header of %s in the meantime", path);
}

static int refuse_lost(const struct device *device, const char *what)
{
	return fail(-ENODEV, "cannot %s on %s: the device did not keep the write", what,
		    device->path);
}

/* Fails with -EBUSY if the device no longer holds the header that `snapshot` saw. */
static int check_unchanged(const struct snapshot *snapshot)
{
	CLEANUP(snapshot_free) struct snapshot now = { 0 };
	int r = snapshot_take(snapshot->device, &now);

	if (r < 0 && r != -ENODEV)
		return r;
	if (r < 0 || *now.header.overwriter.text || !header_equal(&now.header, &snapshot->header) ||
	    now.header.sequence != snapshot->header.sequence)
		return refuse_changed(snapshot->device->path);
	return 0;
}

/* The library returns -EINVAL for most causes, so this looks for the cause itself. */
static int explain_failure(const struct snapshot *snapshot, int code, const char *what)
{
	const char *path = snapshot->device->path;
	int io_error = libcryptsetup_io_error(code);
	struct line cause = libcryptsetup_error(code);
	int r;

	if (io_error)
		return fail(-EIO, "cannot %s on %s: %s", what, path, strerror(io_error));
	r = check_unchanged(snapshot);
	if (r < 0)
		return r;
	if (code == -ENOSPC)
		cause = line_printf("the metadata area is full");
	return fail(code == -ENOMEM ? -ENOMEM : -ENODEV, "cannot %s on %s: %s", what, path,
		    cause.text);
}

int edit_begin(const struct snapshot *snapshot, struct crypt_device **out_context)
{
	CLEANUP(header_free) struct header loaded = { 0 };
	const char *path = snapshot->device->path;
	/* Looks first, because loading could "repair" what another program has just put there. */
	int r = check_unchanged(snapshot);

	if (r < 0)
		return r;
	libcryptsetup_forget_errors();
	r = crypt_init(out_context, path);
	if (r == 0)
		r = crypt_load(*out_context,
			       snapshot->header.version == 1 ? CRYPT_LUKS1 : CRYPT_LUKS2, NULL);
	if (r < 0)
		return explain_failure(snapshot, r, "load the header");
	r = header_read(*out_context, &loaded);
	/* If the header is unchanged, the library failed to read it and took an older copy. */
	if (r == 0 && !header_equal(&loaded, &snapshot->header)) {
		r = check_unchanged(snapshot);
		if (r < 0)
			return r;
		return fail(-EIO, "cannot load the header of %s: %s", path, strerror(EIO));
	}
	libcryptsetup_forget_errors();
	return r;
}

static int sync_and_reread(struct snapshot *snapshot)
{
	int r = device_sync(snapshot->device);

	if (r < 0)
		return r;
	return snapshot_take(snapshot->device, snapshot);
}

/* `code` is what the library returned for the change. */
static int edit_end(struct snapshot *snapshot, struct crypt_device *context, int code,
		    const char *what)
{
	CLEANUP(header_free) struct header before = header_copy(&snapshot->header);
	CLEANUP(header_free) struct header expected = { 0 };
	const struct device *device = snapshot->device;
	int r;

	if (code < 0)
		return explain_failure(snapshot, code, what);
	r = header_read(context, &expected);
	if (r == 0)
		r = sync_and_reread(snapshot);
	if (r < 0)
		return r;
	/* For LUKS1 the library reads its header back, and so expects whatever it finds. */
	if (header_equal(&snapshot->header, &before) &&
	    (before.version == 1 || !header_equal(&before, &expected)))
		return refuse_lost(device, what);
	if (!header_equal(&snapshot->header, &expected))
		return refuse_changed(device->path);
	return 0;
}

/* Only LUKS1 is ever written to without the library. The bytes are synced and read back. */
static int write_bytes(const struct device *device, uint64_t offset, const char *bytes,
		       size_t length, const char *what)
{
	CLEANUP(free_pointer) char *kept = calloc(1, length);
	int r;

	if (!kept)
		return fail_no_memory();
	errno = EIO;
	if (lseek(device->fd, (off_t)offset, SEEK_SET) < 0 ||
	    write(device->fd, bytes, length) != (ssize_t)length)
		return fail(-EIO, "cannot %s on %s: %s", what, device->path, strerror(errno));
	r = device_sync(device);
	if (r == 0)
		r = (int)device_read(device, offset, kept, length);
	if (r < 0)
		return r;
	if (memcmp(kept, bytes, length) != 0)
		return refuse_lost(device, what);
	return 0;
}

static int write_record(struct snapshot *snapshot, uint64_t sequence, json_object *journal)
{
	CLEANUP(header_free) struct header before = header_copy(&snapshot->header);
	const struct device *device = snapshot->device;
	struct luks1_record record;
	int r = luks1_make_record(sequence, journal, &record);

	if (r == 0)
		r = check_unchanged(snapshot);
	if (r == 0)
		r = write_bytes(device, record.offset, record.bytes, sizeof(record.bytes),
				journal ? "record the journal" : "remove the journal");
	if (r == 0)
		r = snapshot_take(device, snapshot);
	if (r == 0 && !header_equal(&snapshot->header, &before))
		return refuse_changed(device->path);
	return r;
}

int edit_set_journal_token(struct crypt_device *context, const struct journal *journal)
{
	CLEANUP(json_release) json_object *token = journal_to_json(journal);

	return crypt_token_json_set(context, journal->token < 0 ? CRYPT_ANY_TOKEN : journal->token,
				    json_object_to_json_string_ext(token, JSON_C_TO_STRING_PLAIN));
}

int edit_store_journal(struct snapshot *snapshot, struct journal *journal)
{
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;
	int r;

	if (snapshot->header.version == 1) {
		CLEANUP(json_release) json_object *token = journal_to_json(journal);

		journal->token = 0;
		return write_record(snapshot, snapshot->header.sequence + 1, token);
	}
	r = edit_begin(snapshot, &context);
	if (r < 0)
		return r;
	r = edit_set_journal_token(context, journal);
	if (r >= 0)
		journal->token = r;
	return edit_end(snapshot, context, r, "record the journal");
}

int edit_remove_token(struct snapshot *snapshot, int token)
{
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;
	uint64_t latest = snapshot->header.sequence;
	int r;

	/* The older record goes first, so that it never counts again. */
	if (snapshot->header.version == 1) {
		r = write_record(snapshot, latest + 1, NULL);
		if (r < 0)
			return r;
		return write_record(snapshot, latest, NULL);
	}
	r = edit_begin(snapshot, &context);
	if (r < 0)
		return r;
	r = crypt_token_json_set(context, token, NULL);
	return edit_end(snapshot, context, r, "remove a token");
}

int edit_mark_random(struct snapshot *snapshot, int number)
{
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;
	CLEANUP(json_release) json_object *mark = json_object_new_object();
	uint32_t stale = snapshot->header.stale_marks;
	int r = edit_begin(snapshot, &context);

	if (r < 0)
		return r;
	json_set_text(mark, "type", MARK_TOKEN_TYPE);
	/* Bound to no keyslot, so that no unlock ever tries it. */
	json_set_array(mark, "keyslots");
	json_set_count(mark, "version", 1);
	json_set_text(mark, "keyslot", label_printf("%d", number).text);
	json_set_text(mark, "salt", header_keyslot(&snapshot->header, number)->salt.text);
	r = crypt_token_json_set(context, stale ? __builtin_ctz(stale) : CRYPT_ANY_TOKEN,
				 json_object_to_json_string_ext(mark, JSON_C_TO_STRING_PLAIN));
	return edit_end(snapshot, context, r, "mark the random key");
}

int edit_convert(struct snapshot *snapshot)
{
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;
	int r = edit_begin(snapshot, &context);

	if (r < 0)
		return r;
	r = crypt_convert(context, CRYPT_LUKS2, NULL);
	if (r < 0)
		return fail(r == -EBUSY ? r : -EIO, "cannot convert %s: %s", snapshot->device->path,
			    libcryptsetup_error(r).text);
	return sync_and_reread(snapshot);
}

int edit_restore_luks1(const struct device *device, const char *backup_path)
{
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;
	int r = crypt_init(&context, device->path);

	libcryptsetup_forget_errors();
	if (r == 0)
		r = crypt_header_restore(context, CRYPT_LUKS1, backup_path);
	if (r < 0)
		return fail(-EIO, "cannot restore the header of %s from %s: %s", device->path,
			    backup_path, libcryptsetup_error(r).text);
	return device_sync(device);
}

int edit_use_cipher(struct crypt_device *context, const struct journal *journal)
{
	size_t key_length = 0;
	const char *by_default = crypt_keyslot_get_encryption(context, CRYPT_ANY_SLOT, &key_length);

	/* Setting even the default fails on volumes with integrity protection. */
	if (!*journal->cipher.text || (by_default && text_equal(by_default, journal->cipher.text) &&
				       key_length == journal->cipher_key_length))
		return 0;
	if (crypt_keyslot_set_encryption(context, journal->cipher.text,
					 journal->cipher_key_length) < 0)
		return fail(-ENODEV,
			    "libcryptsetup cannot write a keyslot with the cipher %s here. Use "
			    "'kdfcal add-key', then 'kdfcal remove-key'",
			    journal->cipher.text);
	return 0;
}

static int use_cost(struct crypt_device *context, const struct new_keyslot *wanted)
{
	const struct keyslot_cost *kdf = &wanted->entry->kdf;
	int r = edit_use_cipher(context, wanted->journal);

	if (r == 0)
		r = libcryptsetup_force_cost(context, keyslot_type_name(kdf->family),
					     kdf->hash.text, &kdf->cost);
	libcryptsetup_forget_errors();
	return r;
}

/* Returns the library's code. */
static int add_keyslot(struct crypt_device *context, const struct new_keyslot *wanted)
{
	return crypt_keyslot_add_by_volume_key(context, wanted->entry->number,
					       wanted->volume_key->data, wanted->volume_key->length,
					       wanted->key->data, wanted->key->length);
}

static int copy_range(const struct device *from, const struct device *to, struct luks1_range range,
		      const char *what)
{
	CLEANUP(free_pointer) char *bytes = malloc(range.length);

	if (!bytes || device_read(from, range.offset, bytes, range.length) != (ssize_t)range.length)
		return fail_no_memory();
	return write_bytes(to, range.offset, bytes, range.length, what);
}

/*
 * The library would write back the whole LUKS1 header as it was before the derivation, and so undo
 * whatever another program has done meanwhile. So it makes the keyslot on a copy. If the device is
 * unchanged after that, it gets the bytes of this one keyslot, and last those that enable it.
 */
static int write_luks1_keyslot(struct snapshot *snapshot, const struct new_keyslot *wanted,
			       const char *what)
{
	CLEANUP(snapshot_free) struct snapshot copy = { 0 };
	struct luks1_range ranges[LUKS1_KEYSLOT_RANGES];
	int number = wanted->entry->number;
	int r = snapshot_take(snapshot->device, &copy);
	const struct device made = { "the copy of the header", .fd = copy.fd };

	if (r == 0)
		r = use_cost(copy.context, wanted);
	if (r < 0)
		return r;
	if (wanted->old_key)
		r = crypt_keyslot_destroy(copy.context, number);
	if (r == 0)
		r = add_keyslot(copy.context, wanted);
	if (r >= 0)
		r = luks1_keyslot_ranges(copy.context, number, ranges);
	if (r < 0)
		return explain_failure(snapshot, r, what);
	if (wanted->old_key)
		r = edit_destroy_keyslot(snapshot, number);
	else
		r = check_unchanged(snapshot);
	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(ranges); i++)
		r = copy_range(&made, snapshot->device, ranges[i], what);
	if (r == 0)
		r = snapshot_take(snapshot->device, snapshot);
	if (r == 0 && !device_same_bytes(snapshot->device, 0, &made, 0, LUKS1_FIELDS_BYTES))
		return refuse_changed(snapshot->device->path);
	return r;
}

static int write_luks2_keyslot(struct snapshot *snapshot, const struct new_keyslot *wanted,
			       const char *what)
{
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;
	const struct secret *old = wanted->old_key, *key = wanted->key;
	int r = edit_begin(snapshot, &context);

	/* Without that room, the library would also wipe a keyslot before it derives the next. */
	if (r == 0 && !snapshot_has_keyslot_space(snapshot))
		return fail(-ENODEV,
			    "cannot %s on %s: the keyslot area is full now. First remove an unused "
			    "keyslot with 'kdfcal remove-key'",
			    what, snapshot->device->path);
	if (r == 0)
		r = use_cost(context, wanted);
	if (r < 0)
		return r;
	if (old)
		r = crypt_keyslot_change_by_passphrase(context, wanted->entry->number,
						       CRYPT_ANY_SLOT, old->data, old->length,
						       key->data, key->length);
	else
		r = add_keyslot(context, wanted);
	return edit_end(snapshot, context,
			libcryptsetup_derivation_error(r, &wanted->entry->kdf.cost), what);
}

int edit_write_keyslot(struct snapshot *snapshot, const struct new_keyslot *wanted)
{
	struct label what = label_printf("write keyslot %d", wanted->entry->number);

	if (snapshot->header.version == 1)
		return write_luks1_keyslot(snapshot, wanted, what.text);
	return write_luks2_keyslot(snapshot, wanted, what.text);
}

int edit_destroy_keyslot(struct snapshot *snapshot, int number)
{
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;
	int r = edit_begin(snapshot, &context);

	if (r < 0)
		return r;
	r = crypt_keyslot_destroy(context, number);
	return edit_end(snapshot, context, r, label_printf("remove keyslot %d", number).text);
}

int edit_repair(struct snapshot *snapshot)
{
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;
	/* The library restores the other copy as it loads the header. */
	int r = edit_begin(snapshot, &context);

	if (r < 0)
		return r;
	return edit_end(snapshot, context, 0, "repair the header");
}

int edit_set_priority(struct snapshot *snapshot, int number, enum priority priority)
{
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;
	int r = edit_begin(snapshot, &context);

	if (r < 0)
		return r;
	r = crypt_keyslot_set_priority(context, number, (crypt_keyslot_priority)priority);
	return edit_end(snapshot, context, r, "set a priority");
}

int edit_bind_token(struct snapshot *snapshot, int token, int number)
{
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;
	int r = edit_begin(snapshot, &context);

	if (r < 0)
		return r;
	r = crypt_token_assign_keyslot(context, token, number);
	return edit_end(snapshot, context, r, "bind a token");
}
