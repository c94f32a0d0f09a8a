// SPDX-License-Identifier: GPL-2.0-or-later
#include "commands/audit.h"

#include "audit/auditor.h"
#include "audit/inventory.h"
#include "base/activity.h"
#include "base/message.h"
#include "keys/verify.h"
#include "luks/discover.h"
#include "report/audit.h"
#include "report/document.h"
#include "report/json_output.h"
#include "report/notices.h"

struct audit {
	const struct audit_spec *spec;
	struct timings timings;
	struct inventory inventory;
	struct audited_device *devices; /* one for each volume of the inventory */
	int first_failure;
};

static void audit_free(struct audit *audit)
{
	FOR_EACH (device, audit->devices, audit->inventory.count)
		audited_device_free(device);
	free(audit->devices);
	inventory_free(&audit->inventory);
	timings_close(&audit->timings);
}

static int list_volumes(const struct audit_spec *spec, struct inventory *out)
{
	CLEANUP(found_devices_free) struct found_devices found = { 0 };
	const struct system *system = spec->timing.system;
	int r = 0;

	if (spec->scope == AUDIT_SYSTEM)
		return inventory_add_system(out, system);
	if (spec->scope == AUDIT_ALL &&
	    failure_keep(&out->gap, discover_luks_devices("", &found)) == 0 && !found.count)
		notice("there is no LUKS device.");
	for (size_t i = 0; r == 0 && i < found.count; i++)
		r = inventory_add(out, locate_operand, system, found.paths[i].text, NULL);
	for (size_t i = 0; r == 0 && i < spec->operand_count; i++)
		r = inventory_add(out, locate_beneath, system, spec->operands[i], NULL);
	return r;
}

static void count_failure(struct audit *audit, const struct failure *failure)
{
	if (failure->code)
		notice("%s", failure->message);
	if (!audit->first_failure)
		audit->first_failure = failure->code;
}

/* A volume that fails does not stop the others. */
static void examine_volumes(struct audit *audit)
{
	const struct audit_spec *spec = audit->spec;
	struct auditor auditor = { .goal = &spec->goal, .timings = &audit->timings };
	struct audited_device *device = audit->devices;
	bool any_named = false;

	if (spec->measures || spec->timing.profiles.count)
		auditor.timer = estimate_timer(&audit->timings);
	count_failure(audit, &audit->inventory.gap);
	FOR_EACH (listed, audit->inventory.volumes, audit->inventory.count) {
		struct failure *failure = &listed->failure;

		*device = (struct audited_device){ listed->boot.location.path.text, &listed->boot,
						   .absent = listed->absent };
		if (!failure->code && !listed->absent)
			failure_keep(failure, auditor_examine(&auditor, listed, spec->claim,
							      spec->measures, device));
		if (!failure->code)
			failure = &device->untimed;
		count_failure(audit, failure);
		device->error = line_printf("%s", failure->message);
		device++;
		any_named |= listed->boot.named;
	}
	if (spec->scope != AUDIT_SYSTEM)
		notice_system(spec->timing.system, any_named);
}

/* The time in Linux, or a guess at it. The table's own times may be GRUB's. */
static double expected_ms(const struct audited_device *device, const struct keyslot *keyslot)
{
	const struct kdf_cost digest = { .t_cost = keyslot->digest_iterations };
	const struct audited_keyslot *in_linux = audit_in_linux(device, keyslot->number);

	if (in_linux && !isnan(in_linux->own.ms))
		return in_linux->own.ms;
	return kdf_rough_ms(&keyslot->kdf.cost) + kdf_rough_ms(&digest);
}

