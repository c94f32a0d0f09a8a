// SPDX-License-Identifier: GPL-2.0-or-later
#include "lab/stream.h"

#include <endian.h>
#include <signal.h>

#include "base/clock.h"
#include "lab/plugins.h"
#include "measure/child.h"

#define SALT "kdfcalstreamsalt"
#define BATCH_MS 250
#define BATCH_DEADLINE_MS 600e3
#define COUNTERS (UINT64_C(1) << 32)

/* The hashes of consecutive counters that one child makes. */
struct batch {
	const struct kdf *kdf;
	struct kdf_cost cost;
	uint64_t next, end;
	size_t length;
	uint8_t bytes[1 << 17];
};

static void set_counter(const struct kdf *kdf, uint32_t counter, struct kdf_data *data)
{
	uint32_t little_endian = htole32(counter);

	/* crypt(3) ends a password at a zero byte. */
	if (kdf->library->setting) {
		data->password_length = (size_t)snprintf((char *)data->password,
							 sizeof(data->password), "%08x", counter);
		return;
	}
	memcpy(data->password, &little_endian, sizeof(little_endian));
	data->password_length = sizeof(little_endian);
}

static int fill_batch(void *argument)
{
	struct batch *batch = argument;
	struct kdf_data data = { .salt = SALT, .salt_length = strlen(SALT) };
	size_t length = batch->cost.output_length;
	double end_ms = now_ms() + BATCH_MS;

	batch->length = 0;
	do {
		int r;

		set_counter(batch->kdf, (uint32_t)batch->next++, &data);
		r = run_derive(batch->kdf, &batch->cost, &data);
		if (r < 0)
			return r;
		memcpy(batch->bytes + batch->length, data.output, length);
		batch->length += length;
	} while (batch->next < batch->end && batch->length + length <= sizeof(batch->bytes) &&
		 now_ms() < end_ms);
	return 0;
}

static int write_batches(struct batch *batch, uint64_t memory_limit_kib)
{
	const struct child_task task = { fill_batch, batch, sizeof(*batch), batch->kdf->name,
					 memory_limit_kib };

	signal(SIGPIPE, SIG_IGN);
	while (batch->next < batch->end) {
		int r = child_run(&task, BATCH_DEADLINE_MS);

		for (size_t done = 0; r == 0 && done < batch->length;) {
			ssize_t count =
				write(STDOUT_FILENO, batch->bytes + done, batch->length - done);

			if (count < 0 && errno == EPIPE)
				return 0;
			if (count < 0)
				return fail(-ENOSYS, "cannot write to standard output: %s",
					    strerror(errno));
			done += (size_t)count;
		}
		if (r < 0)
			return r;
	}
	return 0;
}

static int select_kdf(const struct stream_spec *spec, struct kdf_selection *selection)
{
	const struct list *lists[] = { &spec->costs.memory_kib, &spec->costs.m_cost,
				       &spec->costs.t_cost, &spec->costs.threads,
				       &spec->output_length };
	const char *kdfs = spec->costs.kdfs ?: "argon2id", *libraries = spec->costs.libraries;
	bool any_list = strchr(kdfs, ',') || (libraries && strchr(libraries, ','));
	int r;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		any_list |= lists[i]->count > 1;
	if (any_list)
		return fail(-EINVAL, "stream takes one KDF at one cost, not a list");
	r = registry_select_all(kdfs, libraries, selection);
	if (r < 0)
		return r;
	if (selection->kdfs[0].library->hides_output && selection->count == 1)
		return fail(-EINVAL, "libcryptsetup does not give out the keys that it derives; "
				     "choose another --impl");
	selection->kdfs[0] = selection->kdfs[selection->kdfs[0].library->hides_output];
	selection->count = 1;
	return 0;
}

static int choose_cost(const struct stream_spec *spec, struct plugins *plugins, struct live *live,
		       struct kdf_cost *cost)
{
	const struct kdf *kdf = live->kdf;
	struct memory_room room = live_room(live->machine, kdf);
	int r = request_check_memory(&spec->costs, kdf, 1);

	cost->t_cost = (uint32_t)list_first(&spec->costs.t_cost, kdf->scale.min_t_cost);
	cost->threads = (uint32_t)list_first(&spec->costs.threads, 1);
	cost->output_length =
		(uint32_t)list_first(&spec->output_length, kdf_default_output_length(kdf));
	if (spec->costs.m_cost.count || (kdf->family == KDF_PHS && !spec->costs.memory_kib.count))
		kdf_set_m_cost(kdf, (uint32_t)list_first(&spec->costs.m_cost, kdf->least_m_cost),
			       cost);
	else
		kdf_set_memory(kdf,
			       list_first(&spec->costs.memory_kib,
					  MAX(kdf->min_memory_kib, 8 * cost->threads)),
			       cost);
	if (r == 0)
		r = kdf_check_limits(kdf, cost);
	if (r == 0)
		r = memory_room_check(&room, cost->memory_kib);
	if (r < 0)
		return r;
	return plugins_resolve(plugins, live, cost, PLUGIN_DEADLINE_MS);
}

int stream_run(const struct stream_spec *spec)
{
	struct batch batch = { 0 };
	CLEANUP(registry_selection_free) struct kdf_selection selection = { 0 };
	struct machine machine = { 0 };
	CLEANUP(plugins_free) struct plugins plugins = plugins_for(&spec->costs, &machine, false);
	struct live live = { .machine = &machine, .kdf = selection.kdfs };
	int r = select_kdf(spec, &selection);

	if (r == 0 && isatty(STDOUT_FILENO))
		return fail(-EINVAL, "the stream is binary; send it to a file or a pipe: kdfcal "
				     "stream | dieharder -a -g 200");
	machine_read("", &machine);
	if (r == 0)
		r = plugins_explore(&plugins, &selection);
	if (r == 0)
		r = choose_cost(spec, &plugins, &live, &batch.cost);
	if (r < 0)
		return r;
	batch.kdf = live.kdf;
	batch.end = spec->count ?: COUNTERS;
	return write_batches(&batch, live_run(&live, &batch.cost).memory_limit_kib);
}
