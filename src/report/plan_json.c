// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/attack.h"
#include "plan/shares.h"
#include "report/advice.h"
#include "report/audit.h"
#include "report/csv.h"
#include "report/document.h"
#include "report/formats.h"
#include "report/json_output.h"
#include "report/plan.h"

/* A result for a keyslot that no calibration has made. `kdf` and `name` have to outlive it. */
static struct result result_as_found(const struct audited_keyslot *audited,
				     const struct label *name, struct kdf *kdf)
{
	const struct keyslot_cost *cost = &audited->keyslot.kdf;
	struct result result;

	*kdf = *registry_find(keyslot_type_name(cost->family), "libcryptsetup");
	kdf->name = name->text;
	if (cost->family == KDF_PBKDF2)
		kdf->hash = cost->hash.text;
	result =
		result_for_cell(&(struct cell){ .kdf = kdf, .cost = cost->cost, .target_ms = NAN });
	result.predicted_ms = audited->own.ms;
	return result;
}

const char *plan_action(const struct disk *disk, const struct change *change)
{
	if (change->was_written)
		return change->was_resumed ? "resumed" : "written";
	if (change->effect.writes && (disk->plan->is_confirmed || !disk->failure.code))
		return disk->spec->dry_run ? "dry-run" : NULL;
	if (change_takes_passphrase(disk, change) && !change->key && !disk->failure.code)
		return "no-key";
	return "unchanged";
}

static json_object *describe_change(const struct disk *disk, const struct change *change,
				    const struct audited_keyslot *after)
{
	const struct keyslot *keyslot = &after->keyslot;
	const struct audited_device *stage = audit_stage(disk_after(disk), change->opener->kind);
	const struct label name = keyslot_kdf_name(&keyslot->kdf);
	struct kdf kdf;
	struct result result = result_as_found(after, &name, &kdf);
	json_object *object;

	if (!change->as_random && !keyslot_same_cost(&change->old.kdf, &keyslot->kdf) &&
	    keyslot_same_cost(&change->cost, &keyslot->kdf))
		result = change->result;
	if (keyslot_same_cost(&change->cost, &keyslot->kdf))
		result.stronger = change->result.stronger;
	result.path = disk_path(disk);
	result.keyslot = keyslot->number;
	result.action = plan_action(disk, change);
	if (!result.action)
		result.status = STATUS_FAILED;
	result.reason = advice_for_change(disk, change);
	result.measured_ms = change->measured_ms;
	result.cumulative_ms = audit_wait_ms(audit_keyslot(stage, keyslot->number));
	result.random_key = keyslot->bound && !after->passphrase;
	if (change_takes_passphrase(disk, change))
		result.previous_guesses_per_s = attack_rounded_guesses_per_s(&change->old.kdf);
	object = document_begin_result(&result);
	json_set_flag(object, "weak", change_remains_weak(disk, change));
	json_set_text(object, "priority", priority_name(keyslot->priority));
	json_set_flag(object, "outside_policy", change_remains_outside(disk, change));
	document_set_enough(object, result_guesses_per_s(&result));
	json_object_object_add(object, "refusal", json_failure(&change->refusal));
	document_end_result(object, &result);
	return object;
}

static void add_advice(void *array, const char *text, bool is_command)
{
	(void)is_command;
	json_object_array_add(array, json_text(text));
}

static void set_unless_empty(json_object *object, const char *key, const char *text)
{
	json_set_text(object, key, *text ? text : NULL);
}

static void add_device(json_object *devices, const struct disk *disk)
{
	json_object *object = json_append_object(devices);
	bool is_planned = disk->spec->dry_run && disk_is_usable(disk);
	bool converted = disk->was_converted || (is_planned && disk_converts(disk));

	json_set_text(object, "path", disk_path(disk));
	set_unless_empty(object, "name", disk->boot.volume.name.text);
	set_unless_empty(object, "uuid", disk->found.uuid.text);
	json_set_count(object, "luks_version",
		       disk->found.version ? disk->found.version + converted : -1);
	json_set_flag(object, "absent", disk->absent);
	set_unless_empty(object, "error", disk->failure.message);
	json_set_flag(object, "restored",
		      disk->was_restored || (is_planned && *disk->restore_from.text));
	json_set_flag(object, "converted", converted);
	set_unless_empty(object, "header_backup",
			 is_planned || disk->has_backup ? disk->backup.text : "");
	json_set_number(object, "boot_ms",
			shares_count_disk(disk) ? shares_usual_wait(disk, AFTER).ms : NAN);
	advice_for_conversion(
		disk, &(struct advice_sink){ add_advice, json_set_array(object, "advice") });
	audit_add_findings(object, disk_after(disk));
	document_set_enough(object, attack_weakest_guesses_per_s(disk_after(disk)));
}

void plan_write_document(const struct plan *plan)
{
	CLEANUP(json_release) json_object *document = document_new(&plan->timings.machine);
	json_object *results = json_set_array(document, "results");
	json_object *devices = json_set_array(document, "devices");
	struct report report = report_of(&plan->timings, NULL, 0, 0);

	FOR_EACH_DISK (disk, plan) {
		add_device(devices, disk);
		for (int number = 0; number < KEYSLOTS_MAX; number++) {
			const struct change *change = disk_change(disk, AFTER, number);
			const struct audited_keyslot *after =
				audit_keyslot(disk_after(disk), number);

			if (change && after)
				json_object_array_add(results,
						      describe_change(disk, change, after));
		}
	}
	json_set_number(document, "previous_boot_ms", shares_boot_ms(plan, NOW));
	json_set_number(document, "boot_ms", shares_boot_ms(plan, AFTER));
	json_set_number(document, "writing_ms", plan->writing_ms);
	document_add_models(document, &report);
	if (plan->spec->format->shape == SHAPE_JSON)
		json_output_set(document);
	else
		csv_write_rows(stdout, results);
}
