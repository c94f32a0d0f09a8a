// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/comparison.h"

#include <math.h>

#include "report/saved.h"

#define SOURCES_MAX 64

/* Parameters that tell a sweep's rows apart only if some file has several values of them. */
static const char *const minor_keys[] = { "threads", "jobs", "password_length", "salt_length",
					  "output_length" };

struct builder {
	json_object *sources, *cells, *thresholds;
	json_object *baselines; /* by KDF and cell */
	json_object *best;      /* the entries of `thresholds`, by series, threshold and source */
	const struct list *thresholds_ms;
	bool varies[ARRAY_SIZE(minor_keys)];
};

/* What one row or result contributes. */
struct point {
	const char *kdf;
	struct line source, cell;
	int64_t memory_kib, t_cost;
	double ms;
};

static json_object *array_of(json_object *document, const char *key)
{
	return json_get(document, key, json_type_array);
}

static json_object *entries_of(json_object *document)
{
	return array_of(document, "rows") ?: array_of(document, "results");
}

/* Whether one KDF has two values of `key` in the entries. */
static bool varies_within_kdf(json_object *entries, const char *key)
{
	CLEANUP(json_release) json_object *first = json_object_new_object();

	for (size_t i = 0; i < json_length(entries); i++) {
		json_object *entry = json_object_array_get_idx(entries, i);
		struct line series =
			line_printf("%s %s", json_get_text(entry, "kdf"),
				    text_equal(key, "impl") ? "" : json_get_text(entry, "impl"));
		json_object *earlier = json_object_object_get(first, series.text);

		if (!earlier)
			json_object_object_add(first, series.text, json_object_get(entry));
		else if (!json_object_equal(json_object_object_get(earlier, key),
					    json_object_object_get(entry, key)))
			return true;
	}
	return false;
}

static int add_source(struct builder *builder, const struct comparison_input *input,
		      const char *name)
{
	json_object *source;

	for (size_t i = 0; i < json_length(builder->sources); i++)
		if (text_equal(
			    json_get_text(json_object_array_get_idx(builder->sources, i), "source"),
			    name))
			return 0;
	if (json_length(builder->sources) == SOURCES_MAX)
		return fail(-EINVAL, "at most %d files and implementations can be compared",
			    SOURCES_MAX);
	source = json_append_object(builder->sources);
	json_set_text(source, "source", name);
	json_set_text(source, "cpu",
		      json_get_text(json_get(input->document, "machine", json_type_object), "cpu"));
	return 0;
}

static json_object *add_point(json_object *array, const struct point *point)
{
	json_object *object = array ? json_append_object(array) : json_object_new_object();

	json_set_text(object, "kdf", point->kdf);
	json_set_text(object, "cell", point->cell.text);
	json_set_text(object, "source", point->source.text);
	json_set_count(object, "memory_kib", point->memory_kib);
	json_set_count(object, "t_cost", point->t_cost);
	json_set_number(object, "ms", point->ms);
	return object;
}

/* The first point of a cell, as an object with its t_cost and ms. */
static json_object *baseline_for(struct builder *builder, const struct point *point)
{
	struct line key = line_printf("%s\n%s", point->kdf, point->cell.text);

	if (!json_object_object_get(builder->baselines, key.text))
		json_object_object_add(builder->baselines, key.text, add_point(NULL, point));
	return json_object_object_get(builder->baselines, key.text);
}

static double cost_of(int64_t memory_kib, int64_t t_cost)
{
	return (double)MAX(memory_kib, 1) * ((double)t_cost + 0.5);
}

