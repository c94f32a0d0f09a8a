// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <strings.h>

#include "base/message.h"
#include "cli/commands.h"
#include "cli/estimate.h"
#include "cli/explain.h"
#include "luks/discover.h"
#include "luks/snapshot.h"
#include "report/audit.h"
#include "report/document.h"

struct audit {
	const struct options *options;
	struct timings timings;
	struct audit_policy policy;
	json_object *devices, *current;
	size_t findings, failures;
	int first_error;
	bool saw_argon2;
};

/* Reads ID[:SLOT]. The keyslot is UNSET for all. */
static int parse_ignored(const char *text, const char **out_id, uint64_t *out_keyslot)
{
	size_t length = strcspn(text, ":");
	struct line known = { "" };

	*out_keyslot = UNSET;
	if (text[length] &&
	    (parse_count(text + length + 1, out_keyslot) < 0 || *out_keyslot >= KEYSLOTS_MAX))
		return fail(-EINVAL, "--ignore %s: a keyslot is a number from 0 to %d", text,
			    KEYSLOTS_MAX - 1);
	for (size_t i = 0; (*out_id = finding_id_at(i)); i++) {
		if (strlen(*out_id) == length && strncasecmp(text, *out_id, length) == 0)
			return 0;
		line_append(&known, "%s%s", i ? ", " : "", *out_id);
	}
	return fail(-EINVAL, "--ignore %s: there is no such finding. They are: %s", text,
		    known.text);
}

static int check_options(const struct options *options)
{
	const char *id;
	uint64_t keyslot;
	int r = 0;

	if (options->all == (options->operand_count > 0))
		return fail(-EINVAL, "audit needs either devices or --all");
	if (options->memory_kib.count > 1 || options->target_ms.count > 1)
		return fail(-EINVAL, "a policy has one --mem and one --target, not a list");
	if (options->no_measure && options->target_ms.count && !options->profiles.count)
		return fail(-EINVAL, "--target needs times, so it cannot go with --no-measure "
				     "unless a --profile gives them");
	for (size_t i = 0; r == 0 && i < options->ignored.count; i++)
		r = parse_ignored(options->ignored.items[i], &id, &keyslot);
	return r;
}

static struct audit_policy make_policy(const struct timings *timings)
{
	const struct options *options = timings->options;
	struct audit_policy policy = {
		.room.kib = UINT64_MAX,
		.grub = unlocker_is_grub(options),
		.memory_kib = list_first(&options->memory_kib, 0),
		.target_ms = options->target_ms.count ? (double)options->target_ms.values[0] : NAN,
		.tolerance = options_tolerance(options),
	};

	/* At boot all of the RAM is free, whatever limits this process now. */
	if (!timings->profiles.count && timings->machine.total_memory_kib)
		memory_room_lower(&policy.room, kdf_room_within(timings->machine.total_memory_kib),
				  "this machine's RAM");
	if (policy.grub)
		memory_room_lower(&policy.room, GRUB_MEMORY_KIB_MAX, "the ceiling seen with GRUB");
	profiles_limit_memory(&timings->profiles, &policy.room);
	unlocker_limit_memory(options, &policy.room);

	line_append(&policy.retune_options, "%s", policy.grub ? " --unlocker grub" : "");
	if (options->unlock_memory_kib != UNSET)
		line_append(&policy.retune_options, " --unlock-mem %s",
			    format_size_option(options->unlock_memory_kib).text);
	if (options->slowdown)
		line_append(&policy.retune_options, " --slowdown %g", options->slowdown);
	for (size_t i = 0; i < options->profiles.count; i++)
		line_append(&policy.retune_options, " --profile=%s",
			    text_shell_word(options->profiles.items[i]).text);
	return policy;
}

static void take_finding(void *context, const struct finding *finding)
{
	struct audit *audit = context;
	const struct texts *ignored = &audit->options->ignored;

	for (size_t i = 0; i < ignored->count; i++) {
		const char *id;
		uint64_t keyslot;

		if (parse_ignored(ignored->items[i], &id, &keyslot) == 0 &&
		    text_equal(id, finding->id) &&
		    (keyslot == UNSET || (int)keyslot == finding->keyslot))
			return;
	}
	audit_report_finding(audit->current, finding);
	audit->findings++;
}

static void put_in_order(const struct options *options, struct audited_device *device)
{
	const struct header *header = device->header;
	const struct keyslot *order[KEYSLOTS_MAX];
	size_t tried = unlocker_order_tried(options, header, order), count = tried;

	for (size_t i = 0; i < header->keyslot_count; i++)
		if (!header->keyslots[i].bound || header->keyslots[i].priority == PRIORITY_IGNORE)
			order[count++] = &header->keyslots[i];
	for (size_t i = 0; i < count; i++)
		device->keyslots[i] =
			(struct audited_keyslot){ order[i], i < tried, NAN, NAN, false, NULL };
	device->keyslot_count = count;
}

