// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/audit.h"

#include "audit/attack.h"
#include "audit/prompts.h"
#include "audit/waits.h"
#include "report/csv.h"
#include "report/document.h"

static void add_keyslot(json_object *keyslots, const struct audited_device *device,
			const struct audited_keyslot *audited)
{
	const struct header *header = &device->header;
	const struct keyslot *keyslot = &audited->keyslot;
	const struct kdf_cost *cost = &keyslot->kdf.cost;
	json_object *object = json_append_object(keyslots), *tokens, *types;

	json_set_count(object, "keyslot", keyslot->number);
	json_set_text(object, "kdf", keyslot_kdf_name(&keyslot->kdf).text);
	json_set_count(object, "memory_kib",
		       keyslot->kdf.family == KDF_PBKDF2 ? -1 : (int64_t)cost->memory_kib);
	json_set_count(object, "t_cost", cost->t_cost);
	json_set_count(object, "threads", cost->threads);
	json_set_text(object, "priority", priority_name(keyslot->priority));
	tokens = json_set_array(object, "tokens");
	types = json_set_array(object, "token_types");
	for (int i = 0; i < TOKENS_MAX; i++) {
		if (keyslot->tokens & 1U << i) {
			json_object_array_add(tokens, json_object_new_int(i));
			json_object_array_add(types, json_text(header->tokens[i].type.text));
		}
	}
	json_set_flag(object, "bound", keyslot->bound);
	json_set_flag(object, "passphrase", audited->passphrase);
	json_set_number(object, "predicted_ms", audited->own.ms);
	json_set_number(object, "measured_ms", audited->measured_ms);
	json_set_number(object, "cumulative_ms", audit_wait_ms(audited));
	json_set_flag(object, "scaled", audited->own.scaled);
	json_set_text(object, "profile", audited->own.profile);
	json_set_flag(object, "opens", audit_opens(audited));
	json_set_text(object, "key_file",
		      audited->key_file ? audit_key_file(device, keyslot->number)->path.text
					: NULL);
	json_set_flag(object, "random_key", keyslot->bound && !audited->passphrase);
	json_set_number(object, "after_grub_ms",
			device->after_grub
				? audit_wait_ms(audit_keyslot(device->after_grub, keyslot->number))
				: NAN);
}

static void add_finding(json_object *findings, const struct finding *finding)
{
	json_object *object = json_append_object(findings);

	json_set_text(object, "id", finding_id(finding->kind));
	json_set_text(object, "severity", finding_severity(finding->kind));
	json_set_count(object, "keyslot", finding->keyslot);
	json_set_text(object, "message", finding->message.text);
	json_set_text(object, "fix", *finding->fix.text ? finding->fix.text : NULL);
	json_set_text(object, "removal", *finding->removal.text ? finding->removal.text : NULL);
}

void audit_add_findings(json_object *object, const struct audited_device *device)
{
	json_object *array = json_set_array(object, "findings");

	FOR_EACH (finding, device->findings, device->finding_count)
		add_finding(array, finding);
}

/* A list without GRUB would mean "not GRUB", so it stays empty while that is unknown. */
static void add_openers(json_object *names, const struct audited_device *device)
{
	const struct volume_boot *boot = device->boot;

	if (device->openers.verdict == GRUB_OPENS)
		json_object_array_add(names, json_text("grub"));
	else if (openers_are_in_doubt(&device->openers))
		return;
	if (device->openers.by_linux && boot->named)
		json_object_array_add(
			names, json_text(boot->volume.in_initramfs ? "initramfs" : "system"));
	if (boot->by_kdump)
		json_object_array_add(names, json_text("kdump"));
}

static const char *xkb_name(const struct layout *layout)
{
	return layout && *layout->name.text && !layout->is_foreign ? layout->name.text : NULL;
}

static void add_keyboard(json_object *object, const struct audited_device *device)
{
	const struct keyboard *keyboard = device->header.version ? device->boot->keyboard : NULL;

	json_set_text(object, "system", xkb_name(keyboard ? &keyboard->own : NULL));
	json_set_text(object, "prompt",
		      xkb_name(keyboard ? prompts_layout(&device->openers) : NULL));
}

