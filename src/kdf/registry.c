// SPDX-License-Identifier: GPL-2.0-or-later
#include "kdf/registry.h"

#include <ctype.h>

#include "kdf/libraries.h"

static const struct kdf_library *const libraries[] = {
	&kdf_libcryptsetup,
#if HAVE_LIBARGON2
	&kdf_libargon2,
#endif
#if HAVE_LIBGCRYPT
	&kdf_libgcrypt,
#endif
#if HAVE_LIBSODIUM
	&kdf_libsodium,
#endif
#if HAVE_LIBXCRYPT
	&kdf_libxcrypt,
#endif
};

/* What a full build has, to tell a missing feature from a typing error. */
static const struct {
	const char *name, *provided_by;
} optional[] = {
	{ "argon2d", "libargon2 or libgcrypt" },
	{ "scrypt", "libgcrypt or libxcrypt" },
	{ "yescrypt", "libxcrypt" },
	{ "bcrypt", "libxcrypt" },
	{ "sha512crypt", "libxcrypt" },
	{ "sha512-chain", "libgcrypt" },
	{ "libargon2", "libargon2" },
	{ "libgcrypt", "libgcrypt" },
	{ "libsodium", "libsodium" },
	{ "libxcrypt", "libxcrypt" },
};

const struct kdf_library *registry_library_at(size_t index)
{
	return index < ARRAY_SIZE(libraries) ? libraries[index] : NULL;
}

const struct kdf *registry_kdf_at(size_t index)
{
	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
		for (size_t k = 0; libraries[i]->kdf_at(k); k++)
			if (index-- == 0)
				return libraries[i]->kdf_at(k);
	return NULL;
}

/* Either name may be NULL, to match any. */
const struct kdf *registry_find(const char *name, const char *library_name)
{
	const struct kdf *kdf;

	/* cryptsetup's spelling, with its default hash. */
	if (name && strcasecmp(name, "pbkdf2") == 0)
		name = "pbkdf2-sha256";
	for (size_t i = 0; (kdf = registry_kdf_at(i)); i++)
		if ((!name || strcasecmp(name, kdf->name) == 0) &&
		    (!library_name || strcasecmp(library_name, kdf->library->name) == 0))
			return kdf;
	return NULL;
}

static int refuse_unknown(const char *what, const char *name)
{
	if (text_starts_with(name, PHS_PREFIX))
		return fail(-EINVAL, "a PHS() library is a KDF of its own: write --kdf %s", name);
	for (size_t i = 0; i < ARRAY_SIZE(optional); i++)
		if (strcasecmp(name, optional[i].name) == 0 && !registry_find(name, NULL) &&
		    !registry_find(NULL, name))
			return fail(-EINVAL, "%s is not in this build, which was made without %s",
				    name, optional[i].provided_by);
	return fail(-EINVAL, "unknown %s '%s'; 'kdfcal list' shows what this build has", what,
		    name);
}

struct names {
	const char *items[KDF_SELECTION_MAX];
	size_t count;
};

/* The names point into `out_copy`, which the caller frees. */
static int names_split(const char *text, char **out_copy, struct names *names)
{
	char *rest = *out_copy = strdup(text);

	if (!rest)
		return fail_no_memory();
	while (rest) {
		char *item = strsep(&rest, ",");

		item += strspn(item, " \t");
		for (size_t end = strlen(item); end && isspace((unsigned char)item[end - 1]); end--)
			item[end - 1] = '\0';
		if (names->count == KDF_SELECTION_MAX)
			return fail(-EINVAL, "a list holds at most %d names", KDF_SELECTION_MAX);
		names->items[names->count++] = item;
	}
	return 0;
}

static int add(struct kdf_selection *selection, const struct kdf *kdf)
{
	for (size_t i = 0; i < selection->count; i++)
		if (kdf_same(&selection->kdfs[i], kdf))
			return 0;
	if (selection->count == KDF_SELECTION_MAX)
		return fail(-EINVAL, "at most %d KDFs can be timed at once", KDF_SELECTION_MAX);
	selection->kdfs[selection->count++] = *kdf;
	return 0;
}

static const char *black_box_version(void)
{
	return "library";
}

