// SPDX-License-Identifier: GPL-2.0-or-later
#include "measure/child.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <semaphore.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/units.h"
#include "measure/sysfile.h"

#define TICK_MS 200

struct child_mailbox {
	atomic_bool finished;
	bool is_locked;
	sem_t resumed;
	struct failure failure;
	alignas(max_align_t) char data[];
};

static void (*waiting_hook)(void);

void child_set_waiting_hook(void (*hook)(void))
{
	waiting_hook = hook;
}

/* An inherited descriptor would keep the parent's device lock alive. */
static void leave_parent_files(void)
{
	int null = open("/dev/null", O_RDWR);
	DIR *files;

	/* A root without /dev still must not let a library print into the results. */
	if (null < 0)
		null = memfd_create("kdfcal", 0);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	files = opendir("/proc/self/fd");
	if (!files)
		return;
	for (const struct dirent *entry; (entry = readdir(files));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);
		struct stat file;

		/* libcryptsetup keeps /dev/urandom open, so character devices stay. */
		if (fd > STDERR_FILENO && fstat(fd, &file) == 0 &&
		    (S_ISREG(file.st_mode) || S_ISBLK(file.st_mode)))
			close(fd);
	}
	closedir(files);
}

void child_limit_growth(uint64_t limit_kib)
{
	uint64_t mapped_kib = sysfile_number("", "proc/self/status", "VmData");
	struct rlimit limit;

	if (limit_kib == 0 || mapped_kib == SYSFILE_UNKNOWN || getrlimit(RLIMIT_DATA, &limit) < 0)
		return;
	limit.rlim_cur = MIN(limit.rlim_cur, (mapped_kib + limit_kib) * 1024);
	setrlimit(RLIMIT_DATA, &limit);
}

/* A library's buffers get keys too, so all memory is locked, and overwritten when it is freed. */
static bool protect_memory(uint64_t limit_kib)
{
	size_t size = (size_t)limit_kib * 1024;
	void *room;

	prctl(PR_SET_DUMPABLE, 0);
#ifdef M_PERTURB
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_PERTURB, 0xff);
#endif
	if (mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) < 0)
		return false;
	/* Past ulimit -l, the lock would make allocations fail. */
	room = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (room == MAP_FAILED)
		munlockall();
	else
		munmap(room, size);
	return room != MAP_FAILED;
}

static _Noreturn void be_child(const struct child *child, pid_t parent)
{
	struct child_mailbox *mailbox = child->mailbox;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(EXIT_FAILURE);
	interrupt_reset_in_child();
	/* A limit of 1 also stops a dump that is piped to a handler; 0 does not. */
	if (setrlimit(RLIMIT_CORE, &(struct rlimit){ 1, 1 }) < 0)
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	/* Secrets are not inherited, and only a dumpable process owns its files in /proc. */
	prctl(PR_SET_DUMPABLE, 1);
	sysfile_write("/proc/self/oom_score_adj", "1000");
	leave_parent_files();
	child_limit_growth(child->task.memory_limit_kib);
	if (child->out_is_locked)
		mailbox->is_locked = protect_memory(child->task.memory_limit_kib);

	for (;;) {
		failure_keep(&mailbox->failure, child->task.run(mailbox->data));
		mailbox->finished = true;
		if (!child->stays)
			_exit(EXIT_SUCCESS);
		kill(parent, SIGCHLD);
		while (sem_wait(&mailbox->resumed) < 0)
			continue;
	}
}

static size_t mailbox_size(const struct child *child)
{
	return sizeof(*child->mailbox) + child->task.data_size;
}

