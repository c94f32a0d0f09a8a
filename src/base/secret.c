// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/secret.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/interrupt.h"
#include "base/message.h"

/* The start of each secret's mapping. They form a list, so that a signal can wipe them all. */
struct mapping {
	struct mapping *next;
	size_t size;
	char data[];
};

static struct mapping *volatile mappings;

static void wipe(struct mapping *mapping)
{
	explicit_bzero(mapping->data, mapping->size - sizeof(*mapping));
}

static void wipe_all(void)
{
	for (struct mapping *mapping = mappings; mapping; mapping = mapping->next)
		wipe(mapping);
}

int secret_allocate(struct secret *secret, size_t length)
{
	size_t size = sizeof(struct mapping) + length + 1;
	struct mapping *mapping =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (mapping == MAP_FAILED)
		return fail_no_memory();
	secret_free(secret);
	interrupt_hold();
	mapping->next = mappings;
	mapping->size = size;
	mappings = mapping;
	interrupt_set_wiper(wipe_all);
	interrupt_release();
	*secret = (struct secret){ mapping->data, length };
	if (madvise(mapping, size, MADV_DONTFORK) < 0 || madvise(mapping, size, MADV_DONTDUMP) < 0)
		return fail(-ENOSYS, "cannot protect the memory for a key: %s", strerror(errno));
	if (mlock(mapping, size) < 0)
		notice("a key could not be locked in memory (see ulimit -l), and may be swapped "
		       "out.");
	return 0;
}

int secret_copy(struct secret *secret, const char *data, size_t length)
{
	int r = secret_allocate(secret, length);

	if (r == 0)
		memcpy(secret->data, data, length);
	return r;
}

bool secret_equal(const struct secret *a, const struct secret *b)
{
	return a->length == b->length && memcmp(a->data, b->data, a->length) == 0;
}

void secret_free(struct secret *secret)
{
	struct mapping *volatile *link = &mappings;

	while (secret->data && *link && (*link)->data != secret->data)
		link = &(*link)->next;
	if (secret->data && *link) {
		struct mapping *mapping = *link;

		wipe(mapping);
		*link = mapping->next;
		munmap(mapping, mapping->size);
	}
	*secret = (struct secret){ 0 };
}

void secret_protect_process(void)
{
	prctl(PR_SET_DUMPABLE, 0);
	/* A limit of 1 also stops a dump that is piped to a handler; 0 does not. */
	if (setrlimit(RLIMIT_CORE, &(struct rlimit){ 1, 1 }) < 0)
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
}
