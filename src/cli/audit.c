// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "audit/judge.h"
#include "base/activity.h"
#include "base/array.h"
#include "base/message.h"
#include "cli/commands.h"
#include "cli/specs.h"
#include "luks/discover.h"
#include "report/audit.h"
#include "report/document.h"
#include "report/notices.h"
#include "timing/estimate.h"

struct audit {
	struct timings timings;
	struct audit_policy policy;
	bool timed;
	struct found_devices found;
	struct audited_device *devices;
	size_t device_count, findings, failures;
	int first_error;
};

static int check_options(const struct options *options)
{
	if (options->all == (options->operand_count > 0))
		return fail(-EINVAL, "audit needs either devices or --all");
	if (options->memory_kib.count > 1 || options->target_ms.count > 1)
		return fail(-EINVAL, "a policy has one --mem and one --target, not a list");
	if (options->no_measure && options->target_ms.count && !options->profiles.count)
		return fail(-EINVAL, "--target needs times, so it cannot go with --no-measure "
				     "unless a --profile gives them");
	return 0;
}

static int make_policy(const struct options *options, const struct timings *timings,
		       struct audit_policy *out)
{
	struct line *words = &out->unlocker_options;

	*out = (struct audit_policy){
		.unlocker = timings_unlocker(timings),
		.memory_kib = list_first(&options->memory_kib, 0),
		.target_ms = options->target_ms.count ? (double)options->target_ms.values[0] : NAN,
		.tolerance = specs_cost(options).tolerance,
	};
	if (options->unlocker != UNSET)
		line_append(words, " --unlocker %s",
			    options->unlocker == UNLOCKER_GRUB ? "grub" : "host");
	if (options->unlock_memory_kib != UNSET)
		line_append(words, " --unlock-mem %s",
			    format_size_option(options->unlock_memory_kib).text);
	if (options->slowdown)
		line_append(words, " --slowdown %g", options->slowdown);
	for (size_t i = 0; i < options->profiles.count; i++)
		line_append(words, " --profile=%s",
			    text_shell_word(options->profiles.items[i]).text);
	for (size_t i = 0; i < options->ignored.count; i++)
		if (findings_ignore(options->ignored.items[i], out) < 0)
			return fail(-EINVAL, "--ignore %s", failure_message());
	return 0;
}

static void count_failure(struct audit *audit, int error, const char *message)
{
	notice("%s", message);
	audit->first_error = audit->failures++ ? audit->first_error : error;
}

/* A device that fails is counted, and does not stop the others. */
static int audit_device(struct audit *audit, const char *path)
{
	const struct keyslot_timer timer = estimate_timer(&audit->timings);
	struct audited_device *device = ARRAY_APPEND(audit->devices, audit->device_count);
	int r;

	if (!device)
		return -ENOMEM;
	device->path = path;
	r = audit_read(&audit->policy.unlocker, device);
	if (r == 0 && audit->timed)
		r = audit_time(&timer, device);
	if (r < 0)
		count_failure(audit, r, device->error.text);
	r = device->header.version ? judge_device(&audit->policy, device) : 0;
	audit->findings += device->finding_count;
	return r;
}

static bool has_argon2(const struct audit *audit)
{
	for (size_t i = 0; i < audit->device_count; i++)
		for (size_t k = 0; k < audit->devices[i].keyslot_count; k++)
			if (audit->devices[i].keyslots[k].keyslot.kdf.family != KDF_PBKDF2)
				return true;
	return false;
}

static void write_report(struct audit *audit, enum shape shape)
{
	CLEANUP(json_release) json_object *document = document_new(&audit->timings.machine);
	unsigned int disturbance = 0;
	struct report report;

	if (shape == SHAPE_JSON)
		timings_complete_profile(&audit->timings);
	activity_end();
	report = timings_report(&audit->timings, NULL, 0, 0);
	audit_add_to_json(document, audit->devices, audit->device_count);
	document_add_models(document, &report);
	if (shape == SHAPE_JSON)
		document_print(document);
	else if (shape == SHAPE_CSV)
		audit_write_csv(stdout, document);
	else
		audit_write_text(stdout, audit->devices, audit->device_count);
	fflush(stdout);
	for (size_t i = 0; i < report.model_count; i++)
		disturbance |= report.models[i].disturbance;
	notice_disturbance(disturbance & ~(unsigned int)DISTURBED_BY_SPREAD);
	notice_unlocker(report.unlocker, report.slowdown, has_argon2(audit));
}

static void audit_close(struct audit *audit)
{
	for (size_t i = 0; i < audit->device_count; i++)
		audited_device_free(&audit->devices[i]);
	free(audit->devices);
	found_devices_free(&audit->found);
	timings_close(&audit->timings);
}

int command_audit(const struct options *options)
{
	const struct timing_spec timing = specs_timing(options);
	CLEANUP(audit_close)
	struct audit audit = { .timed = !options->no_measure || options->profiles.count };
	int r = check_options(options);

	if (r == 0)
		r = timings_open(&timing, &audit.timings);
	if (r == 0)
		r = make_policy(options, &audit.timings, &audit.policy);
	if (r < 0)
		return r;
	if (options->all && discover_luks_devices("", &audit.found) < 0)
		count_failure(&audit, -ENODEV, failure_message());
	else if (options->all && audit.found.count == 0)
		notice("there is no LUKS device.");
	for (size_t i = 0; r == 0 && i < audit.found.count; i++)
		r = audit_device(&audit, audit.found.paths[i].text);
	for (size_t i = 0; r == 0 && i < options->operand_count; i++)
		r = audit_device(&audit, options->operands[i]);
	if (r < 0)
		return r;
	write_report(&audit, options->format->shape);
	if (audit.failures)
		return fail(audit.first_error, "not every device could be audited in full");
	return audit.findings ? fail(-EUCLEAN, "%zu finding%s", audit.findings,
				     audit.findings == 1 ? "" : "s")
			      : 0;
}
