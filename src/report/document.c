// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/document.h"

#include "audit/attack.h"
#include "config.h"
#include "kdf/libcryptsetup.h"
#include "kdf/registry.h"
#include "kdf/strength.h"
#include "timing/saved.h"

static const char *text_or_null(const char *text)
{
	return *text ? text : NULL;
}

static int64_t size_or_null(uint64_t kib)
{
	return kib && kib < INT64_MAX ? (int64_t)kib : -1;
}

json_object *document_new(const struct machine *machine)
{
	json_object *document = json_object_new_object(), *object, *libraries;
	const struct kdf_library *library;

	json_set_count(document, "schema", SCHEMA_VERSION);
	json_set_text(document, "version", KDFCAL_VERSION);
	if (!machine) {
		json_object_object_add(document, "machine", NULL);
		return document;
	}
	object = json_set_object(document, "machine");
	json_set_text(object, "cpu", text_or_null(machine->cpu_model.text));
	json_set_text(object, "architecture", machine->architecture.text);
	json_set_count(object, "cpus", machine->online_cpus);
	json_set_count(object, "usable_cpus", machine_usable_cpus(machine));
	json_set_count(object, "memory_kib", size_or_null(machine->total_memory_kib));
	json_set_count(object, "memory_limit_kib", size_or_null(machine->room.kib));
	json_set_text(object, "kernel", machine->kernel.text);
	json_set_flag(object, "on_battery", machine->on_battery);
	json_set_flag(object, "saving_power", *machine->saving_power.text);
	json_set_text(object, "crypto_backend", text_or_null(libcryptsetup_backend()));
	libraries = json_set_object(object, "libraries");
	for (size_t i = 0; (library = registry_library_at(i)); i++)
		json_set_text(libraries, library->name, library->version());
	return document;
}

void document_set_shape(json_object *object, const struct kdf *kdf, const struct kdf_cost *cost)
{
	bool has_m_cost = kdf->memory != MEMORY_NONE;

	json_set_count(object, "memory_kib", size_or_null(cost->memory_kib));
	json_set_count(object, "m_cost", has_m_cost ? (int64_t)cost->m_cost : -1);
	json_set_count(object, "threads", cost->threads);
}

static void set_step(json_object *object, const char *key, struct step step)
{
	json_object *member;

	if (isnan(step.ms)) {
		json_object_object_add(object, key, NULL);
		return;
	}
	member = json_set_object(object, key);
	json_set_count(member, "t_cost", step.t_cost);
	json_set_number(member, "predicted_ms", step.ms);
}

static void set_disturbance(json_object *object, unsigned int disturbance)
{
	json_object *causes;

	json_set_flag(object, "disturbed", disturbance);
	causes = json_set_array(object, "disturbed_by");
	for (unsigned int i = 0; i < DISTURBANCE_KINDS; i++)
		if (disturbance & 1U << i)
			json_object_array_add(causes, json_text(disturbance_name(i)));
}

static void set_advice(json_object *object, const struct result *result)
{
	const struct kdf *kdf = result->cell.kdf;
	uint64_t unlock_kib = 0;
	double unused_percent = NAN;
	struct line setting = { "" };

	if (result->cost.memory_kib)
		unlock_kib = result->cost.memory_kib + UNLOCK_OVERHEAD_KIB;
	if (result->status == STATUS_COARSE)
		unused_percent = 100 * (1 - result->below.ms / result->cell.target_ms);
	if (result_has_cost(result) && kdf->library->setting)
		setting = kdf->library->setting(kdf, &result->cost);
	json_set_count(object, "unlock_memory_kib", size_or_null(unlock_kib));
	json_set_flag(object, "below_minimum",
		      result_has_cost(result) && !result->random_key &&
			      strength_missed_minimum(kdf->family, kdf->hash, &result->cost));
	json_set_count(object, "suggested_memory_kib", size_or_null(result->suggested_memory_kib));
	json_set_text(object, "reason", text_or_null(result->reason.text));
	json_set_number(object, "unused_percent", unused_percent);
	json_set_text(object, "setting", text_or_null(setting.text));
	json_set_text(object, "profile", result->profile);
	json_set_flag(object, "interpolated", result->interpolated);
	json_set_text(object, "args", text_or_null(args_for_cryptsetup(result).text));
}

static void set_slowdown(json_object *object, const struct slowdown *slowdown)
{
	json_set_number(object, "slowdown", slowdown->source ? slowdown->factor : NAN);
	json_set_text(object, "slowdown_source", slowdown_source_name(slowdown->source));
	json_set_text(object, "grub_version",
		      slowdown->grub_version ? grub_version_text(slowdown->grub_version).text
					     : NULL);
}

void document_set_enough(json_object *object, double guesses_per_s)
{
	json_set_number(object, "enough_bits", attack_enough_bits(guesses_per_s));
	json_set_count(object, "enough_words",
		       isnan(guesses_per_s) ? -1 : (int64_t)attack_enough_words(guesses_per_s));
}