/* Keeps the costliest point of a series that is within the threshold. */
static void offer(struct builder *builder, struct point point, const char *series,
		  uint64_t threshold_ms)
{
	struct line key;
	json_object *best;

	point.cell = line_printf("%s%swithin %s", series, *series ? ", " : "",
				 format_time((double)threshold_ms).text);
	key = line_printf("%s\n%s\n%s", point.kdf, point.cell.text, point.source.text);
	best = json_object_object_get(builder->best, key.text);
	if (!best) {
		best = add_point(builder->thresholds, &(struct point){ point.kdf, point.source,
								       point.cell, -1, -1, NAN });
		json_set_count(best, "threshold_ms", (int64_t)threshold_ms);
		json_object_object_add(builder->best, key.text, json_object_get(best));
	}
	if (point.ms <= (double)threshold_ms &&
	    cost_of(point.memory_kib, point.t_cost) >
		    cost_of(json_get_count(best, "memory_kib"), json_get_count(best, "t_cost"))) {
		json_set_count(best, "memory_kib", point.memory_kib);
		json_set_count(best, "t_cost", point.t_cost);
		json_set_number(best, "ms", point.ms);
	}
}

/* Black boxes are matched by what was asked, since their measured sizes differ a little. */
static struct label memory_label(json_object *entry)
{
	int64_t kib = json_get_count(entry, "asked_memory_kib");

	if (kib <= 0 && text_equal(json_get_text(entry, "impl"), "phs") &&
	    json_get_count(entry, "m_cost") >= 0)
		return label_printf("m_cost %lld", (long long)json_get_count(entry, "m_cost"));
	kib = kib > 0 ? kib : json_get_count(entry, "memory_kib");
	return kib > 0 ? format_size((uint64_t)kib) : label_printf("%s", "");
}

static void add_row(struct builder *builder, json_object *row, struct point point)
{
	struct label memory = memory_label(row);
	struct line series = { "" };

	point.ms = json_get_number(row, "mean_ms");
	if (!(point.ms > 0) || point.t_cost < 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(minor_keys); i++)
		if (builder->varies[i])
			line_append(&series, "%s%s %lld", *series.text ? ", " : "", minor_keys[i],
				    (long long)json_get_count(row, minor_keys[i]));
	point.cell = line_printf("%s%st=%lld%s%s", memory.text, *memory.text ? ", " : "",
				 (long long)point.t_cost, *series.text ? ", " : "", series.text);
	json_set_number(add_point(builder->cells, &point), "speed",
			json_get_number(baseline_for(builder, &point), "ms") / point.ms);
	for (size_t i = 0; i < builder->thresholds_ms->count; i++)
		offer(builder, point, series.text, builder->thresholds_ms->values[i]);
}

static bool find_model(json_object *document, json_object *result, struct model *out)
{
	static const char *const keys[] = { "kdf", "impl", "memory_kib", "threads" };
	json_object *models = array_of(document, "models");

	for (size_t i = 0; i < json_length(models); i++) {
		json_object *model = json_object_array_get_idx(models, i);
		size_t same = 0;

		for (size_t k = 0; k < ARRAY_SIZE(keys); k++)
			same += json_object_equal(json_object_object_get(model, keys[k]),
						  json_object_object_get(result, keys[k])) != 0;
		if (same == ARRAY_SIZE(keys))
			return !saved_model(model, out);
	}
	return false;
}

/* Each source chose its own t_cost, so the speed is that of this one's model at the baseline's. */
static void add_result(struct builder *builder, json_object *document, json_object *result,
		       struct point point)
{
	struct label memory = memory_label(result);
	double target_ms = json_get_number(result, "target_ms");
	json_object *baseline;
	struct point modelled;
	struct model model;

	if (!find_model(document, result, &model))
		return;
	point.ms = json_get_number(result, "predicted_ms");
	point.cell =
		line_printf("%s%s%s", memory.text, *memory.text ? ", " : "",
			    isnan(target_ms) ? label_printf("t=%lld", (long long)point.t_cost).text
					     : format_time(target_ms).text);
	modelled = point;
	modelled.t_cost = MAX(point.t_cost, (int64_t)model.scale.min_t_cost);
	modelled.ms = model_predict_ms(&model, (uint32_t)modelled.t_cost);
	baseline = baseline_for(builder, &modelled);
	json_set_number(
		add_point(builder->cells, &point), "speed",
		json_get_number(baseline, "ms") /
			model_predict_ms(&model, (uint32_t)json_get_count(baseline, "t_cost")));
	for (size_t i = 0; i < builder->thresholds_ms->count; i++) {
		modelled.t_cost =
			model_t_cost_within(&model, (double)builder->thresholds_ms->values[i]);
		modelled.ms = model_predict_ms(&model, (uint32_t)modelled.t_cost);
		offer(builder, modelled, memory.text, builder->thresholds_ms->values[i]);
	}
}

