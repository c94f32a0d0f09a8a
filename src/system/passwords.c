// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/passwords.h"

#include <fcntl.h>

#define PROGRAM_BYTES_MAX (4 << 20)

/*
 * shadow has a method's settings in its programs only if it was built with that method. Returns 1
 * or 0, or -1 if none can be read.
 */
static int shadow_has(const struct root *root, const char *setting)
{
	static const char *const programs[] = { "/usr/sbin/chpasswd", "/usr/bin/chpasswd",
						"/sbin/chpasswd" };
	CLEANUP(free_pointer) char *bytes = malloc(PROGRAM_BYTES_MAX);

	for (size_t i = 0; bytes && i < ARRAY_SIZE(programs); i++) {
		CLEANUP(close_fd) int fd = -1;
		struct line path;
		ssize_t length;

		if (root_resolve(root, programs[i], &path) == 0)
			fd = open(path.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
		length = pread(fd, bytes, PROGRAM_BYTES_MAX, 0);
		if (length > 0)
			return memmem(bytes, (size_t)length, setting, strlen(setting)) != NULL;
	}
	return -1;
}

static bool leaves_method_to_login_defs(const char *line)
{
	static const char *const methods[] = { "yescrypt", "sha512", "sha256", "blowfish", "md5" };
	const char *options = strstr(line, "pam_unix.so");

	if (!options || !text_starts_with(line + strspn(line, " \t-"), "password"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++)
		if (strstr(options, methods[i]))
			return false;
	return true;
}

/* The first file of PAM in which pam_unix takes its method from login.defs, or "". */
static struct line find_pam_file(struct root root)
{
	CLEANUP(root_listing_free) struct root_listing files = root_list(&root, "/etc/pam.d", "*");

	for (size_t i = 0; i < files.count; i++) {
		CLEANUP(free_pointer) char *text = root_read(&root, files.paths[i].text);

		for (char *rest = text; rest;) {
			char *line = strsep(&rest, "\n");

			line[strcspn(line, "#")] = '\0';
			if (leaves_method_to_login_defs(line))
				return files.paths[i];
		}
	}
	return (struct line){ "" };
}

int passwords_check_method(const struct root *root, enum kdf_family family)
{
	int has_bcrypt;

	if (family == KDF_YESCRYPT && shadow_has(root, "YESCRYPT_COST_FACTOR") == 0)
		return fail_without(
			"--kdf", -ECANCELED,
			"this system's shadow tools lack yescrypt, and would store DES hashes. "
			"Use --kdf sha512crypt, or name another system with --root.");
	if (family != KDF_BCRYPT)
		return 0;
	/* Most distributions build shadow without it, so it has to be seen. */
	has_bcrypt = shadow_has(root, "BCRYPT_MIN_ROUNDS");
	if (has_bcrypt <= 0)
		return fail_without(
			"--kdf", -ECANCELED,
			"this system's shadow tools %s bcrypt, and without it they store DES "
			"hashes. Use --kdf yescrypt, or name another system with --root.",
			has_bcrypt < 0 ? "could not be checked for" : "lack");
	if (*find_pam_file(*root).text)
		return fail(-ECANCELED,
			    "pam_unix.so does not know the name BCRYPT, and would store DES "
			    "hashes. Add the option blowfish to its password line in %s first.",
			    find_pam_file(*root).text);
	return 0;
}
