// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/secret.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/message.h"

int secret_allocate(struct secret *secret, size_t length)
{
	void *pages =
		mmap(NULL, length + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return fail_no_memory();
	secret_free(secret);
	*secret = (struct secret){ pages, length, length + 1 };
	if (madvise(pages, secret->mapped, MADV_DONTFORK) < 0 ||
	    madvise(pages, secret->mapped, MADV_DONTDUMP) < 0)
		return fail(-EINVAL, "cannot protect the memory for a key: %s", strerror(errno));
	if (mlock(pages, secret->mapped) < 0)
		notice("a key could not be locked in memory (see ulimit -l), and may be swapped "
		       "out.");
	return 0;
}

void secret_free(struct secret *secret)
{
	if (secret->data) {
		explicit_bzero(secret->data, secret->mapped);
		munmap(secret->data, secret->mapped);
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
