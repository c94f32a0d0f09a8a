// SPDX-License-Identifier: GPL-2.0-or-later
#include "lab/plugins.h"

#include "base/activity.h"
#include "lab/phs.h"
#include "measure/child.h"

#define LOADING_DEADLINE_MS 3000
#define EXPLORING_GUESS_MS 2000

struct plugins plugins_for(const struct cost_spec *costs, const struct machine *machine,
			   bool verbose)
{
	return (struct plugins){ .machine = machine,
				 .threads = (uint32_t)list_first(&costs->threads, 0),
				 .given_m_cost = costs->m_cost.count > 0,
				 .verbose = verbose };
}

int plugins_inspect(struct kdf_selection *selection)
{
	FOR_EACH (kdf, selection->kdfs, selection->count) {
		struct phs_facts facts = { .kdf = kdf };
		const struct child_task task = { phs_inspect, &facts, sizeof(facts), kdf->name,
						 KIB_PER_GIB };
		int r;

		if (kdf->family != KDF_PHS)
			continue;
		phs_attach(kdf);
		r = child_run(&task, LOADING_DEADLINE_MS);
		if (r == -EINVAL || r == -ENOSYS)
			return r;
		if (!facts.takes_threads)
			kdf->max_threads = 1;
		kdf->code_bytes = facts.code_bytes;
	}
	return 0;
}

static void explore(const struct plugins *plugins, struct kdf *kdf, struct plugin *plugin)
{
	struct live live = { .machine = plugins->machine, .kdf = kdf, .verbose = plugins->verbose };
	const struct probe probe = live_probe(&live);
	struct blackbox *box = &plugin->box;
	struct kdf_cost usual, small;
	struct sample sample;
	bool has_memory_cost;

	activity_begin(line_printf("exploring %s", kdf->name).text, EXPLORING_GUESS_MS);
	box->least.threads = MIN(plugins->threads ?: machine_default_threads(plugins->machine),
				 kdf->max_threads);
	/* A length that every candidate of the competition had to support. */
	box->least.output_length = 32;
	if (failure_keep(&plugin->failure, blackbox_find_least(box, &probe)) < 0)
		return;
	usual = box->least;
	usual.output_length = DEFAULT_KEY_BITS / 8;
	if (probe.run(probe.context, &usual, LOADING_DEADLINE_MS, &sample) == -EDOM)
		kdf->usual_output_length = box->least.output_length;
	live.warm_up = &box->least;
	live.exact_peak = true;
	has_memory_cost = blackbox_find_memory_cost(box, &probe, &small);
	live.exact_peak = false;
	kdf->scale = blackbox_find_scale(box, &probe, &small);
	kdf->least_m_cost = box->least.m_cost;
	if (!has_memory_cost && !plugins->given_m_cost)
		kdf->memory = MEMORY_NONE;
}

int plugins_explore(struct plugins *plugins, struct kdf_selection *selection)
{
	int r = plugins_inspect(selection);

	for (struct kdf *kdf = selection->kdfs; r == 0 && kdf < selection->kdfs + selection->count;
	     kdf++) {
		if (kdf->family != KDF_PHS)
			continue;
		if (!plugins->all)
			plugins->all = calloc(selection->count, sizeof(*plugins->all));
		if (!plugins->all)
			return fail_no_memory();
		plugins->all[plugins->count].kdf = kdf;
		explore(plugins, kdf, &plugins->all[plugins->count++]);
	}
	activity_end();
	return r;
}

void plugins_free(struct plugins *plugins)
{
	free(plugins->all);
}

static int resolve(struct plugin *plugin, struct live *live, struct kdf_cost *shape,
		   double deadline_ms)
{
	struct live sizing = { .machine = live->machine,
			       .kdf = live->kdf,
			       .warm_up = &plugin->box.least,
			       .exact_peak = true,
			       .verbose = live->verbose };
	const struct probe probe = live_probe(&sizing);
	struct kdf_cost cost = *shape;
	struct sample sample;
	int r;

	if (plugin->failure.code)
		return failure_raise(&plugin->failure);
	live->warm_up = &plugin->box.least;
	if (live->kdf->memory == MEMORY_NONE)
		return 0;
	if (shape->memory_kib) {
		r = blackbox_find_m_cost(&plugin->box, &probe, live->may_shrink, shape);
		live->least_t_cost = blackbox_least_t_cost(&plugin->box, shape->m_cost);
		for (size_t i = 0; i < plugin->box.size_count; i++)
			if (plugin->box.sizes[i].m_cost == shape->m_cost)
				live->least_ms = plugin->box.sizes[i].ms;
		if (r < 0)
			return fail_in(r, "%s", live->kdf->name);
		return 0;
	}
	cost.t_cost = live->least_t_cost = blackbox_least_t_cost(&plugin->box, shape->m_cost);
	r = probe.run(probe.context, &cost, deadline_ms, &sample);
	if (r < 0)
		return r;
	shape->memory_kib = MAX(sample.peak_memory_kib, 1);
	live->least_ms = sample.wall_ms;
	return 0;
}

int plugins_resolve(struct plugins *plugins, struct live *live, struct kdf_cost *shape,
		    double deadline_ms)
{
	for (size_t i = 0; i < plugins->count; i++)
		if (plugins->all[i].kdf == live->kdf)
			return resolve(&plugins->all[i], live, shape, deadline_ms);
	return 0;
}

static int resolve_for_timing(void *context, struct live *live, struct kdf_cost *shape,
			      double deadline_ms)
{
	return plugins_resolve(context, live, shape, fmin(deadline_ms, PLUGIN_DEADLINE_MS));
}

struct black_boxes plugins_as_black_boxes(struct plugins *plugins)
{
	return (struct black_boxes){ resolve_for_timing, plugins };
}