static int start(const struct child_task *task, bool stays, bool *out_is_locked, struct child *out)
{
	pid_t parent = getpid();
	int fork_errno;

	out->task = *task;
	out->stays = stays;
	out->out_is_locked = out_is_locked;
	out->mailbox = mmap(NULL, mailbox_size(out), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (out->mailbox == MAP_FAILED)
		return fail_no_memory();
	if (out_is_locked)
		*out_is_locked = mlock(out->mailbox, mailbox_size(out)) == 0;
	memcpy(out->mailbox->data, task->data, task->data_size);
	sem_init(&out->mailbox->resumed, true, 0);

	interrupt_hold();
	out->pid = fork();
	fork_errno = errno;
	if (out->pid == 0)
		be_child(out, parent);
	if (out->pid > 0)
		interrupt_add_child(out->pid);
	interrupt_release();
	if (out->pid > 0)
		return 0;
	munmap(out->mailbox, mailbox_size(out));
	return fail(-ENOSYS, "cannot start a process: %s", strerror(fork_errno));
}

int child_start(const struct child_task *task, struct child *out)
{
	return start(task, false, NULL, out);
}

int child_start_staying(const struct child_task *task, struct child *out)
{
	return start(task, true, NULL, out);
}

void child_resume(struct child *child)
{
	memcpy(child->mailbox->data, child->task.data, child->task.data_size);
	child->mailbox->finished = false;
	sem_post(&child->mailbox->resumed);
}

static bool has_ended(const struct child *child)
{
	siginfo_t info = { 0 };

	return (child->stays && child->mailbox->finished) ||
	       waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 ||
	       info.si_pid == child->pid;
}

static bool wait_for_end(const struct child *child, double deadline_ms)
{
	sigset_t child_signal, before;
	double waited_ms = 0;

	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_signal, &before);
	while (!has_ended(child) && waited_ms < deadline_ms) {
		double start_ms = now_ms();
		struct timespec tick = { .tv_nsec = lround(fmin(TICK_MS, deadline_ms - waited_ms) *
							   1e6) };

		if (waiting_hook)
			waiting_hook();
		sigtimedwait(&child_signal, NULL, &tick);
		/* Time spent suspended, as by Ctrl-Z, does not count against the child. */
		waited_ms += fmin(now_ms() - start_ms, 5 * TICK_MS);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	return has_ended(child);
}

static int read_reply(const struct child *child)
{
	const struct child_mailbox *mailbox = child->mailbox;
	struct failure failure = mailbox->failure;

	/* A library may have overwritten the ends of the texts. */
	failure.message[sizeof(failure.message) - 1] = '\0';
	failure.option[sizeof(failure.option) - 1] = '\0';
	if (failure.code < 0)
		return failure_raise(&failure);
	if (child->out_is_locked)
		*child->out_is_locked &= mailbox->is_locked;
	memcpy(child->task.data, mailbox->data, child->task.data_size);
	return 0;
}

static int explain_death(const char *name, int status, const struct rusage *usage)
{
	double cpu_s = (timeval_ms(usage->ru_utime) + timeval_ms(usage->ru_stime)) / 1000;
	struct rlimit limit;

	/* At the hard limit the signal is SIGKILL. The kernel checks it by a coarser clock. */
	if (WIFSIGNALED(status) && getrlimit(RLIMIT_CPU, &limit) == 0 &&
	    cpu_s >= 0.9 * (double)limit.rlim_cur)
		return fail(-ENOSYS, "%s reached the limit of %s of CPU time (ulimit -t)", name,
			    format_time(1000 * (double)limit.rlim_cur).text);
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
		return fail(-ENOMEM, "%s was killed, most likely for lack of memory", name);
	/* glibc aborts a thread's exit without that library, which ldd does not list. */
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT &&
	    !dlopen("libgcc_s.so.1", RTLD_LAZY))
		return fail(-EDOM, "%s crashed, most likely because threads need libgcc_s.so.1",
			    name);
	if (WIFSIGNALED(status))
		return fail(-EDOM, "%s crashed: %s", name, strsignal(WTERMSIG(status)));
	return fail(-EDOM, "%s exited with status %d instead of returning", name,
		    WEXITSTATUS(status));
}

/* Returns its wait status. */
static int reap(pid_t pid, struct rusage *out_usage)
{
	int status = 0;

	interrupt_hold();
	kill(pid, SIGKILL);
	wait4(pid, &status, 0, out_usage);
	interrupt_remove_child(pid);
	interrupt_release();
	return status;
}

void child_abandon(struct child *child)
{
	reap(child->pid, NULL);
	munmap(child->mailbox, mailbox_size(child));
}

int child_finish(struct child *child, double deadline_ms)
{
	bool ended = wait_for_end(child, deadline_ms);
	struct rusage usage = { 0 };
	int status, r;

	if (child->stays && child->mailbox->finished && child->mailbox->failure.code == 0)
		return read_reply(child);
	status = reap(child->pid, &usage);
	if (child->mailbox->finished && (!child->stays || child->mailbox->failure.code))
		r = read_reply(child);
	else if (ended)
		r = explain_death(child->task.name, status, &usage);
	else
		r = fail(-ETIME, "%s did not return within %s", child->task.name,
			 format_time(deadline_ms).text);
	explicit_bzero(child->mailbox, mailbox_size(child));
	munmap(child->mailbox, mailbox_size(child));
	return r;
}

int child_run_locked(const struct child_task *task, double deadline_ms, bool *out_is_locked)
{
	struct child child;
	int r = start(task, false, out_is_locked, &child);

	if (r < 0)
		return r;
	return child_finish(&child, deadline_ms);
}

int child_run(const struct child_task *task, double deadline_ms)
{
	return child_run_locked(task, deadline_ms, NULL);
}