/* Only names the library. Its code and its limits come from lab/, or its times from a profile. */
static int add_black_box(struct kdf_selection *selection, const char *name)
{
	static const struct kdf_library library = { .name = "phs", .version = black_box_version };
	const struct kdf kdf = {
		.name = name,
		.family = KDF_PHS,
		.library = &library,
		.scale = { SCALE_LINEAR, 0, UINT32_MAX, 0 },
		.t_cost_meaning = "its own",
		.memory = MEMORY_OPAQUE,
		.max_threads = KDF_THREADS_MAX,
	};

	if (!HAVE_LAB)
		return fail(-EINVAL, "PHS() libraries are not in this build, which was made "
				     "without the lab");
	if (strlen(name) >= MESSAGE_MAX)
		return fail(-EINVAL, "the path in '%.40s...' is too long", name);
	return add(selection, &kdf);
}

static int add_named(struct kdf_selection *selection, const char *name, const struct names *wanted)
{
	const struct kdf *by_default = registry_find(name, NULL);
	bool found = false;
	int r = 0;

	if (text_starts_with(name, PHS_PREFIX))
		return add_black_box(selection, name);
	if (!by_default)
		return refuse_unknown("KDF", name);
	if (wanted->count == 0)
		return add(selection, by_default);
	for (size_t i = 0; r == 0 && i < wanted->count; i++) {
		const struct kdf *kdf = registry_find(name, wanted->items[i]);

		found |= kdf != NULL;
		if (kdf)
			r = add(selection, kdf);
	}
	if (!found)
		return fail(-EINVAL, "%s%s does not implement %s; %s does", wanted->items[0],
			    wanted->count > 1 ? ", like the rest of --impl," : "", name,
			    by_default->library->name);
	return r;
}

static int check_library_used(const struct kdf_selection *selection, const char *library_name)
{
	for (size_t i = 0; i < selection->count; i++)
		if (strcasecmp(selection->kdfs[i].library->name, library_name) == 0)
			return 0;
	return fail(-EINVAL, "%s implements none of the KDFs asked for", library_name);
}

static int select_names(const char *names, const char *library_names, bool all_libraries,
			struct kdf_selection *out)
{
	CLEANUP(free_pointer) char *copy = NULL;
	struct names kdfs = { 0 }, wanted = { 0 };
	const struct kdf *kdf;
	int r = 0;

	if (names)
		r = names_split(names, &out->names, &kdfs);
	if (r == 0 && library_names)
		r = names_split(library_names, &copy, &wanted);
	for (size_t i = 0; r == 0 && i < wanted.count; i++)
		if (!registry_find(NULL, wanted.items[i]))
			r = refuse_unknown("implementation", wanted.items[i]);
	for (size_t i = 0; !library_names && all_libraries && i < ARRAY_SIZE(libraries); i++)
		wanted.items[wanted.count++] = libraries[i]->name;
	for (size_t i = 0; r == 0 && i < kdfs.count; i++)
		r = add_named(out, kdfs.items[i], &wanted);
	for (size_t i = 0; r == 0 && !names && (kdf = registry_kdf_at(i)); i++)
		for (size_t k = 0; r == 0 && k < wanted.count; k++)
			if (registry_find(kdf->name, wanted.items[k]))
				r = add(out, registry_find(kdf->name, wanted.items[k]));
	for (size_t i = 0; r == 0 && library_names && i < wanted.count; i++)
		r = check_library_used(out, wanted.items[i]);
	return r;
}

/* The first library that has all of the KDFs, or NULL. */
static const char *find_shared_library(const struct kdf_selection *selection)
{
	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++) {
		bool has_all = true;

		FOR_EACH (kdf, selection->kdfs, selection->count)
			has_all &= registry_find(kdf->name, libraries[i]->name) != NULL;
		if (has_all)
			return libraries[i]->name;
	}
	return NULL;
}

int registry_select(const char *names, const char *library_names, struct kdf_selection *out)
{
	int r = select_names(names, library_names, false, out);
	const char *shared = r == 0 && !library_names ? find_shared_library(out) : NULL;

	FOR_EACH (kdf, out->kdfs, out->count) {
		if (!shared || text_equal(kdf->library->name, shared))
			continue;
		*kdf = *registry_find(kdf->name, shared);
		kdf->stands_in = true;
	}
	return r;
}

int registry_select_all(const char *names, const char *library_names, struct kdf_selection *out)
{
	return select_names(names, library_names, true, out);
}

void registry_selection_free(struct kdf_selection *selection)
{
	free(selection->names);
}
