// SPDX-License-Identifier: GPL-2.0-or-later
#include "luks/edit.h"

#include "kdf/libcryptsetup.h"

static int refuse_changed(const char *path)
{
	return fail(-EBUSY, "another program changed the header of %s in the meantime", path);
}

int edit_begin(const struct snapshot *snapshot, struct crypt_device **out_context)
{
	CLEANUP(snapshot_free) struct snapshot now = { 0 };
	CLEANUP(header_free) struct header loaded = { 0 };
	const char *path = snapshot->device->path;
	int r = snapshot_take(snapshot->device, &now);

	/* Looks first, because loading could "repair" what another program has just put there. */
	if (r == -ENODEV || (r == 0 && !header_equal(&now.header, &snapshot->header)))
		return refuse_changed(path);
	if (r < 0)
		return r;
	r = crypt_init(out_context, path);
	if (r == 0)
		r = crypt_load(*out_context, CRYPT_LUKS2, NULL);
	if (r < 0)
		return fail(-ENODEV, "cannot load the header of %s: %s", path,
			    libcryptsetup_error(r).text);
	r = header_read(*out_context, &loaded);
	if (r == 0 && !header_equal(&loaded, &snapshot->header))
		return refuse_changed(path);
	return r;
}

static int explain_write_error(const char *path, int code, const char *what)
{
	struct line cause = libcryptsetup_error(code);

	/* The library has no code of its own for a header that changed under it. */
	if (strstr(cause.text, "concurrent"))
		return refuse_changed(path);
	if (strstr(cause.text, "No space"))
		return fail(-ENODEV,
			    "cannot %s on %s: the keyslot area is full now.\nFirst remove an "
			    "unused keyslot with 'cryptsetup luksKillSlot'",
			    what, path);
	return fail(code == -ENOMEM ? -ENOMEM : -ENODEV, "cannot %s on %s: %s", what, path,
		    cause.text);
}

/* `code` is what the library returned for the change. */
static int edit_end(struct snapshot *snapshot, struct crypt_device *context, int code,
		    const char *what)
{
	CLEANUP(header_free) struct header before = snapshot->header;
	CLEANUP(header_free) struct header expected = { 0 };
	const struct device *device = snapshot->device;
	int r;

	json_object_get(before.metadata);
	if (code < 0)
		return explain_write_error(device->path, code, what);
	r = header_read(context, &expected);
	if (r == 0)
		r = device_sync(device);
	if (r == 0)
		r = snapshot_take(device, snapshot);
	if (r < 0 || header_equal(&snapshot->header, &expected))
		return r;
	if (header_equal(&snapshot->header, &before))
		return fail(-ENODEV, "cannot %s on %s: the device did not keep the write", what,
			    device->path);
	return refuse_changed(device->path);
}

static int set_plan_token(struct crypt_device *context, const struct plan *plan)
{
	CLEANUP(json_release) json_object *token = plan_to_json(plan);

	return crypt_token_json_set(context, plan->token < 0 ? CRYPT_ANY_TOKEN : plan->token,
				    json_object_to_json_string_ext(token, JSON_C_TO_STRING_PLAIN));
}

int edit_store_plan(struct snapshot *snapshot, struct plan *plan)
{
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;
	int r = edit_begin(snapshot, &context);

	if (r < 0)
		return r;
	r = set_plan_token(context, plan);
	plan->token = r < 0 ? plan->token : r;
	return edit_end(snapshot, context, r, "record the plan");
}

int edit_remove_token(struct snapshot *snapshot, int token)
{
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;
	int r = edit_begin(snapshot, &context);

	return r < 0 ? r
		     : edit_end(snapshot, context, crypt_token_json_set(context, token, NULL),
				"remove the plan");
}