static int add_input(struct builder *builder, const struct comparison_input *input)
{
	json_object *entries = entries_of(input->document);
	bool by_impl = varies_within_kdf(entries, "impl");
	size_t cells_before = json_length(builder->cells);

	for (size_t i = 0; i < json_length(entries); i++) {
		json_object *entry = json_object_array_get_idx(entries, i);
		struct point point = { .kdf = json_get_text(entry, "kdf"),
				       .memory_kib = json_get_count(entry, "memory_kib"),
				       .t_cost = json_get_count(entry, "t_cost") };
		int r;

		point.source = line_printf("%s%s%s", input->path, by_impl ? ":" : "",
					   by_impl ? json_get_text(entry, "impl") : "");
		r = add_source(builder, input, point.source.text);
		if (r < 0)
			return r;
		/* The same library is in another directory on another machine. */
		point.kdf = strrchr(point.kdf, '/') ? strrchr(point.kdf, '/') + 1 : point.kdf;
		if (array_of(input->document, "rows"))
			add_row(builder, entry, point);
		else
			add_result(builder, input->document, entry, point);
	}
	if (json_length(builder->cells) == cells_before)
		return fail(-EINVAL, "cannot use %s: it has no measured 'rows' or 'results'",
			    input->path);
	return 0;
}

/* The geometric mean of each source's speeds, for each KDF, over the cells that it does not lead.
 */
static void summarise(const struct builder *builder, json_object *kdfs)
{
	CLEANUP(json_release) json_object *index = json_object_new_object();

	for (size_t i = 0; i < json_length(builder->cells); i++) {
		json_object *cell = json_object_array_get_idx(builder->cells, i), *summary;
		const char *kdf = json_get_text(cell, "kdf"),
			   *source = json_get_text(cell, "source");
		json_object *baseline = json_object_object_get(
			builder->baselines,
			line_printf("%s\n%s", kdf, json_get_text(cell, "cell")).text);
		struct line key = line_printf("%s\n%s", kdf, source);
		double count;

		if (text_equal(json_get_text(baseline, "source"), source))
			continue;
		summary = json_object_object_get(index, key.text);
		if (!summary) {
			summary = json_append_object(kdfs);
			json_object_object_add(index, key.text, json_object_get(summary));
			json_set_text(summary, "kdf", kdf);
			json_set_text(summary, "source", source);
			json_set_number(summary, "speed", 1);
			json_set_count(summary, "cells", 0);
		}
		count = json_get_number(summary, "cells") + 1;
		json_set_number(summary, "speed",
				pow(json_get_number(summary, "speed"), 1 - 1 / count) *
					pow(json_get_number(cell, "speed"), 1 / count));
		json_set_count(summary, "cells", (int64_t)count);
	}
}

int comparison_build(const struct comparison_input *inputs, size_t count,
		     const struct list *thresholds_ms, json_object *out)
{
	CLEANUP(json_release) json_object *baselines = json_object_new_object();
	CLEANUP(json_release) json_object *best = json_object_new_object();
	struct builder builder = { .baselines = baselines,
				   .best = best,
				   .thresholds_ms = thresholds_ms };
	int r = 0;

	builder.sources = json_set_array(out, "sources");
	builder.cells = json_set_array(out, "cells");
	builder.thresholds = json_set_array(out, "thresholds");
	for (size_t i = 0; i < count; i++)
		for (size_t k = 0; k < ARRAY_SIZE(minor_keys); k++)
			builder.varies[k] |= varies_within_kdf(array_of(inputs[i].document, "rows"),
							       minor_keys[k]);
	for (size_t i = 0; r == 0 && i < count; i++)
		r = add_input(&builder, &inputs[i]);
	summarise(&builder, json_set_array(out, "kdfs"));
	return r;
}
