// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "measure/child.h"
#include "measure/sysfile.h"

enum behaviour {
	ANSWER,
	REFUSE,
	HANG,
	ABORT,
	BE_KILLED,
	EXIT
};

static int behave(void *data)
{
	uint64_t *value = data;

	switch (*value) {
	case ANSWER:
		*value = sysfile_number("", "proc/self/oom_score_adj", "");
		return 0;
	case REFUSE:
		return fail(-EDOM, "not this cost");
	case HANG:
		return pause();
	case ABORT:
		abort();
	case BE_KILLED:
		return raise(SIGKILL);
	default:
		_exit(0);
	}
}

static uint64_t check(enum behaviour behaviour, int expected, const char *message)
{
	uint64_t value = behaviour;
	const struct child_task task = { behave, &value, sizeof(value), "it", 0 };

	assert_int_equal(child_run(&task, behaviour == HANG ? 50 : 60000), expected);
	assert_contains(failure_message(), message);
	assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
	return value;
}

TEST(a_child_is_the_oom_killers_first_choice)
{
	assert_int_equal(check(ANSWER, 0, ""), 1000);
}

TEST(every_end_of_a_child_is_explained)
{
	check(REFUSE, -EDOM, "not this cost");
	check(HANG, -ETIME, "did not return within 50 ms");
	check(ABORT, -EDOM, "crashed");
	check(BE_KILLED, -ENOMEM, "lack of memory");
	check(EXIT, -EDOM, "exited with status 0");
}

static int count_runs(void *data)
{
	static uint64_t runs;
	uint64_t *value = data;

	if (*value != ANSWER)
		return behave(data);
	*value = ++runs;
	return 0;
}

TEST(a_child_that_stays_runs_again_until_it_fails)
{
	static const int errors[] = { [REFUSE] = -EDOM,
				      [HANG] = -ETIME,
				      [ABORT] = -EDOM,
				      [BE_KILLED] = -ENOMEM,
				      [EXIT] = -EDOM };

	for (enum behaviour last = REFUSE; last <= EXIT; last++) {
		uint64_t value = ANSWER;
		const struct child_task task = { count_runs, &value, sizeof(value), "it", 0 };
		struct child child;

		assert_int_equal(child_start_staying(&task, &child), 0);
		for (uint64_t runs = 1; runs <= 3; runs++) {
			assert_int_equal(child_finish(&child, 60000), 0);
			assert_int_equal(value, runs);
			value = runs < 3 ? ANSWER : last;
			child_resume(&child);
		}
		assert_int_equal(child_finish(&child, last == HANG ? 50 : 60000), errors[last]);
		assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
	}
}

/* Gives the memory that is locked, of a process that no debugger can read. */
static int show_lock(void *data)
{
	*(uint64_t *)data = sysfile_number("", "proc/self/status", "VmLck");
	return prctl(PR_GET_DUMPABLE) ? fail(-EPERM, "it can be dumped") : 0;
}

TEST(a_child_with_keys_is_locked_or_says_that_it_is_not)
{
	uint64_t locked_kib = 0;
	const struct child_task task = { show_lock, &locked_kib, sizeof(locked_kib), "it", 1024 };
	bool is_locked = false;

#ifdef __SANITIZE_ADDRESS__
	skip_because("the sanitizer makes mlockall() do nothing");
#endif
	assert_int_equal(child_run_locked(&task, 60000, &is_locked), 0);
	assert_int_equal(is_locked, locked_kib > 0);
}

RUN_TESTS(cmocka_unit_test(a_child_with_keys_is_locked_or_says_that_it_is_not),
	  cmocka_unit_test(a_child_that_stays_runs_again_until_it_fails),
	  cmocka_unit_test(a_child_is_the_oom_killers_first_choice),
	  cmocka_unit_test(every_end_of_a_child_is_explained))