static int use_cipher(struct crypt_device *context, const struct plan *plan)
{
	size_t key_length = 0;
	const char *by_default = crypt_keyslot_get_encryption(context, CRYPT_ANY_SLOT, &key_length);

	/* Setting even the default fails on volumes with integrity protection. */
	if (!*plan->cipher.text || (by_default && text_equal(by_default, plan->cipher.text) &&
				    key_length == plan->cipher_key_length))
		return 0;
	if (crypt_keyslot_set_encryption(context, plan->cipher.text, plan->cipher_key_length) < 0)
		return fail(-ENODEV,
			    "libcryptsetup cannot write a keyslot with the cipher %s here.\n"
			    "Use 'kdfcal add-key', then 'cryptsetup luksKillSlot'.",
			    plan->cipher.text);
	return 0;
}

int edit_add_keyslot(struct snapshot *snapshot, const struct plan *plan,
		     const struct plan_keyslot *wanted, const struct secret *volume_key,
		     const struct secret *passphrase)
{
	const struct keyslot_cost *kdf = &wanted->kdf;
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;
	int r = edit_begin(snapshot, &context);

	if (r == 0)
		r = use_cipher(context, plan);
	if (r == 0)
		r = libcryptsetup_force_cost(context, keyslot_type_name(kdf->family),
					     kdf->hash.text, &kdf->cost);
	if (r < 0)
		return r;
	r = crypt_keyslot_add_by_volume_key(context, wanted->number, volume_key->data,
					    volume_key->length, passphrase->data,
					    passphrase->length);
	return edit_end(snapshot, context, r,
			label_printf("write keyslot %d", wanted->number).text);
}

int edit_destroy_keyslot(struct snapshot *snapshot, int number)
{
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;
	int r = edit_begin(snapshot, &context);

	return r < 0 ? r
		     : edit_end(snapshot, context, crypt_keyslot_destroy(context, number),
				label_printf("remove keyslot %d", number).text);
}

int edit_set_priority(struct snapshot *snapshot, int number, enum priority priority)
{
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;
	int r = edit_begin(snapshot, &context);

	return r < 0 ? r
		     : edit_end(snapshot, context,
				crypt_keyslot_set_priority(context, number,
							   (crypt_keyslot_priority)priority),
				"set a priority");
}

int edit_bind_token(struct snapshot *snapshot, int token, int number)
{
	CLEANUP(libcryptsetup_free) struct crypt_device *context = NULL;
	int r = edit_begin(snapshot, &context);

	return r < 0 ? r
		     : edit_end(snapshot, context,
				crypt_token_assign_keyslot(context, token, number), "bind a token");
}

int edit_check_room(const struct device *device, const struct plan *plan)
{
	static const struct kdf_cost least = { .t_cost = 1000, .threads = 1 };
	CLEANUP(snapshot_free) struct snapshot copy = { 0 };
	struct plan longest = *plan;
	const char *lacking = NULL;
	int r = snapshot_take(device, &copy);

	if (r == 0)
		r = use_cipher(copy.context, plan);
	if (r == 0)
		r = libcryptsetup_force_cost(copy.context, CRYPT_KDF_PBKDF2,
					     plan->new.kdf.hash.text, &least);
	if (r < 0)
		return r;
	longest.spare.salt = longest.new.salt = label_printf("%*s", 48, "");
	/* An unbound keyslot needs no secret, and its digest stands in for the bindings to come. */
	if (header_free_number(&copy.header, false) < 0)
		lacking = "all 32 keyslots are in use";
	else if (set_plan_token(copy.context, &longest) < 0)
		lacking = "all tokens are in use, or the metadata area is full";
	else if (crypt_keyslot_add_by_key(copy.context, CRYPT_ANY_SLOT, NULL,
					  (size_t)crypt_get_volume_key_size(copy.context), "", 0,
					  CRYPT_VOLUME_KEY_NO_SEGMENT) < 0)
		lacking = "the keyslot area or the metadata area is full";
	if (lacking)
		return fail(-ENODEV,
			    "%s has no room for a %s keyslot: %s.\n"
			    "Remove what is unused with 'cryptsetup luksKillSlot' or 'cryptsetup "
			    "token remove'.",
			    device->path, plan->is_retune ? "spare" : "new", lacking);
	return 0;
}
