// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/wrap.h"
#include "report/csv.h"
#include "report/document.h"
#include "report/formats.h"
#include "report/json_output.h"
#include "report/notices.h"
#include "report/plan.h"

static void introduce(const struct plan *plan)
{
	if (plan->disks->change_count)
		notice_boot(plan->spec->timing.system, &plan->disks->boot);
}

static int show(struct plan *plan)
{
	int r = plan_show(plan, BY_KEYSLOT);

	plan_notice_easy_keys(plan);
	return r;
}

static struct line question(const struct plan *plan)
{
	const struct disk *disk = plan->disks;

	if (!disk->changes->effect.removed)
		return line_printf("Tidy the header of %s?", disk_path(disk));
	return line_printf("Remove keyslot %d of %s?", disk->consent.keyslot, disk_path(disk));
}

static void write_result(const struct disk *disk)
{
	CLEANUP(json_release) json_object *document = document_new(&disk->plan->timings.machine);
	json_object *results = json_set_array(document, "results");
	json_object *result = json_append_object(results);
	const char *action = "removed", *outcome = "is removed";

	if (!disk->change_count) {
		action = "unchanged";
		outcome = "is not in use, so there is nothing to do";
	} else if (disk->spec->dry_run) {
		action = "dry-run";
		outcome = "would be removed";
	}
	if (disk->change_count && !disk->changes->effect.removed) {
		action = disk->spec->dry_run ? action : "written";
		outcome = "is not in use, and only the header needed tidying";
	}
	json_set_text(result, "path", disk_path(disk));
	json_set_count(result, "keyslot", disk->consent.keyslot);
	json_set_text(result, "action", action);
	if (disk->spec->format->shape == SHAPE_TEXT)
		wrap_print(stdout, "", "Keyslot %d of %s %s.", disk->consent.keyslot,
			   disk_path(disk), outcome);
	else if (disk->spec->format->shape == SHAPE_JSON)
		json_output_set(document);
	else
		csv_write_rows(stdout, results);
}

static int conclude(struct plan *plan)
{
	int r = plan_failure(plan);

	if (r == 0)
		write_result(plan->disks);
	return r;
}

const struct plan_report removal_report = { introduce, show, question, conclude,
					    .is_profile = false };