/* A keyslot that is too large or too slow to run is left out, and is no failure. */
static void verify_device(struct audit *audit, struct audited_device *device)
{
	device->is_verified = true;
	FOR_EACH_AUDITED (audited, device) {
		const struct keyslot *keyslot = &audited->keyslot;
		struct failure failure;
		int r;

		if (!keyslot->bound)
			continue;
		if (verify_check(&audit->timings, keyslot, expected_ms(device, keyslot)) < 0) {
			notice("keyslot %d of %s is not run: %s", keyslot->number, device->path,
			       text_sentence(failure_message()).text);
			continue;
		}
		r = verify_keyslot(device->boot->location.header_path.text, keyslot,
				   expected_ms(device, keyslot), &audited->measured_ms);
		if (r == 0)
			continue;
		failure = failure_latest(
			fail_in(r, "%s: cannot run keyslot %d", device->path, keyslot->number));
		count_failure(audit, &failure);
		device->error = line_printf("%s", failure.message);
	}
}

static void verify_devices(struct audit *audit)
{
	double total_ms = 0;

	FOR_EACH (device, audit->devices, audit->inventory.count)
		FOR_EACH_AUDITED (audited, device)
			if (audited->keyslot.bound &&
			    verify_check(&audit->timings, &audited->keyslot,
					 expected_ms(device, &audited->keyslot)) == 0)
				total_ms += expected_ms(device, &audited->keyslot);
	activity_expect(total_ms);
	FOR_EACH (device, audit->devices, audit->inventory.count)
		verify_device(audit, device);
}

static bool has_argon2(const struct monitor_report *stock)
{
	FOR_EACH (device, stock->devices, stock->device_count)
		FOR_EACH_AUDITED (audited, device)
			if (audited->keyslot.kdf.family != KDF_PBKDF2)
				return true;
	return false;
}

static void write_report(struct audit *audit, const struct monitor_report *stock)
{
	const struct format *format = audit->spec->format;
	CLEANUP(json_release) json_object *document = document_new(&audit->timings.machine);
	struct report report;

	if (format->shape == SHAPE_JSON)
		timings_complete_profile(&audit->timings);
	activity_end();
	report = report_of(&audit->timings, NULL, 0, 0);
	audit_add_to_json(document, stock->devices, stock->device_count);
	document_add_models(document, &report);
	if (format->monitor)
		format_write_monitor(format, stock);
	else if (format->shape == SHAPE_JSON)
		json_output_set(document);
	else if (format->shape == SHAPE_CSV)
		audit_write_csv(stdout, document);
	else
		audit_write_text(stdout, stock->devices, stock->device_count);
	output_push();
	notice_disturbance(&report, timings_disturbance(&audit->timings));
	notice_opener(&report, has_argon2(stock));
}

static int conclude(struct audit *audit)
{
	const struct format *format = audit->spec->format;
	struct monitor_report stock = monitor_count(audit->devices, audit->inventory.count);
	size_t count = stock.error_count + stock.warning_count;

	stock.fails_on_warning = audit->spec->fails_on_warning;
	if (format->monitor && !stock.read_count)
		stock.failure = line_printf("no LUKS volume could be read");
	else if (audit->first_failure)
		stock.failure = line_printf("not every device could be audited in full");
	write_report(audit, &stock);
	if (format->exits_as_plugin && monitor_status(&stock) == PLUGIN_CRITICAL)
		return fail(-EBADMSG, "a finding is an error");
	if (*stock.failure.text)
		return fail(audit->first_failure ? audit->first_failure : -ENODEV, "%s",
			    stock.failure.text);
	if (monitor_status(&stock) != PLUGIN_OK)
		return fail(-EUCLEAN, "%zu finding%s", count, text_plural(count));
	return 0;
}

int command_audit(const struct audit_spec *spec)
{
	CLEANUP(audit_free) struct audit audit = { .spec = spec };
	int r = timings_open(&spec->timing, &audit.timings);

	if (r == 0 && spec->verifies)
		r = timings_check_verifiable(&audit.timings);
	if (r == 0)
		r = list_volumes(spec, &audit.inventory);
	if (r < 0)
		return r;
	audit.devices = calloc(audit.inventory.count + 1, sizeof(*audit.devices));
	if (!audit.devices)
		return fail_no_memory();
	examine_volumes(&audit);
	if (spec->verifies)
		verify_devices(&audit);
	return conclude(&audit);
}