json_object *document_begin_result(const struct result *result)
{
	json_object *object = json_object_new_object(), *adjusted;
	const struct cell *cell = &result->cell;

	json_set_text(object, "kdf", cell->kdf->name);
	json_set_text(object, "impl", cell->kdf->library->name);
	json_set_count(object, "asked_memory_kib", size_or_null(cell->asked_memory_kib));
	document_set_shape(object, cell->kdf, &result->cost);
	json_set_number(object, "target_ms", cell->target_ms);
	json_set_text(object, "status", status_name(result->status));
	adjusted = json_set_array(object, "adjusted");
	if (result->adjusted_memory)
		json_object_array_add(adjusted, json_text("memory"));
	if (result->adjusted_time)
		json_object_array_add(adjusted, json_text("time"));
	json_set_count(object, "t_cost",
		       result_has_cost(result) ? (int64_t)result->cost.t_cost : -1);
	json_set_number(object, "predicted_ms", result->predicted_ms);
	json_set_number(object, "low_ms", result->low_ms);
	json_set_number(object, "high_ms", result->high_ms);
	json_set_number(object, "measured_ms", result->measured_ms);
	set_step(object, "below", result->below);
	set_step(object, "above", result->above);
	json_set_count(object, "min_t_cost", result->least.t_cost);
	json_set_number(object, "min_ms", result->least.ms);
	set_disturbance(object, result->disturbance);
	json_set_count(object, "keyslot", result->keyslot);
	json_set_number(object, "cumulative_ms", result->cumulative_ms);
	json_set_text(object, "action", result->action);
	json_set_count(object, "key_size_bits", 8 * (int64_t)result->cost.output_length);
	set_advice(object, result);
	set_slowdown(object, &result->slowdown);
	json_set_number(object, "estimated_guesses_per_s", result_guesses_per_s(result));
	json_set_number(object, "previous_guesses_per_s", result->previous_guesses_per_s);
	json_set_text(object, "path", result->path);
	json_set_flag(object, "random_key", result->random_key);
	return object;
}

void document_end_result(json_object *object, const struct result *result)
{
	const struct keyslot_cost cost = result_keyslot_cost(result);
	json_object *stronger;

	json_set_number(object, "likely_guesses_per_s",
			isnan(result_guesses_per_s(result)) ? NAN
							    : attack_likely_guesses_per_s(&cost));
	if (!result->stronger.factor) {
		json_object_object_add(object, "stronger", NULL);
		return;
	}
	stronger = json_set_object(object, "stronger");
	json_set_count(stronger, "memory_kib", (int64_t)result->stronger.cost.memory_kib);
	json_set_number(stronger, "factor", attack_round(result->stronger.factor));
}

json_object *document_result(const struct result *result)
{
	json_object *object = document_begin_result(result);

	document_set_enough(object, result_guesses_per_s(result));
	document_end_result(object, result);
	return object;
}

json_object *document_model(const struct model *model)
{
	json_object *object = json_object_new_object(), *samples;

	json_set_text(object, "kdf", model->kdf->name);
	json_set_text(object, "impl", model->kdf->library->name);
	document_set_shape(object, model->kdf, &model->shape);
	json_set_count(object, "key_size_bits", 8 * (int64_t)model->shape.output_length);
	json_set_count(object, "asked_memory_kib", size_or_null(model->asked_memory_kib));
	json_set_flag(object, "interpolated", model->interpolated);
	json_set_flag(object, "serial", model->kdf->serial);
	json_set_text(object, "scale", scale_kind_name(model->scale.kind));
	json_set_number(object, "growth", model->scale.growth ?: NAN);
	json_set_count(object, "min_t_cost", model->scale.min_t_cost);
	json_set_count(object, "max_t_cost", model->scale.max_t_cost);
	json_set_number(object, "fixed_ms", model->fixed_ms);
	json_set_number(object, "work_ms", model->work_ms);
	json_set_number(object, "floor_ms", model->floor_ms);
	json_set_number(object, "low_factor", model->low_factor);
	json_set_number(object, "high_factor", model->high_factor);
	set_slowdown(object, &model->slowdown);
	json_set_number(object, "slowdown_range",
			model->slowdown.source ? model->slowdown.high : NAN);
	set_disturbance(object, model->disturbance);
	samples = json_set_array(object, "samples");
	FOR_EACH (sample, model->samples, model->sample_count) {
		json_object *entry = json_append_object(samples);

		json_set_count(entry, "t_cost", sample->t_cost);
		json_set_number(entry, "wall_ms", sample->wall_ms);
		json_set_number(entry, "cpu_ms", sample->cpu_ms);
		json_set_number(entry, "system_ms", sample->system_ms);
		json_set_number(entry, "idle_ms", sample_idle_ms(sample));
		json_set_flag(entry, "warm", sample->warm);
	}
	return object;
}

void document_add_models(json_object *document, const struct report *report)
{
	json_object *models = json_set_array(document, "models");

	for (size_t i = 0; i < report->model_count; i++)
		json_object_array_add(models, document_model(&report->models[i]));
	json_object_object_add(document, "digest",
			       report->digest ? document_model(report->digest) : NULL);
	if (report->profile_machine)
		json_object_object_add(document, "machine",
				       json_object_get(report->profile_machine));
}

json_object *document_of_report(const struct report *report)
{
	json_object *document = document_new(report->machine);
	json_object *results = json_set_array(document, "results");

	for (size_t i = 0; i < report->result_count; i++)
		json_object_array_add(results, document_result(&report->results[i]));
	document_add_models(document, report);
	return document;
}