static void add_boot(json_object *object, const struct audited_device *device)
{
	const struct volume_boot *boot = device->boot;
	const char *header = boot->location.header_path.text;
	struct line facts[BOOT_FACTS_MAX];
	size_t count = device->header.version ? boot_facts(boot, FACTS_ALL, facts) : 0;
	json_object *array;

	json_set_text(object, "name", *boot->volume.name.text ? boot->volume.name.text : NULL);
	json_set_text(object, "header",
		      *header && !text_equal(header, device->path) ? header : NULL);
	json_set_flag(object, "absent", device->absent);
	json_set_flag(object, "being_written", device->being_written);
	add_openers(json_set_array(object, "unlockers"), device);
	json_set_number(object, "boot_ms", waits_boot_ms(device));
	array = json_set_array(object, "boot_facts");
	for (size_t i = 0; i < count; i++)
		json_object_array_add(array, json_text(facts[i].text));
	if (device->header.version && *prompts_describe(&device->openers).text)
		json_object_array_add(array, json_text(prompts_describe(&device->openers).text));
	add_keyboard(json_set_object(object, "keyboard"), device);
}

static void add_device(json_object *devices, const struct audited_device *device)
{
	const struct header *header = &device->header;
	const struct keyslot *weakest = attack_weakest(device);
	double rate = attack_weakest_guesses_per_s(device);
	json_object *object = json_append_object(devices), *array;

	json_set_text(object, "path", device->path);
	json_set_text(object, "uuid", header->version ? header->uuid.text : NULL);
	json_set_count(object, "luks_version", header->version ?: -1);
	json_set_text(object, "error", *device->error.text ? device->error.text : NULL);
	json_set_number(object, "wrong_passphrase_ms", waits_wrong_passphrase_ms(device));
	json_set_count(object, "weakest_keyslot", weakest ? weakest->number : -1);
	json_set_number(object, "estimated_guesses_per_s", rate);
	json_set_number(object, "likely_guesses_per_s",
			weakest ? attack_likely_guesses_per_s(&attack_easiest(device)->kdf) : NAN);
	json_set_text(object, "gpu", isnan(rate) ? NULL : ATTACK_GPU);
	document_set_enough(object, rate);
	add_boot(object, device);
	audit_add_findings(object, device);
	array = json_set_array(object, "keyslots");
	for (size_t i = 0; i < device->keyslot_count; i++)
		add_keyslot(array, device, &device->keyslots[i]);
}

void audit_add_to_json(json_object *document, const struct audited_device *devices, size_t count)
{
	json_object *array = json_set_array(document, "devices");
	struct wait_totals totals = waits_add_up(devices, count);

	for (size_t i = 0; i < count; i++)
		add_device(array, &devices[i]);
	json_set_number(document, "total_min_ms", totals.least_ms);
	json_set_number(document, "total_max_ms", totals.most_ms);
	json_set_number(document, "total_wrong_passphrase_ms", totals.wrong_passphrase_ms);
	json_set_number(document, "boot_ms", totals.boot_ms);
}

static void copy_members(json_object *to, json_object *from, const char *keys)
{
	struct line copy = line_printf("%s", keys);

	for (char *rest = copy.text; rest;) {
		const char *key = strsep(&rest, " ");

		json_object_object_add(to, key, json_object_get(json_object_object_get(from, key)));
	}
}

/* `keyslot` is NULL for a device that has none to show. */
static void add_csv_row(json_object *rows, json_object *device, json_object *keyslot, bool first)
{
	json_object *row = json_append_object(rows),
		    *findings = json_get(device, "findings", json_type_array), *ids;

	copy_members(row, device, "path uuid luks_version error wrong_passphrase_ms");
	copy_members(
		row, keyslot,
		"keyslot kdf memory_kib t_cost threads priority tokens predicted_ms cumulative_ms");
	ids = json_set_array(row, "findings");
	for (size_t i = 0; i < json_length(findings); i++) {
		json_object *finding = json_object_array_get_idx(findings, i);
		int64_t number = json_get_count(finding, "keyslot");

		/* What concerns no keyslot, or one that may not exist, goes on the first row. */
		if (number < 0 || text_equal(json_get_text(finding, "id"),
					     finding_id(FINDING_INTERRUPTED))
			    ? first
			    : number == json_get_count(keyslot, "keyslot"))
			json_object_array_add(ids, json_text(json_get_text(finding, "id")));
	}
	copy_members(row, device, "name unlockers");
	copy_members(row, keyslot, "key_file measured_ms");
}

void audit_write_csv(FILE *out, json_object *document)
{
	CLEANUP(json_release) json_object *rows = json_object_new_array();
	json_object *devices = json_get(document, "devices", json_type_array);

	for (size_t i = 0; i < json_length(devices); i++) {
		json_object *device = json_object_array_get_idx(devices, i);
		json_object *keyslots = json_get(device, "keyslots", json_type_array);

		for (size_t k = 0; k < MAX(json_length(keyslots), 1); k++)
			add_csv_row(rows, device, json_object_array_get_idx(keyslots, k), k == 0);
	}
	csv_write_rows(out, rows);
}