/* Goes on past a keyslot that cannot be timed, and returns the first such failure. */
static int predict(struct audit *audit, struct audited_device *device)
{
	double before_ms = 0;
	int first = 0;

	for (struct audited_keyslot *audited = device->keyslots;
	     audited < device->keyslots + device->keyslot_count; audited++) {
		const struct keyslot *keyslot = audited->keyslot;
		/* A profile cannot have measured what its machine cannot hold; that is a finding.
		 */
		bool possible = !audit->timings.profiles.count ||
				keyslot->kdf.cost.memory_kib <= audit->policy.room.kib;
		struct estimate estimate = { .ms = NAN };
		int r = keyslot->bound && possible
				? estimate_keyslot(&audit->timings, keyslot, &estimate)
				: 0;

		if (r < 0 && first == 0) {
			device->error = line_printf("%s: cannot time keyslot %d: %s", device->path,
						    keyslot->number, failure_message());
			first = audit->timings.profiles.count ? r : -ENODEV;
		}
		audited->ms = estimate.ms;
		audited->scaled = estimate.scaled;
		audited->profile = estimate.profile;
		before_ms = audited->cumulative_ms = (audited->tried ? before_ms : 0) + estimate.ms;
	}
	return first;
}

static void count_failure(struct audit *audit, int error, const char *message)
{
	notice("%s", message);
	audit->first_error = audit->failures++ ? audit->first_error : error;
}

static void audit_device(struct audit *audit, const char *path)
{
	CLEANUP(device_close) struct device file = DEVICE_CLOSED;
	CLEANUP(snapshot_free) struct snapshot snapshot = { 0 };
	struct audited_device device = { .path = path };
	int r = device_open(path, DEVICE_LOOK, &file);

	if (r == 0)
		r = snapshot_take(&file, &snapshot);
	if (r < 0) {
		device.error = line_printf("%s", failure_message());
	} else {
		device.header = &snapshot.header;
		device.being_written = device_is_being_written(&file);
		put_in_order(audit->options, &device);
		if (!audit->options->no_measure || audit->timings.profiles.count)
			r = predict(audit, &device);
	}
	if (r < 0)
		count_failure(audit, r, device.error.text);
	for (size_t i = 0; i < device.keyslot_count; i++)
		audit->saw_argon2 |= device.keyslots[i].keyslot->kdf.family != KDF_PBKDF2;
	audit->current = audit_report_device(&device);
	json_object_array_add(audit->devices, audit->current);
	if (device.header)
		audit_judge(&device, &audit->policy, take_finding, audit);
}

static void write_report(struct audit *audit, json_object *document)
{
	const struct format *format = audit->options->format;
	struct model digest;
	struct report report = explain_new_report(&audit->timings, &digest);
	unsigned int disturbance = 0;

	audit_report_totals(document);
	document_add_models(document, &report);
	if (format_is(format, "json"))
		document_print(document);
	else if (format_is(format, "csv"))
		audit_report_csv(stdout, document);
	else
		audit_report_text(stdout, document);
	fflush(stdout);
	for (size_t i = 0; i < report.model_count; i++)
		disturbance |= report.models[i].disturbance;
	explain_disturbance(disturbance & ~(unsigned int)DISTURBED_BY_SPREAD);
	unlocker_explain(audit->options, audit->saw_argon2);
}

static void audit_close(struct audit *audit)
{
	timings_close(&audit->timings);
}

int command_audit(const struct options *options)
{
	CLEANUP(audit_close) struct audit audit = { .options = options };
	CLEANUP(json_release) json_object *found = json_object_new_array();
	CLEANUP(json_release) json_object *document = NULL;
	int r = check_options(options);

	if (r == 0)
		r = timings_open(options, &audit.timings);
	if (r < 0)
		return r;
	audit.policy = make_policy(&audit.timings);
	document = document_new(&audit.timings.machine);
	audit.devices = json_set_array(document, "devices");
	if (options->all && discover_luks_devices("", found) < 0)
		count_failure(&audit, -ENODEV, failure_message());
	else if (options->all && json_length(found) == 0)
		notice("there is no LUKS device.");
	for (size_t i = 0; i < json_length(found); i++)
		audit_device(&audit, json_object_get_string(json_object_array_get_idx(found, i)));
	for (size_t i = 0; i < options->operand_count; i++)
		audit_device(&audit, options->operands[i]);
	write_report(&audit, document);
	if (audit.failures)
		return fail(audit.first_error, "%zu device%s could not be audited in full",
			    audit.failures, audit.failures == 1 ? "" : "s");
	return audit.findings ? fail(-EUCLEAN, "%zu finding%s", audit.findings,
				     audit.findings == 1 ? "" : "s")
			      : 0;
}
